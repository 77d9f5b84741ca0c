/*
 * Names the work behind each instant of the model's steps, so that the names add up to the step.
 *
 * The model's `activity` says whether the device computed, communicated, copied or idled. Each of
 * those kinds is then swept once, with the pieces of work that may account for it in start order.
 * Of two pieces that run at once, the earlier has the time:
 *
 *     activity   |compute        |communication  |idle              |
 *     pieces     |gemm    |           |allreduce |  |load_batch|
 *                     |relu      |
 *     names      |gemm    |relu  |rest|allreduce |  |load_batch|rest|
 */
#include "common/msprof_rules/totals.h"
#include "compare/sums.h"

/* What a piece of work is filed under. */
struct label {
    enum compare_topic topic;
    ca_str name;
    ca_str operator_name; /* of a kernel */
    int32_t class, pass;  /* of compute */
};

struct account {
    struct label label;
    int32_t step;
    double calls, time, whole;    /* `whole` is the calls' duration, hidden or not */
    double flops, bytes, counted; /* `counted` is the part of `whole` whose work is known */
    double unread, size;          /* as in compare_sum */
    double operator_calls;        /* that begin with these kernels */
};

struct ledger {
    struct compare_gathering *from;
    struct ca_arena *arena;
    const struct ca_rank *rank;
    const struct step_window *first_window;
    struct ca_map accounts;
    struct ca_map sizes;              /* by shapes */
    const struct compare_call **aten; /* for each host call, the outermost aten:: call around it */
};

struct sweep {
    struct ledger *ledger;
    int32_t first_kind, last_kind; /* the kinds of activity that it gives out */
    struct label rest;             /* for the time that no piece covers */
    struct ca_rows activities;
    size_t next; /* the first activity that is not past */
    ca_ns now;   /* all time before this is given out */
};

static struct account *account_of(struct ledger *ledger, const struct label *label, int32_t step)
{
    struct account *account =
        ca_map_put(&ledger->accounts, CA_KEY(label->topic, label->name, label->operator_name,
                                             label->class, label->pass, step));
    if (ledger->accounts.added)
        *account = (struct account){.label = *label, .step = step};
    return account;
}

static struct sweep begin_sweep(struct ledger *ledger, int32_t first_kind, int32_t last_kind,
                                struct label rest)
{
    return (struct sweep){.ledger = ledger,
                          .first_kind = first_kind,
                          .last_kind = last_kind,
                          .rest = rest,
                          .activities = CA_ROWS(activity, ledger->rank),
                          .now = INT64_MIN};
}

/* Gives a label the sweep's kinds of activity from where the sweep stands up to a time. */
static void advance(struct sweep *sweep, const struct label *label, ca_ns until)
{
    const struct activity *activity;
    while (sweep->now < until && (activity = ca_row_at(sweep->activities, (int64_t)sweep->next))) {
        ca_ns start = CA_MAX(sweep->now, activity->start_ns);
        sweep->now = CA_MIN(until, activity->end_ns);
        if (start < sweep->now && activity->kind >= sweep->first_kind &&
            activity->kind <= sweep->last_kind)
            account_of(sweep->ledger, label, activity->step)->time += (double)(sweep->now - start);
        sweep->next += sweep->now == activity->end_ns;
    }
}

/* Returns the account that it went to; NULL if it lies outside the steps. */
static struct account *count_call(struct ledger *ledger, const struct label *label, ca_ns start,
                                  ca_ns end)
{
    const struct step_window *window = ca_window_near(ledger->rank, start);
    if (start < window->start_ns || start >= window->end_ns ||
        !compare_covers(&ledger->from->view, window->step))
        return NULL;
    struct account *account = account_of(ledger, label, window->step);
    account->calls++;
    account->whole += (double)(end - start);
    return account;
}

static struct account *add_piece(struct sweep *sweep, struct label label, ca_ns start, ca_ns end)
{
    advance(sweep, &sweep->rest, start);
    advance(sweep, &label, end);
    return count_call(sweep->ledger, &label, start, end);
}

static void end_sweep(struct sweep *sweep)
{
    advance(sweep, &sweep->rest, INT64_MAX);
}

/* ---- Compute ---- */

