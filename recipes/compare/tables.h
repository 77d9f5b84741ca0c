/*
 * The results of a comparison. Each table is also a sheet, which has msprof-analyze's columns and
 * then ours. A sheet leaves "Base: " and "Comparison: " out of its headers, since rows above them
 * say so.
 */
#ifndef RECIPES_COMPARE_TABLES_H
#define RECIPES_COMPARE_TABLES_H

#include <clusteran/model.h>

#define COMPARE_FIELD(COL, token, field, title, doc) COL(token, field, doc, .header = (title))
#define COMPARE_BOTH(COL, SIDE)                                                                    \
    SIDE(COL, base, "Base")                                                                        \
    SIDE(COL, cmp, "Comparison")

#define COMPARE_ORDER(COL)                                                                         \
    COMPARE_FIELD(COL, i32, order_id, "Order Id", "Position in order of appearance")
#define COMPARE_DIFF(COL, unit)                                                                    \
    COMPARE_FIELD(COL, f64, diff, "Diff " unit, "The comparison run minus the base run")           \
    COMPARE_FIELD(COL, f64, ratio, "Diff Ratio", "Comparison over base; 100% is no change")
#define COMPARE_TREND(COL)                                                                         \
    COMPARE_FIELD(COL, f64, change, "Change(%)",                                                   \
                  "Growth over the base, per step for totals; empty if the base has none")         \
    COMPARE_FIELD(COL, str, trend, "Trend",                                                        \
                  "worse or better; empty if the change is too small to matter")                   \
    COL(f64, weight, "Size of the change", .hidden = true)
#define COMPARE_STEP_TREND(COL, unit)                                                              \
    COMPARE_FIELD(COL, f64, step_diff, "Diff per Step(" unit ")",                                  \
                  "The difference once each run's total is divided by its steps")                  \
    COMPARE_TREND(COL)

/* ---- The summary ---- */

#define COMPARE_PER_STEP(COL)                                                                      \
    COMPARE_FIELD(COL, f64, base_ms, "Base(ms)", "In the base run, mean per step and rank")        \
    COMPARE_FIELD(COL, f64, cmp_ms, "Comparison(ms)", "In this run, mean per step and rank")       \
    COMPARE_FIELD(COL, f64, diff_ms, "Change(ms)", "The comparison run minus the base run")
#define COMPARE_NOISE(COL)                                                                         \
    COMPARE_FIELD(COL, f64, noise_ms, "Noise(ms)",                                                 \
                  "Half the change's 95% confidence interval; empty with one step in each run")    \
    COMPARE_FIELD(COL, i32, within_noise, "Within Noise",                                          \
                  "1 if the change is no larger than the noise, so perhaps none; else 0")
#define COMPARE_SHARE(COL)                                                                         \
    COMPARE_FIELD(COL, f64, share, "Share(%)",                                                     \
                  "Share of the change in step time; empty where changes mostly cancel")

#define COMPARE_WORK(COL, whose)                                                                   \
    COMPARE_FIELD(COL, f64, base_gflop, "Base GFLOP",                                              \
                  whose " in a step of the base run, from shapes")                                 \
    COMPARE_FIELD(COL, f64, cmp_gflop, "Comparison GFLOP", whose " in a step of this run")         \
    COMPARE_FIELD(COL, f64, base_tflops, "Base TFLOP/s",                                           \
                  "The rate of that arithmetic in the base run")                                   \
    COMPARE_FIELD(COL, f64, cmp_tflops, "Comparison TFLOP/s", "Its rate in this run")              \
    COMPARE_FIELD(COL, f64, from_work_ms, "From Work(ms)",                                         \
                  "The part of the change that more or fewer FLOPs, or else bytes, explain")

#define COMPARE_PHASE(COL)                                                                         \
    COMPARE_FIELD(COL, phase, phase, "Phase", "prefill, decode or mixed, for a server's steps")    \
    COL(i32, position, "Of that phase among those that are compared", .hidden = true)

