/* Walks the input tree. */
#include "base/arena.h"
#include "base/mounts.h"
#include "read/archive.h"
#include "read/discover/parallel.h"
#include "read/load.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_DEPTH = 40 };

struct walk {
    struct ca_search *search;
    struct ca_searchers *searchers;
    struct ca_map visited; /* links may form loops, or lead to one directory twice */
    ca_str_vec files;      /* to be recognised by content */
    ca_str_vec stored;     /* in earlier output; used only if there is nothing else */
    struct ca_arena listings[MAX_DEPTH];
};

static bool is_first_visit(struct walk *walk, const char *path)
{
    struct stat status;
    if (stat(CA_ON_DISK(path), &status))
        return true;
    ca_map_put(&walk->visited, CA_KEY(status.st_dev, status.st_ino));
    return walk->visited.added;
}

static bool is_set_aside(const char *name)
{
    return ca_name_fits(name, "cluster_analysis_output_#", NULL);
}

static bool is_own_output(const char *name)
{
    return ca_same_text(name, "cluster_analysis_output") || is_set_aside(name) ||
           ca_starts_with(name, ".clusteran");
}

static void note_log(struct ca_search *search, const char *path, bool was_named)
{
    struct ca_source source = ca_new_source(path, &ca_no_format);
    source.is_log = true;
    source.was_named = was_named;
    CA_PUSH(search->arena, &search->logs, source);
}

/* `load` stores a run as one file, or as one for each role. */
static void note_stored(struct walk *walk, const char *output)
{
    struct ca_arena *arena = walk->search->arena;
    const char *file = ca_join_path(arena, output, "cluster_trace.db"),
               *roles = ca_join_path(arena, output, CA_ROLES_DIRECTORY);
    ca_entries entries = {0};
    struct ca_error ignored;
    CA_PUSH(arena, &walk->stored, file);
    if (ca_is_directory(roles) && ca_list_directory(arena, roles, &entries, &ignored))
        CA_FOR (entry, &entries)
            CA_PUSH(arena, &walk->stored,
                    ca_format(arena, "%s/%s/cluster_trace.db", roles, entry->name));
}

static void note_entry(struct walk *walk, const char *path, const struct ca_entry *entry)
{
    struct ca_search *search = walk->search;
    if (!entry->is_directory && !ca_may_be_capture(entry->name)) {
        if (entry->name[0] != '.' && !ca_report_unfinished(search, path))
            note_log(search, path, false);
    } else if (is_own_output(entry->name)) {
        if (!is_set_aside(entry->name))
            note_stored(walk, path);
    } else if (!entry->is_directory && is_first_visit(walk, path)) {
        CA_PUSH(search->arena, &walk->files, path);
    }
}

static bool is_searched_directory(const struct ca_entry *entry)
{
    return entry->is_directory && !is_own_output(entry->name) &&
           !ca_same_text(entry->name, ".git") && !ca_same_text(entry->name, "__MACOSX");
}

static bool take_directory(struct ca_search *search, const char *path, const ca_entries *entries)
{
    CA_EACH_FORMAT (format)
        if (format->finder.take_directory && format->finder.take_directory(search, path, entries))
            return true;
    return false;
}

static void take_files(struct ca_search *search, const char *path, ca_entries *entries)
{
    CA_EACH_FORMAT (format)
        if (format->finder.take_files)
            format->finder.take_files(search, path, entries);
}

static bool look_for_rank(struct ca_search *search, const char *path)
{
    struct ca_arena scratch = {0};
    struct ca_error err; /* reported by the visit that follows */
    ca_entries entries;
    bool is_rank =
        ca_list_directory(&scratch, path, &entries, &err) && take_directory(search, path, &entries);
    ca_arena_free(&scratch);
    return is_rank;
}

static void visit(struct walk *walk, const char *path, size_t depth,
                  const struct ca_look_result *as_rank);

static void visit_entries(struct walk *walk, const char *path, size_t depth,
                          const ca_entries *entries)
{
    struct ca_search *search = walk->search;
    struct ca_arena *listing = &walk->listings[depth];
    ca_str_vec below = {0};
    CA_FOR (entry, entries)
        if (is_searched_directory(entry))
            CA_PUSH(listing, &below, ca_join_path(search->arena, path, entry->name));
    const struct ca_look_result *as_rank =
        ca_look_at_each(walk->searchers, listing, &below, look_for_rank);
    const char *const *directory = below.items;
    CA_FOR (entry, entries) {
        if (is_searched_directory(entry))
            visit(walk, *directory++, depth + 1, as_rank++);
        else
            note_entry(walk, ca_join_path(search->arena, path, entry->name), entry);
    }
}