/* Such a call, aten::linear for example, has the same name whatever device runs it. */
static void find_aten_calls(struct ledger *ledger)
{
    const struct compare_host *host = &ledger->from->host;
    struct ca_map outermost = CA_MAP(ledger->arena, const struct compare_call *);
    ledger->aten = CA_NEW(ledger->arena, const struct compare_call *, host->calls.count);
    for (size_t i = 0; i < host->calls.count; i++) {
        const struct compare_call *call = &host->calls.items[i];
        const struct compare_call **open = ca_map_put(&outermost, CA_KEY(call->thread));
        if (!*open || (call->start_ns >= (*open)->end_ns && call->end_ns > (*open)->end_ns))
            *open = ca_starts_with(call->name, "aten::") ? call : NULL;
        ledger->aten[i] = *open;
    }
}

/* The operator that a kernel is filed under. */
struct owner {
    ca_str name;  /* NULL if there is none */
    double calls; /* 1 for the first kernel of a call, and 0 for its others */
};

static struct owner owner_of(const struct ledger *ledger, struct ca_map *seen,
                             const struct kernel *kernel, int32_t launcher)
{
    const struct compare_call *aten = ledger->aten[launcher];
    const struct framework_op *op = aten ? NULL : CA_AT(framework_op, ledger->rank, kernel->op);
    if (!aten && (!op || op->kind != CA_OP_OPERATOR || ca_contains(op->name, "ProfilerStep#")))
        return (struct owner){NULL, 1};
    ca_map_put(seen, CA_KEY(aten, op));
    return (struct owner){aten ? aten->name : op->name, seen->added};
}

/*
 * Returns one for each kernel. A kernel that was launched before the capture began gets the first
 * operator seen to launch its type, and begins a call as often as that operator's kernels of the
 * type do.
 */
static const struct owner *find_owners(const struct ledger *ledger)
{
    struct usual {
        ca_str name;
        double calls, kernels;
    };
    struct ca_map types = CA_MAP(ledger->arena, struct usual), seen = CA_MAP(ledger->arena, bool);
    struct ca_rows kernels = CA_ALL_ROWS(kernel, ledger->rank);
    struct owner *owners = CA_NEW(ledger->arena, struct owner, kernels.count);
    for (size_t i = 0; i < kernels.count; i++) {
        const struct kernel *kernel = ca_row(kernels, i);
        int32_t launcher = ledger->from->kernels[i].launcher;
        if (launcher == COMPARE_NONE || !ca_only_computes(kernel) ||
            !ca_is_on_device(ledger->first_window, kernel->device))
            continue;
        owners[i] = owner_of(ledger, &seen, kernel, launcher);
        struct usual *usual = ca_map_put(&types, CA_KEY(compare_kernel_type(kernel)));
        usual->name = ca_or(usual->name, owners[i].name);
        if (usual->name && usual->name == owners[i].name) {
            usual->calls += owners[i].calls;
            usual->kernels++;
        }
    }
    for (size_t i = 0; i < kernels.count; i++) {
        if (ledger->from->kernels[i].launcher != COMPARE_NONE)
            continue;
        const struct usual *usual =
            ca_map_put(&types, CA_KEY(compare_kernel_type(ca_row(kernels, i))));
        owners[i] = (struct owner){usual->name, usual->name ? usual->calls / usual->kernels : 1};
    }
    return owners;
}

/* Whether a kernel is of the class of its call's main one, and no transpose or fill beside it. */
static bool does_arithmetic(const struct ca_rank *rank, const struct op_work *call, int64_t kernel)
{
    return CA_AT(kernel_class, rank, kernel)->class ==
           CA_AT(kernel_class, rank, call->kernel)->class;
}

/* For each call, the time of those kernels. */
static const double *time_arithmetic(const struct ledger *ledger, struct ca_rows calls)
{
    double *times = CA_NEW(ledger->arena, double, calls.count);
    CA_EACH (kernel_work, row, CA_ALL_ROWS(kernel_work, ledger->rank))
        if (CA_KNOWN(row->work) &&
            does_arithmetic(ledger->rank, ca_row(calls, (size_t)row->work), row->kernel))
            times[row->work] += (double)CA_DURATION(CA_AT(kernel, ledger->rank, row->kernel));
    return times;
}

/* By their time, all of a call's kernels share its bytes, and those that do its FLOPs share these.
 */
