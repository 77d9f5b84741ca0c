/* Following the files that msMonitor writes, across their rotation. */
#ifndef CA_MONITOR_FOLLOW_H
#define CA_MONITOR_FOLLOW_H

#include "monitor/slowdown.h"
#include "read/scan/lines.h"

typedef CA_VEC(struct ca_timed_call) ca_timed_calls;

/* One process's files. */
struct ca_feed {
    int64_t pid;
    int32_t rank;
    int64_t last_stamp;          /* of the newest file that is known */
    bool was_seen;               /* that file, in the current scan */
    struct ca_part *head, *tail; /* those not yet read to their end */
    size_t held;                 /* of them, open */
    int64_t bad_lines;
    struct ca_buffer name, scratch;
    struct ca_detector detector;
    /* For the watcher. */
    ca_ns heard_at;
    bool is_drained, is_silent;
};

struct ca_follower {
    struct ca_arena *arena;
    const char *root;
    bool is_live; /* files still grow, and databases cannot be read */
    struct ca_strings directories;
    struct ca_map feeds;
    bool saw_database;
};

/* Looks for new processes and files. */
CA_MUST_USE bool ca_rescan(struct ca_follower *follower, struct ca_error *err);

enum ca_fed {
    CA_FED_CALL,
    CA_FED_STOP /* the monitor was stopped */,
    CA_FED_NOTHING /* for now */
};
/* The call's name lasts until the next one. */
enum ca_fed ca_feed_next(const struct ca_follower *follower, struct ca_feed *feed,
                         struct ca_timed_call *call);
void ca_close_feed(struct ca_feed *feed);

/* follow_db.c: a finished database's calls, in the order of their ends. */
CA_MUST_USE bool ca_read_monitor_database(struct ca_arena *arena, const char *path,
                                          ca_timed_calls *calls, struct ca_error *err);

/* These put the name by which calls are grouped. */
void ca_put_collective_name(struct ca_buffer *out, struct ca_text name, struct ca_text group,
                            struct ca_text dtype, int64_t count);
void ca_put_marker_name(struct ca_buffer *out, struct ca_text name, struct ca_text domain,
                        struct ca_text source);

#endif
