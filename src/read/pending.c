/* The formats that are recognised but have no reader yet. */
#include "read/ascend/ascend.h"

static void decline(struct ca_loader *loader)
{
    ca_report_unreadable(loader, loader->source->path, "this format has no reader yet");
}

void ca_ascend_read_text_events(struct ca_loader *loader)
{
    (void)loader;
}

const struct ca_reader ca_kineto_reader = {.read_events = decline};
const struct ca_reader ca_nsys_reader = {.read_events = decline};
