/* Saying what was left out, and why. */
#include "compare/comparison.h"

void compare_note(const struct comparison *both, const char *subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CA_EMIT(both->job, compare_note, subject, ca_vformat(both->arena, format, arguments));
    va_end(arguments);
}

/* The subjects of one and the same note share a line. */
void compare_say_notes(const struct comparison *both)
{
    struct line {
        struct ca_buffer subjects;
        ca_str note;
    };
    struct ca_map lines = CA_MAP(both->arena, struct line);
    CA_EACH (compare_note, note, both->job) {
        struct line *line = ca_map_put(&lines, CA_KEY(ca_intern(both->job, note->note)));
        if (lines.added)
            *line = (struct line){{.arena = both->arena}, note->note};
        ca_put_item(&line->subjects, CA_T("; "), ca_translate(note->subject));
    }
    if (lines.values.count)
        ca_say_heading(both->job, CA_T("Notes"));
    CA_MAP_EACH (struct line, line, &lines)
        ca_say_note(both->job, "%s%s%s", ca_buffer_text(&line->subjects), CA_T(": "), line->note);
}

bool compare_both_have(const struct comparison *both, const char *sheets,
                       const bool has[COMPARE_SIDES], const char *facts, const char *recorded_by)
{
    if (has[COMPARE_BASE] && has[COMPARE_CMP])
        return true;
    compare_note(
        both, sheets,
        has[COMPARE_BASE]
            ? CA_T("Left out, since the comparison run has no %s. They are recorded by %s.")
        : has[COMPARE_CMP]
            ? CA_T("Left out, since the base run has no %s. They are recorded by %s.")
            : CA_T("Left out, since neither run has %s. They are recorded by %s."),
        facts, ca_translate(recorded_by));
    return false;
}
