/* What was wrong with the input: one entry for each file and kind, with a count. */
#ifndef CA_READ_ISSUES_H
#define CA_READ_ISSUES_H

#include <clusteran/table.h>
#include <clusteran/text.h>

#define CA_INPUT_ISSUE_COLUMNS(COL)                                                                \
    COL(i32, rank, "The rank, where one is concerned")                                             \
    COL(str, path, "The file or directory")                                                        \
    COL(str, kind, "A short name for the problem, such as cut_short")                              \
    COL(i64, count, "How many events, rows, files or ranks it touched")                            \
    COL(str, detail, "What was wrong, and what was done about it")
CA_DECLARE_TABLE(input_issue, CA_INPUT_ISSUE_COLUMNS);

struct ca_issues {
    struct ca_arena *arena;
    int32_t rank; /* given to new entries */
    CA_VEC(struct input_issue) list;
};

/* A repeat of the latest entries' path and kind only adds to their count. */
CA_PRINTF(5, 6)
void ca_add_issue(struct ca_issues *issues, const char *path, const char *kind, int64_t count,
                  const char *format, ...);
/* "rank 3: path: detail". */
const char *ca_issue_text(struct ca_arena *arena, const struct input_issue *issue);

#endif
