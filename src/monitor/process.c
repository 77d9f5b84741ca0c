#include "monitor/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST_REPLY = 4 << 20, READ_SIZE = 16 << 10 };

static volatile sig_atomic_t stop_signal, came_from_terminal;
static sigset_t usual_mask; /* the signals are blocked except in a wait, so that none is missed */

static ca_ns read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * CA_SECOND + now.tv_nsec;
}

ca_ns ca_wall_clock(void)
{
    return read_clock(CLOCK_REALTIME);
}

ca_ns ca_steady_clock(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static void note_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (number != SIGCHLD) {
        stop_signal = number;
        came_from_terminal = info->si_code == SI_KERNEL;
    }
}

static const int caught[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD};

void ca_catch_stop_signals(void)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < CA_COUNT(caught); i++) {
        struct sigaction action = {.sa_sigaction = note_signal, .sa_flags = SA_SIGINFO}, before;
        sigaction(caught[i], NULL, &before);
        if (caught[i] == SIGHUP && before.sa_handler == SIG_IGN)
            continue; /* under nohup */
        sigaction(caught[i], &action, NULL);
        sigaddset(&blocked, caught[i]);
    }
    sigprocmask(SIG_BLOCK, &blocked, &usual_mask);
}

void ca_release_stop_signals(void)
{
    sigprocmask(SIG_SETMASK, &usual_mask, NULL);
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGCHLD, SIG_DFL);
}

bool ca_was_told_to_stop(void)
{
    return stop_signal != 0;
}

void ca_pass_stop_signal(pid_t child)
{
    if (stop_signal && !came_from_terminal)
        kill(child, stop_signal);
    stop_signal = 0;
}

static bool await(int fd, ca_ns deadline)
{
    ca_ns left = CA_MAX(deadline - ca_steady_clock(), 0);
    struct pollfd wanted = {fd, POLLIN};
    return ppoll(&wanted, 1, &(struct timespec){left / CA_SECOND, left % CA_SECOND}, &usual_mask) >
           0;
}

void ca_sleep_until(ca_ns deadline)
{
    await(-1, deadline);
}

static char **environment_with(struct ca_arena *arena, const char *const *variables)
{
    CA_VEC(char *) all = {0};
    for (char **old = environ; *old; old++) {
        const char *const *added = variables;
        while (*added && strncmp(*added, *old, strcspn(*added, "=") + 1) != 0)
            added++;
        if (!*added)
            CA_PUSH(arena, &all, *old);
    }
    for (; *variables; variables++)
        CA_PUSH(arena, &all, (char *)*variables);
    CA_PUSH(arena, &all, NULL);
    return all.items;
}

/* With an `output`, the child gets a process group of its own, which Ctrl-C does not reach. */
static int spawn(char *const *argv, char *const *environment, int output, pid_t *child)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_setsigmask(&attributes, &usual_mask);
    posix_spawnattr_setflags(
        &attributes, (short)(POSIX_SPAWN_SETSIGMASK | (output >= 0 ? POSIX_SPAWN_SETPGROUP : 0)));
    if (output >= 0) {
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    }
    int problem = posix_spawnp(child, argv[0], &actions, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return problem;
}

bool ca_start_command(struct ca_arena *arena, char *const *argv, const char *const *variables,
                      pid_t *child, struct ca_error *err)
{
    int problem = spawn(argv, environment_with(arena, variables), -1, child);
    return !problem || ca_fail(err, "cannot run %s: %s", argv[0], strerror(problem));
}

bool ca_has_ended(pid_t child, struct ca_error *failure)
{
    int status = 0;
    if (!waitpid(child, &status, WNOHANG))
        return false;
    failure->text[0] = '\0';
    if (WIFSIGNALED(status))
        ca_set_error(failure, "was ended by signal %d", WTERMSIG(status));
    else if (WEXITSTATUS(status))
        ca_set_error(failure, "exited with status %d", WEXITSTATUS(status));
    return true;
}

static bool await_end(pid_t child, ca_ns deadline, struct ca_error *failure)
{
    while (!ca_has_ended(child, failure)) {
        if (ca_steady_clock() >= deadline)
            return false;
        ca_sleep_until(deadline);
    }
    return true;
}

void ca_kill_group(pid_t child)
{
    struct ca_error ignored;
    kill(-child, SIGKILL);
    await_end(child, ca_steady_clock() + CA_SECOND, &ignored);
}

bool ca_read_reply(int fd, ca_ns timeout, struct ca_buffer *reply, struct ca_error *err)
{
    for (ca_ns deadline = ca_steady_clock() + timeout; reply->len < LONGEST_REPLY;) {
        if (await(fd, deadline)) {
            ssize_t got = read(fd, ca_buffer_room(reply, READ_SIZE), READ_SIZE);
            reply->len += (size_t)CA_MAX(got, 0);
            if (got <= 0 || !reply->data[reply->len - 1])
                return true;
        }
        if (ca_was_told_to_stop())
            return ca_fail(err, "was interrupted");
        if (ca_steady_clock() >= deadline)
            return ca_fail(err, "gave no answer within %g s", (double)timeout / 1e9);
    }
    return ca_fail(err, "printed more than %d MiB", LONGEST_REPLY >> 20);
}

bool ca_run_tool(const char *const *argv, ca_ns timeout, struct ca_buffer *output,
                 struct ca_error *err)
{
    int ends[2];
    pid_t child;
    if (pipe2(ends, O_CLOEXEC))
        return ca_fail(err, "cannot be run: %s", strerror(errno));
    char **environment = environment_with(output->arena, (const char *const[]){"LC_ALL=C", NULL});
    int problem = spawn((char *const *)argv, environment, ends[1], &child);
    close(ends[1]);
    bool answered = !problem && ca_read_reply(ends[0], timeout, output, err);
    close(ends[0]);
    if (problem)
        return problem == ENOENT ? ca_fail(err, "is not in PATH")
                                 : ca_fail(err, "cannot be run: %s", strerror(problem));
    if (answered && await_end(child, ca_steady_clock() + timeout, err))
        return !err->text[0];
    ca_kill_group(child);
    return answered;
}
