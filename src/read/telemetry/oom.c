/* PyTorch's out-of-memory messages. Their wording varies, so each figure is found by its words. */
#include "read/telemetry/reader.h"

static const char SIGN[] = " out of memory. Tried to allocate ";

/* "2.87 GiB" in MiB; unknown if the text does not begin with a size. */
static double size_at(const char *text)
{
    static const char *const units[] = {" bytes", " KiB", " MiB", " GiB", " TiB"};
    struct ca_text number = {text, text ? strspn(text, "0123456789.") : 0};
    double value;
    if (!ca_parse_real(number, &value))
        return CA_NULL_REAL;
    for (int i = 0; i < (int)CA_COUNT(units); i++)
        if (ca_starts_with(text + number.len, units[i]))
            return ldexp(value, 10 * (i - 2));
    return CA_NULL_REAL;
}

static double size_after(const char *message, const char *words)
{
    const char *found = strstr(message, words);
    return size_at(found ? found + strlen(words) : NULL);
}

static double size_before(const char *message, const char *words)
{
    for (const char *found = message; (found = strstr(found, words)); found++) {
        const char *start = found;
        while (start > message && start[-1] != ' ')
            start--;
        start -= start > message;
        while (start > message && (ca_is_digit(start[-1]) || start[-1] == '.'))
            start--;
        if (CA_KNOWN(size_at(start)))
            return size_at(start);
    }
    return CA_NULL_REAL;
}

static double either(double first, double second)
{
    return CA_KNOWN(first) ? first : second;
}

static int32_t number_after(const char *text, const char *words)
{
    const char *found = strstr(text, words);
    if (!found)
        return CA_NULL32;
    found += strlen(words);
    return ca_parse_id((struct ca_text){found, strspn(found, "0123456789")});
}

static ca_str device_in(struct ca_log_reader *reader, const char *message)
{
    static const char *const kinds[] = {"GPU ", "NPU ", "XPU "};
    for (size_t i = 0; i < CA_COUNT(kinds); i++) {
        int32_t number = number_after(message, kinds[i]);
        if (CA_KNOWN(number))
            return ca_cell_text(reader,
                                ca_text_of(ca_format(reader->arena, "%s%d", kinds[i], number)));
    }
    return NULL;
}

bool ca_take_oom_line(struct ca_log_reader *reader, struct ca_text line)
{
    const char *sign = memmem(line.ptr, line.len, SIGN, strlen(SIGN));
    if (!sign)
        return false;
    const char *message = sign + strlen(SIGN);
    double allocated = either(size_before(message, " already allocated"),
                              size_before(message, " is allocated by PyTorch"));
    double unused = either(size_before(message, " is reserved by PyTorch but unallocated"),
                           size_before(message, " cached"));
    *CA_ADD(reader->data, oom_error) = (struct oom_error){
        .log = reader->path,
        .line = (int64_t)reader->line,
        .logged_rank = number_after(line.ptr, "[rank"),
        .device = device_in(reader, message),
        .request_mib = size_at(message),
        .total_mib = either(size_before(message, " total capacity"),
                            either(size_after(message, "total capacity of "),
                                   size_after(message, "total capacty of "))),
        .free_mib = either(size_before(message, " free"), size_before(message, " is free")),
        .allocated_mib = allocated,
        .unused_mib = either(unused, size_before(message, " reserved in total") - allocated),
        .allowed_mib = size_before(message, " allowed"),
        .is_absurd = ca_starts_with(message, "more than 1EB"),
    };
    return true;
}
