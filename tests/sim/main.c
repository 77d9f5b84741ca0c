/* clusteran-sim: simulates a training job, and writes its profiles and what was true of it. */
#include "output.h"

#include "base/path.h"
#include "base/threads.h"

#include <stdio.h>

static void write_rank(void *context, size_t rank, size_t thread)
{
    (void)thread;
    const struct run *run = context;
    if (!run->job->written[rank])
        return;
    struct ca_arena arena = {0};
    struct timeline timeline = record_rank(&arena, run, (int)rank);
    if (run->job->format == FORMAT_KINETO)
        write_kineto(&timeline);
    else
        write_ascend(&timeline);
    ca_arena_free(&arena);
}

/* The mean step in microseconds, with `count` faults taken out from `first` on. */
static double step_without(const struct job *job, size_t first, size_t count)
{
    struct ca_arena arena = {0};
    struct job mended = *job;
    memset(&mended.faults, 0, sizeof mended.faults);
    for (size_t i = 0; i < job->faults.count; i++)
        if (i < first || i >= first + count)
            CA_PUSH(&arena, &mended.faults, job->faults.items[i]);
    double step = run_job(&arena, &mended).mean_step / MICROSECOND;
    ca_arena_free(&arena);
    return step;
}

static void put_set(struct output *out, const char *key, const bool *set, int end)
{
    put(out, "\"%s\": [", key);
    for (int i = 0, count = 0; i < end; i++)
        if (set[i])
            put(out, "%s%d", count++ ? ", " : "", i);
    put(out, "], ");
}

static void write_truth(struct ca_arena *arena, const struct run *run)
{
    const struct job *job = run->job;
    double step = run->mean_step / MICROSECOND;
    double healthy = job->faults.count ? step_without(job, 0, job->faults.count) : step;
    struct output out = open_output(arena, job->directory, "truth.json");
    put(&out,
        "{\"format\": \"%s\", \"seed\": %d, \"ranks\": %d, \"tp\": %d, \"pp\": %d, \"dp\": %d, "
        "\"ranks_per_host\": %d, \"steps\": %d,\n \"step_us\": %.3f, \"healthy_step_us\": %.3f,\n"
        " \"clock_offsets_ns\": [",
        format_names[job->format], job->seed, job->ranks, job->tp, job->pp, job->dp,
        job->ranks_per_host, job->steps, step, healthy);
    for (int host = 0; host <= host_of(job, job->ranks - 1); host++)
        put(&out, "%s%" PRId64, host ? ", " : "", clock_offset(job, host));
    put(&out, "],\n \"faults\": [");
    for (size_t i = 0; i < job->faults.count; i++) {
        const struct fault *fault = &job->faults.items[i];
        double without = job->faults.count == 1 ? healthy : step_without(job, i, 1);
        put_item(&out, "{\"cause\": \"%s\", \"factor\": %g, ", cause_names[fault->cause],
                 fault->factor);
        put_set(&out, "ranks", fault->ranks, job->ranks);
        put_set(&out, "steps", fault->steps, job->steps + 1);
        put(&out, "\"step_without_us\": %.3f, \"gain_us\": %.3f}", without, step - without);
    }
    put(&out, "]}\n");
    close_output(&out);
    printf("Simulated %d rank%s for %d step%s of %.1f ms (%.1f ms when healthy) in %s\n",
           job->ranks, ca_plural((size_t)job->ranks), job->steps, ca_plural((size_t)job->steps),
           step / 1000, healthy / 1000, job->directory);
}

/* Ranks left from another job would pass for this one's. */
static void claim_directory(struct ca_arena *arena, const char *path)
{
    make_directory(path);
    ca_entries entries = {0};
    struct ca_error err;
    if (!ca_list_directory(arena, path, &entries, &err))
        die(1, "%s", err.text);
    if (entries.count)
        die(1, "%s is not empty", path);
}

int main(int argc, char **argv)
{
    struct ca_arena arena = {0};
    struct job job = parse_options(&arena, argc, argv);
    claim_directory(&arena, job.directory);
    struct run run = run_job(&arena, &job);
    if (job.format != FORMAT_NONE)
        ca_parallel_for((size_t)job.threads, (size_t)job.ranks, write_rank, &run);
    write_truth(&arena, &run); /* last, so that it marks a whole job */
    ca_arena_free(&arena);
    return 0;
}
