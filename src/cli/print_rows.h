/* A statement's rows on standard output. */
#ifndef CA_CLI_PRINT_ROWS_H
#define CA_CLI_PRINT_ROWS_H

#include "sql/sql.h"

/* `format` is table, csv or json. False if the statement failed; before its first row, silently. */
CA_MUST_USE bool ca_print_rows(struct ca_arena *arena, sqlite3_stmt *statement, const char *format);

#endif
