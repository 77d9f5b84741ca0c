/* Walks the input tree. */
#include "base/arena.h"
#include "base/threads.h"
#include "read/discover/discover.h"
#include "read/telemetry/logs.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_DEPTH = 40 };

struct walk {
    struct ca_search *search;
    struct ca_map visited; /* links may form loops, or lead to one directory twice */
    ca_str_vec files;      /* to be recognised by content */
    ca_str_vec stored;     /* in earlier output; used only if there is nothing else */
    struct ca_arena listings[MAX_DEPTH];
};

static bool is_first_visit(struct walk *walk, const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return true;
    ca_map_put(&walk->visited, CA_KEY(status.st_dev, status.st_ino));
    return walk->visited.added;
}

static bool is_own_output(const char *name)
{
    return ca_same_text(name, "cluster_analysis_output") || ca_starts_with(name, ".clusteran");
}

static void note_log(struct ca_search *search, const char *path, bool was_named)
{
    struct ca_source source = ca_new_source(path, CA_KINETO);
    source.is_log = true;
    source.was_named = was_named;
    CA_PUSH(search->arena, &search->logs, source);
}

static void visit(struct walk *walk, const char *path, size_t depth)
{
    struct ca_search *search = walk->search;
    if (!is_first_visit(walk, path))
        return;
    if (depth == MAX_DEPTH) {
        ca_add_issue(search->issues, path, "too_deep", 1,
                     "it is not searched, being deeper than the limit of %d directories",
                     MAX_DEPTH);
        return;
    }
    struct ca_error err;
    ca_entries entries;
    ca_arena_reset(&walk->listings[depth]);
    if (!ca_list_directory(&walk->listings[depth], path, &entries, &err)) {
        ca_add_issue(search->issues, path, "unreadable", 1, "%s", err.text);
        return;
    }
    if (ca_take_ascend_directory(search, path, &entries))
        return;
    ca_take_loose_ascend_files(search, path, &entries);
    CA_FOR (entry, &entries) {
        const char *child = ca_join_path(search->arena, path, entry->name);
        if (!entry->is_directory && !ca_may_be_capture(entry->name)) {
            if (entry->name[0] != '.')
                note_log(search, child, false);
            continue;
        }
        if (is_own_output(entry->name))
            CA_PUSH(search->arena, &walk->stored,
                    ca_join_path(search->arena, child, "cluster_trace.db"));
        else if (entry->is_directory && !ca_same_text(entry->name, ".git") &&
                 !ca_same_text(entry->name, "__MACOSX"))
            visit(walk, child, depth + 1);
        else if (!entry->is_directory && is_first_visit(walk, child))
            CA_PUSH(search->arena, &walk->files, child);
    }
}

struct probe {
    struct ca_search search;
    struct ca_issues issues;
};

struct probing {
    const ca_str_vec *files;
    struct probe *probes;
    struct ca_arena **arenas; /* one for each thread */
};

static void probe_one(void *context, size_t item, size_t thread)
{
    struct probing *probing = context;
    struct probe *probe = &probing->probes[item];
    struct ca_arena *arena = probing->arenas[thread];
    struct ca_error err;
    probe->issues = (struct ca_issues){arena, CA_NULL32};
    probe->search = (struct ca_search){arena, .issues = &probe->issues, .err = &err};
    ca_probe_file(&probe->search, probing->files->items[item], false);
    probe->search.err = probe->search.refused ? ca_copy(arena, &err, sizeof err) : NULL;
}

static void probe_files(struct ca_search *search, const ca_str_vec *files, size_t threads)
{
    struct probing probing = {files, CA_NEW(search->arena, struct probe, files->count),
                              CA_NEW(search->arena, struct ca_arena *, threads)};
    for (size_t i = 0; i < threads; i++)
        probing.arenas[i] = ca_child_arena(search->arena);
    ca_parallel_for(threads, files->count, probe_one, &probing);
    for (size_t i = 0; i < files->count; i++) {
        const struct probe *probe = &probing.probes[i];
        CA_FOR (source, &probe->search.sources)
            CA_PUSH(search->arena, &search->sources, *source);
        CA_FOR (issue, &probe->issues.list)
            CA_PUSH(search->issues->arena, &search->issues->list, *issue);
        if (probe->search.refused && !search->refused)
            *search->err = *probe->search.err;
        search->refused |= probe->search.refused;
    }
}

