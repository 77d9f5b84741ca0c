/* What this process may use, control groups included. */
#ifndef CA_BASE_MACHINE_H
#define CA_BASE_MACHINE_H

#include <clusteran/types.h>

size_t ca_available_cores(void);
size_t ca_available_memory(void);

#endif
