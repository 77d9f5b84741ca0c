/* Reads all processes in step, a window at a time, so that only a few windows are ever held. */
#include "monitor/watch.h"

#include "base/log.h"
#include "monitor/follow.h"

#include <clusteran/stats.h>

#include <stdlib.h>
#include <sys/resource.h>

enum { SILENT_WINDOWS = 3 };
static const ca_ns POLL_INTERVAL = CA_SECOND / 10;

struct watcher {
    const struct ca_watch_request *request;
    struct ca_follower follower;
    CA_VEC(struct ca_window *) pending; /* that some process has closed; the latest first */
    struct ca_hook hook;
    int64_t published;
    bool was_judged; /* some operator has had a baseline */
};

static void keep_result(void *context, const struct ca_operator_window *result)
{
    struct watcher *watcher = context;
    size_t at = 0;
    while (at < watcher->pending.count && watcher->pending.items[at]->number > result->window)
        at++;
    if (at == watcher->pending.count || watcher->pending.items[at]->number != result->window) {
        CA_PUSH(watcher->follower.arena, &watcher->pending, NULL);
        struct ca_window **place = &watcher->pending.items[at];
        memmove(place + 1, place, (watcher->pending.count - 1 - at) * sizeof(void *));
        *place = ca_calloc(1, sizeof **place);
        **place = (struct ca_window){result->window, watcher->request->width};
    }
    struct ca_window *window = watcher->pending.items[at];
    struct ca_operator_window copy = *result;
    copy.name = ca_copy_string(&window->arena, result->name);
    watcher->was_judged |= CA_KNOWN(result->ratio);
    CA_PUSH(&window->arena, &window->results, copy);
}

static void publish_oldest(struct watcher *watcher)
{
    struct ca_window *window = watcher->pending.items[--watcher->pending.count];
    struct ca_blame blame = ca_assign_blame(window);
    ca_print_window(window, &blame, watcher->request->style);
    ca_hook_observe(&watcher->hook, window, &blame);
    watcher->published++;
    ca_arena_free(&window->arena);
    free(window);
    if (watcher->request->once) {
        ca_hook_poll(&watcher->hook);
        ca_hook_wait(&watcher->hook);
    }
}

/* Reads until the process shows a window after `limit`, or has no more for now. */
static void read_feed(struct watcher *watcher, struct ca_feed *feed, int64_t limit)
{
    struct ca_detector *detector = &feed->detector;
    if (!detector->width)
        *detector = (struct ca_detector){watcher->request->width, CA_MAX(feed->rank, -1),
                                         keep_result, watcher};
    bool has_heard = false;
    while (!feed->is_drained && (!detector->is_running || detector->newest <= limit)) {
        struct ca_timed_call call;
        enum ca_fed fed = ca_feed_next(&watcher->follower, feed, &call);
        if (fed == CA_FED_CALL)
            ca_detect(detector, &call);
        else if (fed == CA_FED_STOP)
            ca_end_run(detector);
        feed->is_drained = fed == CA_FED_NOTHING;
        has_heard |= !feed->is_drained;
    }
    if (has_heard) {
        feed->heard_at = ca_steady_clock();
        feed->is_silent = false;
    }
}

/* When the whole job hangs no record tells the time, so there the clock has to. */
static void note_silence(struct watcher *watcher, int64_t front)
{
    struct ca_arena scratch = {0};
    ca_i32_vec ranks = {0};
    bool is_live = watcher->follower.is_live;
    ca_ns long_ago = ca_steady_clock() - SILENT_WINDOWS * watcher->request->width;
    CA_MAP_EACH (struct ca_feed, feed, &watcher->follower.feeds) {
        if (!feed->is_drained || feed->is_silent || !feed->detector.is_running)
            continue;
        feed->is_silent = front - feed->detector.newest > SILENT_WINDOWS ||
                          (is_live && feed->heard_at < long_ago);
        if (feed->is_silent)
            CA_PUSH(&scratch, &ranks, feed->detector.rank);
        if (feed->is_silent && !is_live)
            ca_end_run(&feed->detector);
    }
    ranks.count = ca_unique_i32(ranks.items, ranks.count);
    if (ranks.count)
        ca_print_silence(&ranks, watcher->request->style);
    ca_arena_free(&scratch);
}

/* Publishes what every process that is still heard from has closed. */
static void publish_closed(struct watcher *watcher)
{
    int64_t first_open = INT64_MAX;
    CA_MAP_EACH (const struct ca_feed, feed, &watcher->follower.feeds)
        if (feed->detector.is_running && !feed->is_silent)
            first_open = CA_MIN(first_open, feed->detector.newest - 1);
    while (watcher->pending.count &&
           watcher->pending.items[watcher->pending.count - 1]->number < first_open)
        publish_oldest(watcher);
}