static void search_directory(struct ca_search *search, size_t threads)
{
    struct walk *walk = ca_calloc(1, sizeof *walk);
    walk->search = search;
    walk->visited = CA_MAP(search->arena, bool);
    visit(walk, search->root, 0);
    if (!search->is_for_logs)
        probe_files(search, &walk->files, threads);
    bool has_raw_data = search->sources.count > 0 || search->is_for_logs;
    CA_FOR (path, &walk->stored)
        if (!has_raw_data && ca_file_size(*path) > 0)
            ca_probe_file(search, *path, true);
    for (size_t i = 0; i < MAX_DEPTH; i++)
        ca_arena_free(&walk->listings[i]);
    free(walk);
}

static void search_file(struct ca_search *search, const struct ca_telemetry_hints *hints)
{
    note_log(search, search->root, true);
    if (!ca_may_be_capture(ca_base_name(search->root)) && ca_is_log(search->logs.items, hints))
        return;
    struct ca_entry entry = {ca_base_name(search->root), false};
    ca_entries alone = {&entry, 1, 1};
    ca_take_loose_ascend_files(search, ca_parent_path(search->arena, search->root), &alone);
    if (alone.count)
        ca_probe_file(search, search->root, true);
}

static void search_log_path(struct ca_search *search, const char *path)
{
    struct ca_issues ignored = {search->arena, CA_NULL32};
    struct ca_search more = {search->arena, path, .issues = &ignored, .err = search->err,
                             .is_for_logs = true};
    if (ca_is_directory(path))
        search_directory(&more, 1);
    else
        note_log(&more, path, true);
    size_t known = search->logs.count;
    CA_FOR (log, &more.logs) {
        size_t at = 0;
        while (at < known && !ca_same_text(search->logs.items[at].path, log->path))
            at++;
        if (at == known)
            CA_PUSH(search->arena, &search->logs, *log);
    }
}

static bool has_log(const struct ca_search *search, const struct ca_telemetry_hints *hints)
{
    CA_FOR (log, &search->logs)
        if (log->is_stored || ca_is_log(log, hints))
            return true;
    return false;
}

/* Logs that `load` stored give way to raw ones, which they would repeat. */
static void set_stored_logs_apart(struct ca_search *search, const struct ca_telemetry_hints *hints)
{
    ca_sources stored = {0};
    size_t kept = 0;
    CA_FOR (source, &search->sources) {
        if (source->is_log)
            CA_PUSH(search->arena, &stored, *source);
        else
            search->sources.items[kept++] = *source;
    }
    search->sources.count = kept;
    if (stored.count && !has_log(search, hints))
        search->logs = stored;
}

bool ca_search_path(struct ca_arena *arena, const char *path,
                    const struct ca_telemetry_hints *hints, size_t threads,
                    struct ca_discovery *found, struct ca_issues *issues, struct ca_error *err)
{
    struct ca_search search = {arena, ca_real_path(arena, path), .issues = issues, .err = err};
    if (!search.root)
        return ca_fail(err, "%s: %s. Looked for a directory of profiler output, or one trace", path,
                       strerror(errno));
    if (ca_is_directory(search.root))
        search_directory(&search, threads);
    else
        search_file(&search, hints);
    set_stored_logs_apart(&search, hints);
    if (hints->path)
        search_log_path(&search, hints->path);
    ca_read_names(&search);
    *found = (struct ca_discovery){search.root, search.sources, search.logs,
                                   !search.sources.count && has_log(&search, hints)};
    return !search.refused;
}
