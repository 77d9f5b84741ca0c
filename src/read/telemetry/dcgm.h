/* DCGM's fields, which dcgmi dmon and dcgm-exporter name differently. */
#ifndef CA_READ_TELEMETRY_DCGM_H
#define CA_READ_TELEMETRY_DCGM_H

#include "read/telemetry/reader.h"

extern const struct ca_log_field ca_dcgm_fields[];

void ca_store_dcgm_value(struct ca_log_reader *reader, struct telemetry *sample,
                         const struct ca_log_field *field, struct ca_text cell);

#endif
