/* What this process may use: the cores of its affinity mask, and memory within all its limits. */
#ifndef CA_BASE_MACHINE_H
#define CA_BASE_MACHINE_H

#include <clusteran/types.h>

size_t ca_available_cores(void);
size_t ca_available_memory(void);

#endif
