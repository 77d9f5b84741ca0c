#include "compare/tables.h"

CA_DEFINE_TABLE(compare_step, COMPARE_STEP_COLUMNS, .name = "StepCompare",
                .doc = CA_WORDS("The mean step time of both runs, for each phase"));
CA_DEFINE_TABLE(compare_step_part, COMPARE_STEP_PART_COLUMNS, .name = "StepPartCompare",
                .doc = CA_WORDS("The step time in parts that add up to it"));
CA_DEFINE_TABLE(compare_pass, COMPARE_STEP_PART_COLUMNS, .name = "StepPassCompare",
                .doc = CA_WORDS("The step's compute time by pass, where both runs tell passes"));
CA_DEFINE_TABLE(
    compare_change, COMPARE_CHANGE_COLUMNS, .name = "StepChanges",
    .order = "position, -weight, -cmp_ms",
    .doc = CA_WORDS("What each operator, collective, copy and host call adds to the step"));
CA_DEFINE_TABLE(compare_kernel_change, COMPARE_CHANGE_COLUMNS, .name = "StepKernelChanges",
                .order = "position, -weight, -cmp_ms",
                .doc = CA_WORDS("The operators' part of the step again, by type of kernel"));
CA_DEFINE_TABLE(
    compare_rank_change, COMPARE_RANK_CHANGE_COLUMNS, .name = "RankCompare",
    .order = "position, -weight, rank",
    .doc = CA_WORDS("Each rank's step time, the most changed outside communication first"));
CA_DEFINE_TABLE(compare_note, COMPARE_NOTE_COLUMNS, .name = "CompareNotes",
                .doc = CA_WORDS("Sheets that were left out, and other things to keep in mind"));

CA_DEFINE_TABLE(
    compare_metric, COMPARE_METRIC_COLUMNS, .name = "OverallMetrics",
    .doc = CA_WORDS(
        "Computing, uncovered communication and free time from the device's first work to "
        "its last (E2E), so without the idle time before and after, which the step time includes"));
CA_DEFINE_TABLE(
    compare_collective, COMPARE_COLLECTIVE_COLUMNS, .name = "CommunicationCompare",
    .doc = CA_WORDS(
        "Each kind of collective and its tasks, with the time that computing hides, which "
        "the step time leaves out"));
CA_DEFINE_TABLE(compare_api, COMPARE_API_COLUMNS, .name = "ApiCompare", .order = "-weight, -cmp_ms",
                .doc = CA_WORDS("Host time by name of call"));
CA_DEFINE_TABLE(compare_kernel_shape, COMPARE_SHAPE_COLUMNS, .name = "KernelCompare",
                .order = "-weight, -cmp_us",
                .doc = CA_WORDS("Device time by type of kernel and input shapes"));
CA_DEFINE_TABLE(compare_kernel_type, COMPARE_TYPE_COLUMNS, .name = "KernelTypeCompare",
                .order = "-weight, -cmp_us",
                .doc = CA_WORDS("Device time by type of kernel and core"));

CA_DEFINE_TABLE(compare_operator_sum, COMPARE_OPERATOR_SUM_COLUMNS,
                .name = "OperatorCompareStatistic",
                .doc = CA_WORDS("Device time by name of top-level operator"));
CA_DEFINE_TABLE(compare_operator, COMPARE_OPERATOR_COLUMNS, .name = "OperatorCompare",
                .doc = CA_WORDS("Device time of each top-level call, beside its counterpart"));
CA_DEFINE_TABLE(compare_memory_sum, COMPARE_MEMORY_SUM_COLUMNS, .name = "MemoryCompareStatistic",
                .doc = CA_WORDS("Allocated memory by name of top-level operator"));
CA_DEFINE_TABLE(
    compare_memory, COMPARE_MEMORY_COLUMNS, .name = "MemoryCompare",
    .doc = CA_WORDS("Memory that each top-level call allocated, beside its counterpart"));
CA_DEFINE_TABLE(compare_module_sum, COMPARE_MODULE_SUM_COLUMNS, .name = "ModuleCompareStatistic",
                .order = "-weight",
                .doc = CA_WORDS("Device time by module, and by operator within it"));
CA_DEFINE_TABLE(compare_module, COMPARE_MODULE_COLUMNS, .name = "ModuleCompare",
                .doc = CA_WORDS("Device time of each call of a module, beside its counterpart"));
CA_DEFINE_TABLE(
    compare_launch, COMPARE_LAUNCH_COLUMNS, .name = "OperatorKernels", .order = "-weight, -cmp_us",
    .doc = CA_WORDS(
        "Device time by operator and kernel name, and by module where modules are compared"));