static void add_work(struct account *account, const struct ca_rank *rank,
                     const struct op_work *call, const struct kernel *kernel, double arithmetic_ns)
{
    if (!ca_is_counted(call))
        return;
    double time = (double)CA_DURATION(kernel);
    if (does_arithmetic(rank, call, CA_ID(kernel, rank, kernel)))
        account->flops += ca_ratio(time, arithmetic_ns) * ca_or_zero(call->flops);
    account->bytes += ca_ratio(time, (double)call->time_ns) * ca_or_zero(call->bytes);
    account->counted += (double)CA_DURATION(kernel);
}

/* Where no rule tells a call's work, its shapes still show whether that grew. */
static void add_size(struct ledger *ledger, struct account *account, const struct op_work *call)
{
    if (ca_is_counted(call) || !call->input_shapes)
        return;
    double *size = ca_map_put(&ledger->sizes, CA_KEY(call->input_shapes));
    char *at = (char *)call->input_shapes;
    while (ledger->sizes.added && (at = strpbrk(at, "123456789")))
        *size += log((double)strtoull(at, &at, 10));
    account->unread++;
    account->size += *size;
}

static void add_kernels(struct sweep *sweep)
{
    struct ledger *ledger = sweep->ledger;
    const struct owner *owners = find_owners(ledger);
    struct ca_rows calls = ca_rate_work(ledger->from->job, ledger->rank).calls;
    const double *arithmetic_ns = time_arithmetic(ledger, calls);
    struct ca_rows kernels = CA_ALL_ROWS(kernel, ledger->rank);
    for (size_t i = 0; i < kernels.count; i++) {
        const struct kernel *kernel = ca_row(kernels, i);
        if (!ca_only_computes(kernel) || !ca_is_on_device(ledger->first_window, kernel->device))
            continue;
        const struct kernel_class *class = CA_AT(kernel_class, ledger->rank, (int64_t)i);
        ca_str type = compare_kernel_type(kernel), op = owners[i].name;
        ledger->from->facts.has_operators |= op != NULL;
        struct account *account = add_piece(sweep,
                                            (struct label){.topic = COMPARE_STEP_KERNELS,
                                                           .name = type,
                                                           .operator_name = ca_or(op, type),
                                                           .class = class->class,
                                                           .pass = class->pass},
                                            kernel->start_ns, kernel->end_ns);
        if (!account)
            continue;
        account->operator_calls += owners[i].calls;
        int32_t work = CA_AT(kernel_work, ledger->rank, (int64_t)i)->work;
        if (!CA_KNOWN(work))
            continue;
        const struct op_work *call = ca_row(calls, (size_t)work);
        add_work(account, ledger->rank, call, kernel, arithmetic_ns[work]);
        add_size(ledger, account, call);
    }
}

static struct label host_operator(ca_str name, enum ca_kernel_class class)
{
    return (struct label){
        .topic = COMPARE_STEP_OPERATORS, .name = name, .class = (int32_t) class, .pass = CA_NULL32};
}

/* Without a device, the operators themselves are the computing. */
static void add_host_operators(struct sweep *sweep)
{
    const struct compare_host *host = &sweep->ledger->from->host;
    for (size_t i = 0; i < host->calls.count; i++) {
        const struct compare_call *call = &host->calls.items[i];
        if (sweep->ledger->aten[i] == call)
            add_piece(sweep, host_operator(call->name, ca_class_of_name(call->name)),
                      call->start_ns, call->end_ns);
    }
    sweep->ledger->from->facts.has_operators = true;
}

static void name_compute(struct ledger *ledger)
{
    struct sweep sweep = begin_sweep(ledger, CA_RUNS_COMPUTE, CA_RUNS_COMPUTE,
                                     host_operator(CA_WORDS("Other operators"), CA_CLASS_OTHER));
    if (ledger->first_window->basis == CA_KERNELS)
        add_kernels(&sweep);
    else
        add_host_operators(&sweep);
    end_sweep(&sweep);
}

/* ---- Communication and copies ---- */

static struct label named(enum compare_topic topic, ca_str name)
{
    return (struct label){.topic = topic, .name = name};
}