static bool is_interrupted(const struct watcher *watcher)
{
    return ca_was_told_to_stop() || watcher->hook.was_interrupted;
}

static void catch_up(struct watcher *watcher)
{
    struct ca_map *feeds = &watcher->follower.feeds;
    CA_MAP_EACH (struct ca_feed, feed, feeds)
        feed->is_drained = false;
    for (int64_t limit = INT64_MIN; limit < INT64_MAX && !is_interrupted(watcher);) {
        int64_t rear = INT64_MAX, front = INT64_MIN;
        CA_MAP_EACH (struct ca_feed, feed, feeds) {
            read_feed(watcher, feed, limit);
            front = CA_MAX(front, feed->detector.newest);
            rear = feed->is_drained ? rear : CA_MIN(rear, feed->detector.newest);
        }
        note_silence(watcher, CA_MIN(front, rear));
        publish_closed(watcher);
        ca_sleep_until(0); /* lets a signal in */
        limit = rear;
    }
}

static void report_left_out(const struct watcher *watcher, const char *what, long long count)
{
    if (count)
        ca_log(CA_LOG_WARNING, "%s: left out %s: %lld", watcher->request->path, what, count);
}

static void conclude(struct watcher *watcher)
{
    long long late = 0, untimed = 0, bad = 0;
    CA_MAP_EACH (struct ca_feed, feed, &watcher->follower.feeds) {
        ca_end_run(&feed->detector);
        late += feed->detector.late;
        untimed += feed->detector.untimed;
        bad += feed->bad_lines;
        ca_close_feed(feed);
    }
    publish_closed(watcher);
    ca_hook_wait(&watcher->hook);
    ca_arena_free(&watcher->hook.arena);
    report_left_out(watcher, "records that came after their window had closed", late);
    if (late)
        ca_log(CA_LOG_NOTE, "--window should be at least msMonitor's report interval");
    report_left_out(watcher, "records without sound times", untimed);
    report_left_out(watcher, "cut or damaged lines", bad);
    if (watcher->published && !watcher->was_judged)
        ca_log(CA_LOG_WARNING, "nothing was judged: that takes 7 windows with 5 calls of an "
                               "operator in each; try another --window");
    size_t processes = watcher->follower.feeds.values.count;
    if (!watcher->request->style.as_json && processes)
        printf("%lld window%s of %g s from %zu process%s: %lld slow-down%s\n",
               (long long)watcher->published, ca_plural((size_t)watcher->published),
               (double)watcher->request->width / 1e9, processes, processes == 1 ? "" : "es",
               (long long)watcher->hook.incidents, ca_plural((size_t)watcher->hook.incidents));
}

static void follow(struct watcher *watcher)
{
    ca_log(CA_LOG_NOTE, "watching %s in windows of %g s, until Ctrl-C", watcher->request->path,
           (double)watcher->request->width / 1e9);
    for (bool could_list = true; !is_interrupted(watcher);) {
        catch_up(watcher);
        /* Only now, so that old files do not set off a trace of a job that is well again. */
        ca_hook_poll(&watcher->hook);
        if (!is_interrupted(watcher))
            ca_sleep_until(ca_steady_clock() + POLL_INTERVAL);
        struct ca_error err;
        bool can_list = ca_rescan(&watcher->follower, &err);
        if (could_list && !can_list)
            ca_log(CA_LOG_WARNING, "%s", err.text);
        could_list = can_list;
    }
}

/* Each process that is followed has a file open. */
static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool ca_watch(struct ca_arena *arena, const struct ca_watch_request *request, struct ca_error *err)
{
    struct watcher watcher = {
        request,
        {arena, request->path, !request->once, {arena}, CA_MAP(arena, struct ca_feed)},
        .hook = {request->command, request->path, request->cooldown, request->most_runs},
    };
    allow_many_files();
    if (!ca_rescan(&watcher.follower, err))
        return false;
    if (request->once && !watcher.follower.feeds.values.count)
        return ca_fail(
            err,
            "no msMonitor output in %s. Looked for msmonitor_<pid>_<time>_<rank>.jsonl and .db",
            request->path);
    ca_catch_stop_signals();
    if (request->once)
        catch_up(&watcher);
    else
        follow(&watcher);
    conclude(&watcher);
    ca_release_stop_signals();
    return !request->once || watcher.published ||
           ca_fail(err, "nothing usable in %s: it has no records with times", request->path);
}