static void visit(struct walk *walk, const char *path, size_t depth,
                  const struct ca_look_result *as_rank)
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
    if (as_rank->is_taken) {
        ca_merge_result(search, as_rank);
        return;
    }
    struct ca_error err;
    ca_entries entries;
    ca_arena_reset(&walk->listings[depth]);
    if (!ca_list_directory(&walk->listings[depth], path, &entries, &err)) {
        ca_add_issue(search->issues, path, "unreadable", 1, "%s", err.text);
        return;
    }
    take_files(search, path, &entries);
    visit_entries(walk, path, depth, &entries);
}

static bool look_at_file(struct ca_search *search, const char *path)
{
    ca_probe_file(search, path, false);
    return true;
}

static void probe_files(struct walk *walk)
{
    struct ca_arena scratch = {0};
    const struct ca_look_result *results =
        ca_look_at_each(walk->searchers, &scratch, &walk->files, look_at_file);
    for (size_t i = 0; i < walk->files.count; i++)
        ca_merge_result(walk->search, &results[i]);
    ca_arena_free(&scratch);
}

static void search_directory(struct ca_search *search, size_t threads)
{
    struct walk *walk = ca_calloc(1, sizeof *walk);
    walk->search = search;
    walk->visited = CA_MAP(search->arena, bool);
    walk->searchers = ca_searchers_new(search, threads);
    ca_str_vec root = {&search->root, 1, 1};
    if (is_own_output(ca_base_name(search->root)))
        note_stored(walk, search->root);
    else
        visit(walk, search->root, 0,
              ca_look_at_each(walk->searchers, search->arena, &root, look_for_rank));
    if (!search->is_for_logs)
        probe_files(walk);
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
    take_files(search, ca_parent_path(search->arena, search->root), &alone);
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

/* Beside captures, an archive is most often their copy. Without any, it is what the user meant. */
static void point_out_archives(struct ca_search *search)
{
    CA_FOR (file, &search->logs)
        if (!search->sources.count && ca_has_archive_name(file->path))
            ca_add_issue(search->issues, file->path, "archive_not_opened", 1,
                         ca_mount_of(file->path) ? "an archive within an archive is not opened"
                                                 : "an archive is read only if -d names it");
}

bool ca_search_path(struct ca_arena *arena, const char *path, const struct ca_load_request *request,
                    struct ca_discovery *found, struct ca_issues *issues, struct ca_error *err)
{
    const struct ca_telemetry_hints *hints = request->hints;
    struct ca_search search = {arena, ca_real_path(arena, path), .issues = issues, .err = err,
                               .only_glances = request->only_glances};
    if (!search.root)
        return ca_fail(err, "%s: %s. Looked for a directory of profiler output, or one trace", path,
                       strerror(errno));
    if (ca_is_directory(search.root))
        search_directory(&search, request->threads);
    else
        search_file(&search, hints);
    point_out_archives(&search);
    set_stored_logs_apart(&search, hints);
    if (hints->path)
        search_log_path(&search, hints->path);
    ca_read_names(&search);
    ca_split_captures(&search, request);
    *found = (struct ca_discovery){search.root, search.sources, search.logs,
                                   !search.sources.count && has_log(&search, hints)};
    return !search.refused;
}

bool ca_explain_nothing_found(const char *root, const struct ca_issues *issues,
                              struct ca_error *err)
{
    if (issues->list.count) {
        ca_set_error(err, "nothing usable in %s: %s", root,
                     ca_issue_text(issues->arena, issues->list.items));
        return false;
    }
    struct ca_buffer sought = {.arena = issues->arena};
    CA_EACH_FORMAT (format)
        if (format->finder.looks_for)
            ca_put_item(&sought, ", ", format->finder.looks_for);
    return ca_fail(err,
                   "no profiler output in %s. Looked for %s, cluster_trace.db and telemetry logs",
                   root, ca_buffer_text(&sought));
}
