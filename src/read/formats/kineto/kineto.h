/* The state of reading a PyTorch Kineto trace. */
#ifndef CA_READ_KINETO_KINETO_H
#define CA_READ_KINETO_KINETO_H

#include "read/formats/gpu/gpu.h"
#include "read/small_json.h"
#include "read/traces.h"

// clang-format off
#define CA_KINETO_ARGS(ARG)                                                                        \
    ARG(CORRELATION, "correlation") ARG(DEVICE, "device") ARG(STREAM, "stream") ARG(GRID, "grid")  \
    ARG(BYTES, "bytes") ARG(SEQUENCE, "Sequence number") ARG(SHAPES, "Input Dims")                 \
    ARG(DTYPES, "Input type") ARG(STACK, "Call stack") ARG(VALUES, "Concrete Inputs")              \
    ARG(COLLECTIVE, "Collective name") ARG(IN_COUNT, "In msg nelems")                              \
    ARG(OUT_COUNT, "Out msg nelems") ARG(DTYPE, "dtype") ARG(GROUP_SIZE, "Group size")             \
    ARG(GROUP, "Process Group Name") ARG(GROUP_ID, "Process Group ID")                             \
    ARG(ROLE, "Process Group Description") ARG(MEMBERS, "Process Group Ranks")                     \
    ARG(FIRST_MEMBER, "Global rank start") ARG(MEMBER_STRIDE, "Global rank stride")                \
    ARG(SRC, "Src Rank") ARG(DST, "Dst Rank") ARG(GROUP_SEQUENCE, "Seq")                           \
    ARG(MEMORY_BYTES, "Bytes") ARG(ADDRESS, "Addr") ARG(ALLOCATED, "Total Allocated")              \
    ARG(RESERVED, "Total Reserved") ARG(DEVICE_TYPE, "Device Type") ARG(DEVICE_ID, "Device Id")
enum { CA_KINETO_ARGS(CA_ARG_NUMBER) };
// clang-format on

struct ca_memory_event {
    ca_ns time;
    int64_t address, bytes, allocated, reserved;
    int32_t device, thread;
};

struct ca_kineto {
    struct ca_gpu gpu;
    struct ca_loader *loader;
    struct ca_op_args op_args;
    bool wants_call_names, wants_origins;
    bool has_late_rank; /* its distributedInfo follows the events */
    size_t recognised, unrecognised;
    size_t split_kernels;    /* into a begin and an end event, as converters write them */
    ca_str foreign_category; /* of device events that are not understood */
    ca_ns base_time;
    const cJSON *device_properties;
    struct ca_flows backward;
    CA_VEC(struct ca_memory_event) memory;
};

/* kineto_events.c. Returns the number of events, or -1. */
ptrdiff_t ca_kineto_scan(struct ca_kineto *kineto);
/* The product of the numbers up to the first ], as in [4, 1, 1] or [[2, 3], []]. */
int64_t ca_kineto_first_product(struct ca_text list);

/* kineto_comm.c. For an event with a "Collective name". */
struct ca_comm_facts ca_kineto_stated_facts(struct ca_kineto *kineto, const struct ca_event *event);
/* Takes what a host event says about communication, if anything. */
void ca_kineto_take_communication(struct ca_kineto *kineto, const struct ca_event *event,
                                  struct ca_interval span);

/* kineto_header.c */
void ca_kineto_take_header(void *context, struct ca_text key, struct ca_json_value value);
/* The devices that ran kernels, and the parallel sizes that the groups imply. */
void ca_kineto_describe(struct ca_kineto *kineto);

/* kineto_memory.c */
void ca_kineto_take_memory(struct ca_kineto *kineto, const struct ca_event *event);
/* The operators must be sorted and nested. */
void ca_kineto_add_memory(struct ca_kineto *kineto);

/* format.c. Whether an event of a merged trace has the label of the source's part. */
bool ca_kineto_is_own(const struct ca_source *source, const struct ca_event *event);

extern const struct ca_format ca_kineto_format;
extern const struct ca_reader ca_kineto_reader;

#endif
