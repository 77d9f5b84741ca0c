/* Saying what was left out, and why. */
#include "compare/comparison.h"

void compare_note(const struct comparison *both, const char *subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CA_EMIT(both->job, compare_note, subject, ca_vformat(both->arena, format, arguments));
    va_end(arguments);
}

bool compare_both_have(const struct comparison *both, const char *sheets,
                       const bool has[COMPARE_SIDES], const char *facts, const char *recorded_by)
{
    if (has[COMPARE_BASE] && has[COMPARE_CMP])
        return true;
    const char *who = has[COMPARE_BASE]  ? "the comparison run has no"
                      : has[COMPARE_CMP] ? "the base run has no"
                                         : "neither run has";
    compare_note(both, sheets, "Left out, since %s %s. They are recorded by %s.", who, facts,
                 recorded_by);
    return false;
}
