/* The link matrix, as the recipe communication_matrix_sum makes it. */
#ifndef RECIPES_COMMUNICATION_MATRIX_H
#define RECIPES_COMMUNICATION_MATRIX_H

#include "msprof/communication/groups.h"

#define MATRIX_COLUMNS(COL)                                                                        \
    COL(str, step, "step50, or step for a capture without steps")                                  \
    COL(str, hccl_op_name,                                                                         \
        "A kind of operator and which of them, as in allreduce-top1 (the fastest) or "             \
        "allreduce-total. A row named Total Op Info is the sum of all kinds")                      \
    COL(str, group_name, "The group's hash")                                                       \
    COL(i32, src_rank, "The rank that recorded the link", .sql_type = "REAL")                      \
    COL(i32, dst_rank, "The rank at its other end", .sql_type = "REAL")                            \
    COL(str, transport_type, "LOCAL, HCCS, PCIE, SIO or RDMA; NULL for an estimate")               \
    COL(str, op_name, "The operator that was picked", .null_text = "")                             \
    COL(f64, transit_size, "Moved over the link", .unit = "MB")                                    \
    COL(f64, transit_time, "Time for that", .unit = "ms")                                          \
    COL(f64, bandwidth, "Size over time", .unit = "GB/s")                                          \
    COL(i32, step_number, "The step as a number", .hidden = true)                                  \
    COL(comm_type, type, "Of the operators", .hidden = true)
CA_DECLARE_TABLE(matrix, MATRIX_COLUMNS);

#define LINK_SUM_COLUMNS(COL)                                                                      \
    COL(i32, src_rank, "The rank that recorded the link")                                          \
    COL(i32, dst_rank, "The rank at its other end")                                                \
    COL(str, transport_type, "HCCS, PCIE, SIO or RDMA; NULL for an estimate")                      \
    COL(f64, transit_size, "Moved in all groups and steps", .unit = "MB")                          \
    COL(f64, transit_time, "Time for that", .unit = "ms")                                          \
    COL(f64, bandwidth, "Size over time", .unit = "GB/s")
CA_DECLARE_TABLE(link_sum, LINK_SUM_COLUMNS);

#define BUSY_LINK_COLUMNS(COL)                                                                     \
    COL(i32, src_rank, "As in link_sum", .header = CA_WORDS("From rank"))                          \
    COL(i32, dst_rank, "Likewise", .header = CA_WORDS("To rank"))                                  \
    COL(str, transport_type, "Likewise")                                                           \
    COL(f64, bandwidth, "Likewise", .unit = "GB/s")
/* For the heat map, if any link is slow: those that moved enough for a bandwidth to mean something.
 */
CA_DECLARE_TABLE(busy_link, BUSY_LINK_COLUMNS);

extern const struct ca_recipe communication_matrix_sum_recipe;

/* The recipe's last stage, in matrix_summary.c. */
bool summarise_links(struct ca_job *job);

#endif