#define COMPARE_STEP_COLUMNS(COL)                                                                  \
    COMPARE_PER_STEP(COL)                                                                          \
    COMPARE_FIELD(COL, f64, change, "Change(%)", "Growth over the base")                           \
    COMPARE_NOISE(COL)                                                                             \
    COMPARE_FIELD(COL, i32, base_steps, "Base Steps", "Steps of the base run in the mean")         \
    COMPARE_FIELD(COL, i32, cmp_steps, "Comparison Steps", "Steps of this run in the mean")        \
    COMPARE_PHASE(COL)                                                                             \
    COMPARE_WORK(COL, "Arithmetic of matmuls, convolutions and attention")
CA_DECLARE_TABLE(compare_step, COMPARE_STEP_COLUMNS);

#define COMPARE_STEP_PART_COLUMNS(COL)                                                             \
    COMPARE_FIELD(COL, str, part, "Part", "What the device was doing")                             \
    COMPARE_PER_STEP(COL)                                                                          \
    COMPARE_SHARE(COL)                                                                             \
    COMPARE_NOISE(COL)                                                                             \
    COL(f64, weight, "Size of the change", .hidden = true)                                         \
    COMPARE_PHASE(COL)
CA_DECLARE_TABLE(compare_step_part, COMPARE_STEP_PART_COLUMNS);
CA_DECLARE_TABLE(compare_pass, COMPARE_STEP_PART_COLUMNS);

#define COMPARE_CHANGE_COLUMNS(COL)                                                                \
    COMPARE_FIELD(COL, str, name, "Name", "What changed")                                          \
    COMPARE_PER_STEP(COL)                                                                          \
    COMPARE_SHARE(COL)                                                                             \
    COMPARE_FIELD(COL, str, kind, "Kind",                                                          \
                  "operator, kernel, collective, copy, unknown; host or device for idle time")     \
    COMPARE_FIELD(COL, str, cause, "Cause",                                                        \
                  "What explains most of the change: the number of calls, their work, "            \
                  "their speed, or how much of them other work hides")                             \
    COMPARE_FIELD(COL, f64, base_calls, "Base Calls",                                              \
                  "Calls in a step of the base run; of an operator, those that ran a kernel")      \
    COMPARE_FIELD(COL, f64, cmp_calls, "Comparison Calls", "Calls in a step of this run")          \
    COMPARE_FIELD(COL, f64, from_calls_ms, "From Calls(ms)",                                       \
                  "The part of the change that more or fewer calls explain")                       \
    COMPARE_NOISE(COL)                                                                             \
    COL(f64, weight, "Size of the change", .hidden = true)                                         \
    COMPARE_PHASE(COL)                                                                             \
    COMPARE_WORK(COL, "Its arithmetic")
CA_DECLARE_TABLE(compare_change, COMPARE_CHANGE_COLUMNS);
CA_DECLARE_TABLE(compare_kernel_change, COMPARE_CHANGE_COLUMNS);

#define COMPARE_RANK_CHANGE_COLUMNS(COL)                                                           \
    COMPARE_FIELD(COL, i32, rank, "Rank", "A rank that both runs have")                            \
    COMPARE_PER_STEP(COL)                                                                          \
    COMPARE_FIELD(COL, f64, computing_ms, "Computing Change(ms)",                                  \
                  "The part of the change that is in compute kernels")                             \
    COMPARE_FIELD(COL, f64, communication_ms, "Communication Change(ms)",                          \
                  "The part in communication, with waiting for other ranks")                       \
    COMPARE_FIELD(COL, f64, idle_ms, "Idle Change(ms)", "The part in idle time and copies")        \
    COL(f64, weight, "Size of the change outside communication", .hidden = true)                   \
    COMPARE_PHASE(COL)
CA_DECLARE_TABLE(compare_rank_change, COMPARE_RANK_CHANGE_COLUMNS);

#define COMPARE_NOTE_COLUMNS(COL)                                                                  \
    COMPARE_FIELD(COL, str, subject, "Subject", "A sheet, or what else the note is about")         \
    COMPARE_FIELD(COL, str, note, "Note", "What was left out or should be kept in mind, and why")
CA_DECLARE_TABLE(compare_note, COMPARE_NOTE_COLUMNS);

/* ---- Sheets of all ranks ---- */