/* Adds the peer copies and fused kernels, from the kernel `*next` on, that start before a time. */
static void add_other_exchanges(struct sweep *sweep, size_t *next, ca_ns before)
{
    struct ca_rows kernels = CA_ALL_ROWS(kernel, sweep->ledger->rank);
    for (const struct kernel *kernel;
         (kernel = ca_row_at(kernels, (int64_t)*next)) && kernel->start_ns < before; ++*next) {
        ca_str name = ca_is_peer_copy(kernel)          ? CA_WORDS("Copy between devices")
                      : CA_KNOWN(ca_fusion_of(kernel)) ? compare_kernel_type(kernel)
                                                       : NULL;
        if (name && ca_is_on_device(sweep->ledger->first_window, kernel->device))
            add_piece(sweep, named(COMPARE_STEP_COLLECTIVES, name), kernel->start_ns,
                      kernel->end_ns);
    }
}

static void name_communication(struct ledger *ledger)
{
    struct sweep sweep =
        begin_sweep(ledger, CA_RUNS_COMMUNICATION, CA_RUNS_COMMUNICATION,
                    named(COMPARE_STEP_COLLECTIVES, CA_WORDS("Other communication")));
    size_t next_kernel = 0;
    CA_EACH (comm_op, op, CA_ALL_ROWS(comm_op, ledger->rank)) {
        add_other_exchanges(&sweep, &next_kernel, op->start_ns);
        if (ledger->first_window->basis != CA_KERNELS ||
            (compare_on_device(&ledger->from->view, op->device) &&
             ca_is_on_device(ledger->first_window, op->device)))
            add_piece(&sweep, named(COMPARE_STEP_COLLECTIVES, compare_collective_name(op)),
                      op->start_ns, op->end_ns);
    }
    add_other_exchanges(&sweep, &next_kernel, INT64_MAX);
    end_sweep(&sweep);
}

/* Vendors name the same copy differently. */
static ca_str copy_name(const struct kernel *copy)
{
    static const char *const kinds[][2] = {{"Memcpy HtoD", CA_WORDS("Copy to the device")},
                                           {"Memcpy DtoH", CA_WORDS("Copy to the host")},
                                           {"Memcpy DtoD", CA_WORDS("Copy on the device")},
                                           {"Memset", "Memset"}};
    for (size_t i = 0; i < CA_COUNT(kinds); i++)
        if (ca_starts_with(copy->name, kinds[i][0]))
            return kinds[i][1];
    return ca_or(copy->name, "Copy");
}

static void name_copies(struct ledger *ledger)
{
    struct sweep sweep =
        begin_sweep(ledger, CA_RUNS_COPY, CA_RUNS_COPY, named(COMPARE_STEP_COPIES, "Copy"));
    CA_EACH (kernel, copy, CA_ALL_ROWS(kernel, ledger->rank))
        if (copy->kind == CA_MEMORY && !ca_is_peer_copy(copy) &&
            ca_is_on_device(ledger->first_window, copy->device))
            add_piece(&sweep, named(COMPARE_STEP_COPIES, copy_name(copy)), copy->start_ns,
                      copy->end_ns);
    end_sweep(&sweep);
}

/* ---- The time in which nothing is seen to run ---- */

/* All of one kind of activity goes to one name. */
static void name_whole(struct ledger *ledger, enum ca_activity_kind kind, struct label label)
{
    struct sweep sweep = begin_sweep(ledger, (int32_t)kind, (int32_t)kind, label);
    end_sweep(&sweep);
}

static struct label host_label(const struct sweep *sweep, int32_t position)
{
    if (position == COMPARE_NONE)
        return sweep->rest;
    const struct compare_call *call = sweep->ledger->aten[position];
    call = call ? call : &sweep->ledger->from->host.calls.items[position];
    return compare_is_step(call) ? sweep->rest : named(COMPARE_STEP_HOST, call->name);
}

/* Gives the time up to `until` to the open call and, as each one ends, to the call around it. */
static void advance_host(struct sweep *sweep, int32_t open, ca_ns until)
{
    const struct compare_call *calls = sweep->ledger->from->host.calls.items;
    for (;; open = calls[open].parent) {
        ca_ns end = open == COMPARE_NONE ? until : CA_MIN(until, calls[open].end_ns);
        if (end > sweep->now) {
            struct label label = host_label(sweep, open);
            advance(sweep, &label, end);
        }
        if (end == until)
            return;
    }
}

