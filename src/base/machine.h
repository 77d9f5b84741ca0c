/* What this process may use: the cores of its affinity mask, and memory within all its limits. */
#ifndef CA_BASE_MACHINE_H
#define CA_BASE_MACHINE_H

#include <clusteran/types.h>

/* Its share, among so many processes on this machine. */
size_t ca_available_cores(size_t processes);
size_t ca_available_memory(void);

#endif
