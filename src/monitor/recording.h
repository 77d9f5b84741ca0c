/* Writing the lines of a recording; read/telemetry/recording.c reads them. */
#ifndef CA_MONITOR_RECORDING_H
#define CA_MONITOR_RECORDING_H

#include <clusteran/telemetry.h>
#include <clusteran/text.h>

void ca_put_recording_header(struct ca_buffer *out);
void ca_put_recorded_device(struct ca_buffer *out, const struct telemetry_device *device);
void ca_put_recorded_sample(struct ca_buffer *out, const struct telemetry *sample);
/* Text from a tool, without what would end a cell or a line. */
void ca_put_recorded_text(struct ca_buffer *out, const char *text);

#endif
