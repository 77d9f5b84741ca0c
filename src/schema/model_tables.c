/* The descriptors of the tables that include/clusteran/model.h and work.h declare. */
#include "schema/schema.h"

#include <internal/matching.h>

const char *const ca_phase_labels[] = {"prefill", "decode", "mixed", NULL};
const char *const ca_step_source_labels[] = {
    "marker",        "optimizer", "graph_launch", "kernel_period",
    "whole_capture", "summary",   "cycle",        NULL};
const char *const ca_step_flaw_labels[] = {"cut_short", "missing_records", "late_start", NULL};
const char *const ca_activity_labels[] = {"compute",
                                          "communication",
                                          "copy",
                                          "unknown",
                                          "idle_queued",
                                          "idle_gc",
                                          "idle_dataloader",
                                          "idle_allocator",
                                          "idle_sync",
                                          "idle_launching",
                                          "idle_host_work",
                                          "idle_unexplained",
                                          NULL};
const char *const ca_kernel_class_labels[] = {
    "matmul",    "attention", "convolution",   "normalisation", "elementwise",
    "reduction", "embedding", "optimizer",     "layout",        "routing",
    "graph",     "other",     "communication", "copy",          NULL};
const char *const ca_pass_labels[] = {"forward",   "backward", "recompute",
                                      "optimizer", "other",    NULL};
const char *const ca_basis_labels[] = {"kernels", "host_operators", "summaries", NULL};
const char *const ca_split_labels[] = {"arrival", "record", "behaviour", NULL};
const char *const ca_group_source_labels[] = {"stated", "guessed", "found", NULL};
const char *const ca_number_type_labels[] = {"fp64", "fp32", "tf32", "fp16",  "bf16",
                                             "fp8",  "fp4",  "int8", "other", NULL};
const char *const ca_count_kind_labels[] = {"counted",        "at_least", "at_most",    "no_shapes",
                                            "not_understood", "padded",   "above_peak", NULL};

#define DEVICE_ACTIVITY "the NPU or CUDA activity (activities=[...] of the profiler)"

CA_DEFINE_SCHEMA_TABLE(step_window, CA_STEP_WINDOW_COLUMNS,
                       .doc = "Each step, marked or inferred, as the time that it took the rank",
                       .recorded_by = DEVICE_ACTIVITY);
CA_DEFINE_SCHEMA_TABLE(activity, CA_ACTIVITY_COLUMNS,
                       .doc = "What the rank did at each instant of each step",
                       .recorded_by = DEVICE_ACTIVITY);
CA_DEFINE_SCHEMA_TABLE(
    host_span, CA_HOST_SPAN_COLUMNS,
    .doc = "When the host was in something that can leave the device idle, whether or not it did");
CA_DEFINE_SCHEMA_TABLE(kernel_class, CA_KERNEL_CLASS_COLUMNS,
                       .doc = "The step, class and pass of each kernel",
                       .recorded_by = DEVICE_ACTIVITY);
CA_DEFINE_SCHEMA_TABLE(
    comm_call, CA_COMM_CALL_COLUMNS,
    .doc = "How the rank's work depended on each communication operator of its steps",
    .recorded_by = "a distributed job, profiled with " DEVICE_ACTIVITY);
CA_DEFINE_SCHEMA_TABLE(op_work, CA_OP_WORK_COLUMNS,
                       .doc = "The FLOPs and bytes of each call of an operator, from its shapes",
                       .recorded_by = DEVICE_ACTIVITY);
CA_DEFINE_SCHEMA_TABLE(kernel_work, CA_KERNEL_WORK_COLUMNS, .doc = "Each kernel's row of op_work",
                       .recorded_by = DEVICE_ACTIVITY);
CA_DEFINE_SCHEMA_TABLE(chip_peak, CA_CHIP_PEAK_COLUMNS,
                       .doc = "What the rank's device can do at best",
                       .recorded_by = DEVICE_ACTIVITY);

/* A step is as long on every rank. The rank that the others wait for communicates least. */
CA_DEFINE_TABLE(step_efficiency, CA_STEP_EFFICIENCY_COLUMNS, .name = "StepEfficiency",
                .doc = CA_WORDS("Each step's MFU, and where the rest of the chip's peak goes"),
                .order = "rank, step", .csv = "Efficiency/step_efficiency.csv",
                .shown_first = "communication");
CA_DEFINE_TABLE(
    step_budget, CA_STEP_BUDGET_COLUMNS, .name = "StepBudget", .shown_first = "communication_us",
    .doc =
        CA_WORDS("Where each step's time goes; an instant counts for the first column that fits"),
    .order = "rank, step", .csv = "StepBudget/step_budget.csv");
CA_DEFINE_TABLE(rank_place, CA_RANK_PLACE_COLUMNS,
                .doc = "Each rank's place in the parallel layout");
CA_DEFINE_TABLE(rank_clock, CA_RANK_CLOCK_COLUMNS, .name = "DiagnosisClock",
                .doc = CA_WORDS("Each rank's clock against a common one, as the traces show it"));
CA_DEFINE_TABLE(collective_member, CA_COLLECTIVE_MEMBER_COLUMNS, .key = "rank",
                .doc = "Each rank's part in each collective, send and receive");
CA_DEFINE_TABLE(group_budget, CA_GROUP_BUDGET_COLUMNS,
                .doc = "Each rank's exposed communication, by group");
CA_DEFINE_TABLE(group_match, CA_GROUP_MATCH_COLUMNS, .key = "group_name, is_p2p");
