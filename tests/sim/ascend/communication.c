/* The small tasks of a communication operator, and the summaries of operators and links. */
#include "ascend.h"

#include <stdlib.h>

#define STAGING_NS (2 * MICROSECOND)
#define DOORBELL_NS INT64_C(300)

const char *const transport_names[] = {"SDMA", "RDMA", "LOCAL"};
const char *const link_names[] = {"ON_CHIP", "HCCS", "PCIE", "ROCE"};

/* The first piece of the input is copied to the library's buffer. */
static int64_t staged_bytes(const struct work *work)
{
    return CA_MIN(work->bytes, 1 << 20);
}

/* It starts where the task before it ended. */
static void append(const struct capture *c, small_tasks *tasks, struct small_task task, ca_ns end)
{
    task.time = (struct period){
        tasks->count ? tasks->items[tasks->count - 1].time.end : task.time.start, end};
    CA_PUSH(c->arena, tasks, task);
}

static struct small_task notification(const char *type, int peer)
{
    return (struct small_task){type, .peer = peer, .transport = LOCAL, .rdma = NOT_RDMA};
}

/* The payload is posted, and then acknowledged: once for a send, twice for a collective. */
static void append_rdma(const struct capture *c, const struct work *work, small_tasks *tasks,
                        struct period time)
{
    struct small_task post = {"RDMASend",        .peer = work->to, .size = work->chunk_size,
                              .transport = RDMA, .link = ROCE,     .rdma = RDMA_PAYLOAD};
    struct small_task wait = notification("Notify_Wait", work->to);
    append(c, tasks, post, time.start + DOORBELL_NS);
    post.size = 4;
    post.rdma = RDMA_NOTIFY;
    append(c, tasks, post, time.start + 2 * DOORBELL_NS);
    if (!is_p2p(work->instruction->collective)) {
        append(c, tasks, wait, time.end - 2 * DOORBELL_NS);
        append(c, tasks, post, time.end - DOORBELL_NS);
    }
    append(c, tasks, wait, time.end);
}

void list_small_tasks(const struct capture *c, const struct work *work, small_tasks *tasks)
{
    ca_ns start = work->device.start, at = work->all_present + PREPARE_NS;
    struct small_task copy = {"Memcpy", work->device, work->group.local, staged_bytes(work),
                              .rdma = NOT_RDMA};
    tasks->count = 0;
    append(c, tasks, copy, start + STAGING_NS);
    append(c, tasks, notification("Notify_Record", work->to), start + PREPARE_NS - DOORBELL_NS);
    append(c, tasks, notification("Notify_Wait", work->from), at);

    copy.type = work->instruction->collective == ALL_REDUCE ? "Reduce_Inline" : "Memcpy";
    copy.peer = work->to;
    copy.size = work->chunk_size;
    copy.link = HCCS;
    for (int i = 0; work->chunk_size && i < c->t->job->chunks; i++, at += work->chunk_time)
        if (work->leaves_host)
            append_rdma(c, work, tasks, (struct period){at, at + work->chunk_time});
        else
            append(c, tasks, copy, at + work->chunk_time);
    append(c, tasks, notification("Notify_Wait", work->from), work->device.end);
}

double ratio(double dividend, double divisor)
{
    return divisor > 0 ? round(dividend / divisor * 1e4) / 1e4 : 0;
}

static double millions(int64_t value)
{
    return (double)value / 1e6;
}

