/* analysis.db: the summaries of a database export. */
#include "database.h"

enum { STEP_TRACE, TIME, BANDWIDTH, MATRIX };

static const struct table tables[] = {
    [STEP_TRACE] = {"StepTraceTime", "iddddddddd",
                    "step TEXT,computing NUMERIC,communication_not_overlapped NUMERIC,"
                    "overlapped NUMERIC,communication NUMERIC,free NUMERIC,stage NUMERIC,"
                    "bubble NUMERIC,communication_not_overlapped_and_exclude_receive NUMERIC,"
                    "preparing NUMERIC"},
    [TIME] = {"CommAnalyzerTime", "ssddddddss",
              "hccl_op_name TEXT,group_name TEXT,start_timestamp NUMERIC,elapse_time NUMERIC,"
              "transit_time NUMERIC,wait_time NUMERIC,synchronization_time NUMERIC,"
              "idle_time NUMERIC,step TEXT,type TEXT"},
    [BANDWIDTH] = {"CommAnalyzerBandwidth", "sssdddddidss",
                   "hccl_op_name TEXT,group_name TEXT,transport_type TEXT,transit_size NUMERIC,"
                   "transit_time NUMERIC,bandwidth NUMERIC,large_packet_ratio NUMERIC,"
                   "package_size NUMERIC,count NUMERIC,total_duration NUMERIC,step TEXT,type TEXT"},
    [MATRIX] = {"CommAnalyzerMatrix", "ssiisdddsss",
                "hccl_op_name TEXT,group_name TEXT,src_rank TEXT,dst_rank TEXT,"
                "transport_type TEXT,transit_size NUMERIC,transit_time NUMERIC,bandwidth NUMERIC,"
                "step TEXT,type TEXT,op_name TEXT"},
};

static double in_us(ca_ns time)
{
    ca_ns whole = time / MICROSECOND;
    return (double)whole + (double)(time % MICROSECOND) / 1e3;
}

void write_analysis_db(const struct capture *c, const struct summaries *s)
{
    const struct job *job = c->t->job;
    struct database db = open_database(c, "analysis.db", tables);
    const char **steps = CA_NEW(c->arena, const char *, (size_t)job->steps + 1);
    for (int step = 1; step <= job->steps; step++) {
        const ca_ns *f = s->steps[step];
        steps[step] = ca_format(c->arena, "step%d", step);
        insert(&db, STEP_TRACE, step, in_us(f[0]), in_us(f[1]), in_us(f[2]), in_us(f[3]),
               in_us(f[4]), in_us(f[5]), in_us(f[6]), in_us(f[7]), in_us(f[8]));
    }
    CA_FOR (op, &s->ops) {
        const char *step = steps[op->work->step];
        insert(&db, TIME, op->name, op->hash, in_us(op->work->device.start), op->elapse,
               op->transit, op->wait, op->synchronization, op->idle, step, op->section);
        if (op->transport)
            insert(&db, BANDWIDTH, op->name, op->hash, op->transport, op->size, op->transit,
                   op->bandwidth, op->large_ratio, op->chunk, job->chunks, op->transit, step,
                   op->section);
        if (ca_same_text(op->transport, "HCCS"))
            insert(&db, BANDWIDTH, op->name, op->hash, "SDMA", op->size, op->transit, op->bandwidth,
                   0.0, 0.0, 0, 0.0, step, op->section);
    }
    CA_FOR (row, &s->matrix) {
        const struct op_summary *op = row->op;
        const char *kind = collective_names[op->work->instruction->collective].matrix_kind;
        insert(&db, MATRIX, ca_format(c->arena, "%s-%s", kind, row->pick), op->hash, row->from,
               row->to, row->transport, row->size, row->time, row->bandwidth, steps[op->work->step],
               op->section, strcmp(row->pick, "total") ? op->name : "");
    }
    close_database(&db);
}