#define COMPARE_METRIC_SIDE(COL, side, run)                                                        \
    COMPARE_FIELD(COL, f64, side##_ms, run ": Duration(ms)", "Total of all steps, mean per rank")  \
    COMPARE_FIELD(COL, f64, side##_e2e_ratio, run ": Duration Ratio", "Share of the E2E time")     \
    COMPARE_FIELD(COL, f64, side##_number, run ": Number", "Number of kernels")
#define COMPARE_METRIC_MORE(COL, side, run)                                                        \
    COMPARE_FIELD(COL, f64, side##_transit_ms, run " Transit(ms)",                                 \
                  "The profiler's own time of the group's transfers, hidden or not")
#define COMPARE_METRIC_COLUMNS(COL)                                                                \
    COL(i32, depth, "0 for a top-level time, 1 and 2 for its parts", .db_only = true)              \
    COMPARE_FIELD(COL, str, name, "Index", "What the time was spent on")                           \
    COMPARE_BOTH(COL, COMPARE_METRIC_SIDE)                                                         \
    COMPARE_DIFF(COL, "Duration(ms)")                                                              \
    COMPARE_STEP_TREND(COL, "ms")                                                                  \
    COMPARE_BOTH(COL, COMPARE_METRIC_MORE)
CA_DECLARE_TABLE(compare_metric, COMPARE_METRIC_COLUMNS);

#define COMPARE_SPREAD(COL, side, run)                                                             \
    COMPARE_FIELD(COL, f64, side##_us, run ": Total Duration(us)",                                 \
                  "Total of all steps, mean per rank")                                             \
    COMPARE_FIELD(COL, f64, side##_mean_us, run ": Avg Duration(us)", "Mean of one call")          \
    COMPARE_FIELD(COL, f64, side##_max_us, run ": Max Duration(us)",                               \
                  "The longest call on any rank")                                                  \
    COMPARE_FIELD(COL, f64, side##_min_us, run ": Min Duration(us)",                               \
                  "The shortest call on any rank")
#define COMPARE_CALLS(COL, side, run)                                                              \
    COMPARE_FIELD(COL, f64, side##_calls, run ": Calls", "Calls in all steps, mean per rank")

#define COMPARE_COLLECTIVE_SIDE(COL, side, run)                                                    \
    COMPARE_FIELD(COL, str, side##_name, run ": Communication OP Name",                            \
                  "The collective, or | for one of its tasks")                                     \
    COMPARE_FIELD(COL, str, side##_task, run ": Task Name", "Type of task")                        \
    COMPARE_CALLS(COL, side, run)                                                                  \
    COMPARE_SPREAD(COL, side, run)
#define COMPARE_COLLECTIVE_COLUMNS(COL)                                                            \
    COMPARE_ORDER(COL)                                                                             \
    COMPARE_BOTH(COL, COMPARE_COLLECTIVE_SIDE)                                                     \
    COMPARE_DIFF(COL, "Duration(us)")                                                              \
    COMPARE_STEP_TREND(COL, "ms")
CA_DECLARE_TABLE(compare_collective, COMPARE_COLLECTIVE_COLUMNS);

#define COMPARE_API_SIDE(COL, side, run)                                                           \
    COMPARE_FIELD(COL, f64, side##_ms, run ": Total Duration(ms)", "Host time, mean per rank")     \
    COMPARE_FIELD(COL, f64, side##_self_ms, run ": Self Time(ms)", "Without the calls within it")  \
    COMPARE_FIELD(COL, f64, side##_mean_ms, run ": Avg Duration(ms)", "Mean of one call")          \
    COMPARE_CALLS(COL, side, run)
#define COMPARE_API_COLUMNS(COL)                                                                   \
    COMPARE_ORDER(COL)                                                                             \
    COMPARE_FIELD(COL, str, name, "api name", "Operator, annotation or GPU runtime call")          \
    COMPARE_BOTH(COL, COMPARE_API_SIDE)                                                            \
    COMPARE_FIELD(COL, f64, ratio, "Diff Total Ratio",                                             \
                  "Total time, comparison over base; 100% is no change")                           \
    COMPARE_FIELD(COL, f64, self_ratio, "Diff Self Ratio", "Self time, comparison over base")      \
    COMPARE_FIELD(COL, f64, mean_ratio, "Diff Avg Ratio", "Mean call, comparison over base")       \
    COMPARE_FIELD(COL, f64, calls_ratio, "Diff Calls Ratio", "Calls, comparison over base")        \
    COMPARE_STEP_TREND(COL, "ms")
CA_DECLARE_TABLE(compare_api, COMPARE_API_COLUMNS);

#define COMPARE_KERNEL_SIDE(COL, side, run)                                                        \
    COMPARE_SPREAD(COL, side, run)                                                                 \
    COMPARE_CALLS(COL, side, run)
#define COMPARE_KERNEL_FIGURES(COL, name_title, detail_title, detail_doc)                          \
    COMPARE_ORDER(COL)                                                                             \
    COMPARE_FIELD(COL, str, name, name_title, "Its type, or its name where a run has no types")    \
    COMPARE_FIELD(COL, str, detail, detail_title, detail_doc)                                      \
    COMPARE_BOTH(COL, COMPARE_KERNEL_SIDE)                                                         \
    COMPARE_FIELD(COL, f64, ratio, "Diff Total Ratio",                                             \
                  "Total time, comparison over base; 100% is no change")                           \
    COMPARE_FIELD(COL, f64, mean_ratio, "Diff Avg Ratio", "Mean call, comparison over base")       \
    COMPARE_STEP_TREND(COL, "ms")
#define COMPARE_SHAPE_COLUMNS(COL)                                                                 \
    COMPARE_KERNEL_FIGURES(COL, "Kernel", "Input Shape", "Its inputs")
#define COMPARE_TYPE_COLUMNS(COL)                                                                  \
    COMPARE_KERNEL_FIGURES(COL, "Kernel Type", "Core Type", "What ran it")
CA_DECLARE_TABLE(compare_kernel_shape, COMPARE_SHAPE_COLUMNS);
CA_DECLARE_TABLE(compare_kernel_type, COMPARE_TYPE_COLUMNS);

/* ---- Sheets of one rank of each run ---- */

#define COMPARE_TOP_NAME(COL)                                                                      \
    COMPARE_FIELD(COL, i32, top, "Top", "Position, the greatest growth first")                     \
    COMPARE_FIELD(                                                                                 \
        COL, str, name, "Operator Name",                                                           \
        "A top-level operator; NAME (self) is what NAME did outside the calls within it")
#define COMPARE_OPERATOR(COL, side, run)                                                           \
    COMPARE_FIELD(COL, str, side##_name, run ": Operator Name",                                    \
                  "Empty if the run has no counterpart")                                           \
    COMPARE_FIELD(COL, str, side##_shapes, run ": Input Shape", "Shapes of its inputs")            \
    COMPARE_FIELD(COL, str, side##_dtypes, run ": Input Type", "Data types of its inputs")
#define COMPARE_OTHER_WORK(COL, side, run, unit)                                                   \
    COMPARE_FIELD(COL, f64, side##_copies, run " Copies(" unit ")",                                \
                  "The part of the device time that is copies")                                    \
    COMPARE_FIELD(COL, f64, side##_communication, run " Communication(" unit ")",                  \
                  "Collectives it launched; not in the device time")
#define COMPARE_OTHER_MS(COL, side, run) COMPARE_OTHER_WORK(COL, side, run, "ms")
#define COMPARE_OTHER_US(COL, side, run) COMPARE_OTHER_WORK(COL, side, run, "us")
#define COMPARE_SOURCE(COL)                                                                        \
    COMPARE_FIELD(COL, str, source, "Called From", "The nearest Python frame outside libraries")

#define COMPARE_OPERATOR_SUM_SIDE(COL, side, run)                                                  \
    COMPARE_FIELD(COL, f64, side##_ms, run " Device Duration(ms)",                                 \
                  "Kernels and copies it launched")                                                \
    COMPARE_FIELD(COL, i64, side##_calls, run " Operator Number", "Calls in all steps")
#define COMPARE_OPERATOR_SUM_COLUMNS(COL)                                                          \
    COMPARE_TOP_NAME(COL)                                                                          \
    COMPARE_BOTH(COL, COMPARE_OPERATOR_SUM_SIDE)                                                   \
    COMPARE_DIFF(COL, "Duration(ms)")                                                              \
    COMPARE_STEP_TREND(COL, "ms")                                                                  \
    COMPARE_BOTH(COL, COMPARE_OTHER_MS)
CA_DECLARE_TABLE(compare_operator_sum, COMPARE_OPERATOR_SUM_COLUMNS);

#define COMPARE_OPERATOR_SIDE(COL, side, run)                                                      \
    COMPARE_OPERATOR(COL, side, run)                                                               \
    COMPARE_FIELD(COL, str, side##_details, run ": Kernel Details", "A line for each kernel")      \
    COMPARE_FIELD(COL, f64, side##_us, run ": Device Duration(us)",                                \
                  "Kernels and copies it launched")
#define COMPARE_OPERATOR_COLUMNS(COL)                                                              \
    COMPARE_ORDER(COL)                                                                             \
    COMPARE_BOTH(COL, COMPARE_OPERATOR_SIDE)                                                       \
    COMPARE_DIFF(COL, "Duration(us)")                                                              \
    COMPARE_TREND(COL)                                                                             \
    COMPARE_BOTH(COL, COMPARE_OTHER_US)                                                            \
    COMPARE_SOURCE(COL)
CA_DECLARE_TABLE(compare_operator, COMPARE_OPERATOR_COLUMNS);

#define COMPARE_MEMORY_SUM_SIDE(COL, side, run)                                                    \
    COMPARE_FIELD(COL, f64, side##_held_ms, run " Allocated Duration(ms)",                         \
                  "Sum of the blocks' lifetimes")                                                  \
    COMPARE_FIELD(COL, f64, side##_mb, run " Allocated Memory(MB)", "Sum of the blocks' sizes")    \
    COMPARE_FIELD(COL, i64, side##_calls, run " Operator Number", "Calls in all steps")
#define COMPARE_MEMORY_SUM_COLUMNS(COL)                                                            \
    COMPARE_TOP_NAME(COL)                                                                          \
    COMPARE_BOTH(COL, COMPARE_MEMORY_SUM_SIDE)                                                     \
    COMPARE_DIFF(COL, "Memory(MB)")                                                                \
    COMPARE_STEP_TREND(COL, "MB")
CA_DECLARE_TABLE(compare_memory_sum, COMPARE_MEMORY_SUM_COLUMNS);

#define COMPARE_MEMORY_SIDE(COL, side, run)                                                        \
    COMPARE_OPERATOR(COL, side, run)                                                               \
    COMPARE_FIELD(COL, str, side##_details, run ": Allocated Details", "A line for each block")    \
    COMPARE_FIELD(COL, f64, side##_kb, run ": Size(KB)", "Sum of the blocks' sizes")
#define COMPARE_MEMORY_COLUMNS(COL)                                                                \
    COMPARE_ORDER(COL)                                                                             \
    COMPARE_BOTH(COL, COMPARE_MEMORY_SIDE)                                                         \
    COMPARE_DIFF(COL, "Size(KB)")                                                                  \
    COMPARE_TREND(COL)
CA_DECLARE_TABLE(compare_memory, COMPARE_MEMORY_COLUMNS);

#define COMPARE_MODULE_NAME(COL)                                                                   \
    COMPARE_ORDER(COL)                                                                             \
    COMPARE_FIELD(COL, str, module_class, "Module Class",                                          \
                  "Its name without the instance's number")                                        \
    COMPARE_FIELD(COL, i32, level, "Module Level", "Parts of its path; 1 at the top")              \
    COMPARE_FIELD(COL, str, path, "Module Name", "Its path")
#define COMPARE_MODULE_DIFF(COL, unit)                                                             \
    COMPARE_FIELD(COL, f64, total_diff, "Device Total Time Diff(" unit ")",                        \
                  "The comparison run minus the base run")                                         \
    COMPARE_FIELD(COL, f64, diff, "Device Self Time Diff(" unit ")",                               \
                  "The same, without inner modules")                                               \
    COMPARE_FIELD(COL, f64, ratio, "Diff Total Ratio",                                             \
                  "Total time, comparison over base; 100% is no change")                           \
    COMPARE_FIELD(COL, str, base_stack, "Base Call Stack", "Python frames, the outermost first")   \
    COMPARE_FIELD(COL, str, cmp_stack, "Comparison Call Stack",                                    \
                  "Python frames, the outermost first")
#define COMPARE_MODULE_LEAF(COL)                                                                   \
    COMPARE_FIELD(COL, str, leaf, "Module", "The last part of the path")                           \
    COMPARE_SOURCE(COL)

#define COMPARE_MODULE_SUM_SIDE(COL, side, run)                                                    \
    COMPARE_FIELD(COL, str, side##_details, run ": Kernel Details", "A line for each kernel name") \
    COMPARE_FIELD(COL, f64, side##_self, run ": Device Self Time(ms)", "Without inner modules")    \
    COMPARE_FIELD(COL, i64, side##_calls, run ": Number", "Calls in all steps")                    \
    COMPARE_FIELD(COL, f64, side##_total, run ": Device Total Time(ms)", "With inner modules")
#define COMPARE_MODULE_SUM_COLUMNS(COL)                                                            \
    COMPARE_MODULE_NAME(COL)                                                                       \
    COMPARE_FIELD(COL, str, name, "Operator Name", "An operator of the module, or [ TOTAL ]")      \
    COMPARE_BOTH(COL, COMPARE_MODULE_SUM_SIDE)                                                     \
    COMPARE_MODULE_DIFF(COL, "ms")                                                                 \
    COMPARE_STEP_TREND(COL, "ms")                                                                  \
    COMPARE_BOTH(COL, COMPARE_OTHER_MS)                                                            \
    COMPARE_MODULE_LEAF(COL)
CA_DECLARE_TABLE(compare_module_sum, COMPARE_MODULE_SUM_COLUMNS);

#define COMPARE_MODULE_SIDE(COL, side, run)                                                        \
    COMPARE_FIELD(COL, str, side##_name, run ": Operator Name",                                    \
                  "An operator of the module, or TOTAL")                                           \
    COMPARE_FIELD(COL, str, side##_details, run ": Kernel Details", "A line for each kernel")      \
    COMPARE_FIELD(COL, f64, side##_self, run ": Device Self Time(us)", "Without inner modules")    \
    COMPARE_FIELD(COL, f64, side##_total, run ": Device Total Time(us)", "With inner modules")
#define COMPARE_MODULE_COLUMNS(COL)                                                                \
    COMPARE_MODULE_NAME(COL)                                                                       \
    COMPARE_BOTH(COL, COMPARE_MODULE_SIDE)                                                         \
    COMPARE_MODULE_DIFF(COL, "us")                                                                 \
    COMPARE_TREND(COL)                                                                             \
    COMPARE_BOTH(COL, COMPARE_OTHER_US)                                                            \
    COMPARE_MODULE_LEAF(COL)
CA_DECLARE_TABLE(compare_module, COMPARE_MODULE_COLUMNS);

#define COMPARE_LAUNCH_SIDE(COL, side, run)                                                        \
    COMPARE_FIELD(COL, f64, side##_us, run ": Total Duration(us)", "On the device")                \
    COMPARE_FIELD(COL, i64, side##_calls, run ": Calls", "Launches")
#define COMPARE_LAUNCH_COLUMNS(COL)                                                                \
    COMPARE_FIELD(COL, str, name, "Operator Name", "The operator that launched it")                \
    COMPARE_FIELD(COL, str, kernel, "Kernel", "Kernel, copy or collective")                        \
    COMPARE_BOTH(COL, COMPARE_LAUNCH_SIDE)                                                         \
    COMPARE_DIFF(COL, "Duration(us)")                                                              \
    COMPARE_STEP_TREND(COL, "ms")                                                                  \
    COMPARE_FIELD(COL, str, module, "Module Name",                                                 \
                  "The module around the operator, when modules are compared")                     \
    COL(kernel_kind, kind, "What it does", .hidden = true)
CA_DECLARE_TABLE(compare_launch, COMPARE_LAUNCH_COLUMNS);

#endif