static struct op_summary summarize_op(const struct capture *c, const struct work *work)
{
    int chunks = c->t->job->chunks;
    ca_ns idle = PREPARE_NS - DOORBELL_NS, transit = work->chunk_time * chunks;
    ca_ns wait = length(work->device) - idle - transit;
    struct op_summary op = {
        .work = work,
        .name = device_name(c, work),
        .hash = c->hashes[work->instruction->role],
        .section = is_p2p(work->instruction->collective) ? "p2p" : "collective",
        .elapse = millions(length(work->device)),
        .transit = millions(transit),
        .wait = millions(wait),
        .synchronization =
            millions(transit ? work->all_present - work->device.start + DOORBELL_NS : wait),
        .idle = millions(idle),
        .size = millions(work->chunk_size * chunks),
        .chunk = millions(work->chunk_size),
    };
    if (transit)
        op.transport = work->leaves_host ? "RDMA" : "HCCS";
    op.bandwidth = ratio(op.size, op.transit);
    op.large_ratio = op.chunk > (work->leaves_host ? 0.5 : 32);
    return op;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_sections(const struct op_summary *a, const struct op_summary *b)
{
    int order = COMPARE(a->work->step, b->work->step);
    return order ? order : strcmp(b->section, a->section);
}

static int compare_ops(const void *left, const void *right)
{
    const struct op_summary *a = left, *b = right;
    int order = compare_sections(a, b);
    return order ? order : COMPARE(a->work, b->work);
}

static int compare_kinds(const struct matrix_row *a, const struct matrix_row *b)
{
    const struct instruction *x = a->op->work->instruction, *y = b->op->work->instruction;
    int order = compare_sections(a->op, b->op);
    order = order ? order : COMPARE(x->collective, y->collective);
    return order ? order : COMPARE(x->role, y->role);
}

static int compare_links(const struct matrix_row *a, const struct matrix_row *b)
{
    int order = compare_kinds(a, b);
    return order ? order : COMPARE(a->to, b->to);
}

static int fastest_first(const void *left, const void *right)
{
    const struct matrix_row *a = left, *b = right;
    int order = compare_links(a, b);
    order = order ? order : COMPARE(b->bandwidth, a->bandwidth);
    return order ? order : COMPARE(a->op, b->op);
}

static int compare_picks(const void *left, const void *right)
{
    const struct matrix_row *a = left, *b = right;
    int order = compare_kinds(a, b);
    order = order ? order : strcmp(a->pick, b->pick);
    return order ? order : COMPARE(a->to, b->to);
}

/* `rows` are one link's, fastest first. */
static void pick_rows(const struct capture *c, struct summaries *s, const struct matrix_row *rows,
                      size_t count)
{
    const struct {
        const char *name;
        size_t at;
    } picks[] = {{"top1", 0},
                 {"middle", count / 2},
                 {"bottom1", count - 1},
                 {"bottom2", count - 2},
                 {"bottom3", count - 3}};
    for (size_t i = 0; i < CA_COUNT(picks) && picks[i].at < count; i++) {
        struct matrix_row row = rows[picks[i].at];
        row.pick = picks[i].name;
        CA_PUSH(c->arena, &s->matrix, row);
    }
    struct matrix_row total = rows[0];
    for (size_t i = 1; i < count; i++) {
        total.size += rows[i].size;
        total.time += rows[i].time;
    }
    total.pick = "total";
    total.bandwidth = ratio(total.size, total.time);
    CA_PUSH(c->arena, &s->matrix, total);
}

static void summarize_links(const struct capture *c, struct summaries *s)
{
    struct matrix_row *rows = CA_NEW(c->arena, struct matrix_row, 2 * s->ops.count);
    size_t count = 0;
    CA_FOR (op, &s->ops) {
        int self = op->work->group.local;
        double size = millions(staged_bytes(op->work)), time = millions(STAGING_NS);
        rows[count++] =
            (struct matrix_row){op, NULL, "LOCAL", self, self, size, time, ratio(size, time)};
        if (op->transport)
            rows[count++] = (struct matrix_row){
                op, NULL, op->transport, self, op->work->to, op->size, op->transit, op->bandwidth};
    }
    qsort(rows, count, sizeof *rows, fastest_first);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !compare_links(&rows[first], &rows[end]))
            end++;
        pick_rows(c, s, rows + first, end - first);
    }
    qsort(s->matrix.items, s->matrix.count, sizeof *rows, compare_picks);
}

void summarize_communication(const struct capture *c, struct summaries *s)
{
    CA_FOR (work, &c->t->work)
        if (work->instruction->action == COMMUNICATE)
            CA_PUSH(c->arena, &s->ops, summarize_op(c, work));
    if (!s->ops.count)
        return;
    qsort(s->ops.items, s->ops.count, sizeof *s->ops.items, compare_ops);
    summarize_links(c, s);
}