static void name_host_calls(struct ledger *ledger)
{
    const struct compare_host *host = &ledger->from->host;
    struct sweep sweep = begin_sweep(
        ledger, CA_IDLE_DATALOADER, CA_IDLE_UNEXPLAINED,
        named(COMPARE_STEP_HOST, host->calls.count ? CA_WORDS("Python and other host code")
                                                   : CA_WORDS("Idle, cause not recorded")));
    for (int32_t i = 0; (size_t)i < host->calls.count; i++) {
        const struct compare_call *call = &host->calls.items[i];
        advance_host(&sweep, i - 1, call->start_ns);
        if (!compare_is_step(call) && (!ledger->aten[i] || ledger->aten[i] == call))
            count_call(ledger, &(struct label){.topic = COMPARE_STEP_HOST, .name = call->name},
                       call->start_ns, call->end_ns);
    }
    advance_host(&sweep, (int32_t)host->calls.count - 1, INT64_MAX);
}

static void name_idle_time(struct ledger *ledger)
{
    struct label collection = named(COMPARE_STEP_HOST, CA_WORDS("Python garbage collection"));
    CA_EACH (gc, pause, CA_ALL_ROWS(gc, ledger->rank))
        count_call(ledger, &collection, pause->start_ns, pause->end_ns);
    name_whole(ledger, CA_IDLE_GC, collection);
    name_whole(ledger, CA_IDLE_QUEUED,
               named(COMPARE_STEP_GAPS, CA_WORDS("Gaps before queued work")));
    name_whole(ledger, CA_RECORDS_MISSING,
               named(COMPARE_STEP_UNKNOWN, CA_WORDS("Missing records")));
    name_host_calls(ledger);
}

/* ---- From accounts to shares ---- */

static void add_share(struct ca_map *shares, const struct account *account,
                      enum compare_topic topic, int32_t item, ca_str name)
{
    struct compare_share *share = ca_map_put(shares, CA_KEY(topic, item, name, account->step));
    if (shares->added)
        *share = (struct compare_share){
            .topic = (int32_t)topic, .item = item, .name = name, .step = account->step};
    bool is_of_operator = topic == COMPARE_STEP_OPERATORS && account->label.operator_name;
    share->calls += is_of_operator ? account->operator_calls : account->calls;
    share->time += account->time;
    share->extra += account->whole;
    share->flops += account->flops;
    share->bytes += account->bytes;
    share->counted += account->counted;
    share->unread += account->unread;
    share->size += account->size;
}

/* Compute is shared once under each of its headings: kernel, operator, class and pass. */
static void share_accounts(struct ledger *ledger)
{
    struct ca_map shares = CA_MAP(ledger->arena, struct compare_share),
                  phases = CA_MAP(ledger->arena, int32_t);
    CA_MAP_EACH (struct account, account, &ledger->accounts) {
        const struct label *label = &account->label;
        add_share(&shares, account, label->topic, 0, label->name);
        if (label->operator_name)
            add_share(&shares, account, COMPARE_STEP_OPERATORS, 0, label->operator_name);
        if (label->topic == COMPARE_STEP_KERNELS || label->topic == COMPARE_STEP_OPERATORS) {
            add_share(&shares, account, COMPARE_STEP_CLASSES, label->class, NULL);
            add_share(&shares, account, COMPARE_STEP_PASSES,
                      CA_KNOWN(label->pass) ? label->pass : CA_PASSES, NULL);
        }
    }
    CA_EACH (step_window, window, ledger->rank)
        *(int32_t *)ca_map_put(&phases, CA_KEY(window->step)) = window->phase;
    CA_MAP_EACH (struct compare_share, share, &shares) {
        share->phase = *(const int32_t *)ca_map_put(&phases, CA_KEY(share->step));
        compare_share(ledger->from, *share);
    }
}

void compare_gather_steps(struct compare_gathering *from)
{
    struct ledger ledger = {.from = from,
                            .arena = from->view.arena,
                            .rank = from->view.rank,
                            .first_window = CA_FIRST(step_window, from->view.rank),
                            .accounts = CA_MAP(from->view.arena, struct account),
                            .sizes = CA_MAP(from->view.arena, double)};
    if (!ledger.first_window)
        return;
    find_aten_calls(&ledger);
    name_compute(&ledger);
    name_communication(&ledger);
    name_copies(&ledger);
    name_idle_time(&ledger);
    share_accounts(&ledger);
}
