/* Child processes, signals and waiting, for the commands that run until they are stopped. */
#ifndef CA_MONITOR_PROCESS_H
#define CA_MONITOR_PROCESS_H

#include <clusteran/error.h>
#include <clusteran/text.h>

#include <sys/types.h>

#define CA_SECOND ((ca_ns)1000000000)

ca_ns ca_wall_clock(void);
/* Deadlines are on this clock, which never jumps. */
ca_ns ca_steady_clock(void);

/* From now on Ctrl-C, SIGTERM and SIGHUP only end a wait, and are noted. */
void ca_catch_stop_signals(void);
void ca_release_stop_signals(void);
bool ca_was_told_to_stop(void);
/* Forgets the latest of them, after passing it on unless the terminal sent it to the child too. */
void ca_pass_stop_signal(pid_t child);
/* Returns early for one of those signals, or when a child ends. */
void ca_sleep_until(ca_ns deadline);

/* Starts the user's command, without a shell. `variables` are NAME=VALUE, ending with NULL. */
CA_MUST_USE bool ca_start_command(struct ca_arena *arena, char *const *argv,
                                  const char *const *variables, pid_t *child, struct ca_error *err);
/* Does not wait. Once it has ended, `failure` is empty or says how it failed. */
bool ca_has_ended(pid_t child, struct ca_error *failure);

/* Reads until the other end closes or sends a NUL. */
CA_MUST_USE bool ca_read_reply(int fd, ca_ns timeout, struct ca_buffer *reply,
                               struct ca_error *err);
/* Kills a child that leads its own group. One that is stuck in a driver is not waited for long. */
void ca_kill_group(pid_t child);
/* Runs a tool in the C locale, without a shell. `output` keeps what it printed even if it fails. */
CA_MUST_USE bool ca_run_tool(const char *const *argv, ca_ns timeout, struct ca_buffer *output,
                             struct ca_error *err);

#endif
