#include <clusteran/error.h>

#include <stdarg.h>
#include <stdio.h>

void ca_set_error(struct ca_error *err, const char *format, ...)
{
    struct ca_error fresh; /* the arguments may be the old text */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    *err = fresh;
}

void ca_add_context(struct ca_error *err, const char *format, ...)
{
    struct ca_error context;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context.text, sizeof context.text, format, arguments);
    va_end(arguments);
    ca_set_error(err, "%s: %s", context.text, err->text);
}
