#include "report/colors.h"

#include "report/wording.h"

static const struct meaning {
    const char *names; /* of the columns and labels that mean it */
    uint32_t color;
} meanings[] = {
    {"compute|computing|computation", 0x1F5FA8},
    {"transfer|transmit", 0x0B4F3F},
    {"communication|communication_not_overlapped|exposed|exposed_share", 0x3FA58B},
    {"wait", 0xF0A020},
    {"copy|exposed_memory", 0x8CCBF5},
    {"host|host_wait", 0x96601E},
    {"dataloader", 0xB07AD8},
    {"gc", 0xF7EC6E},
    {"idle|free|other|no_launch", 0xD0D0D0},
    {"unknown", 0x111111},
};

static const struct meaning *meaning_of(const char *name)
{
    for (size_t i = 0; i < CA_COUNT(meanings); i++)
        if (ca_is_among(name, meanings[i].names))
            return &meanings[i];
    return NULL;
}

uint32_t ca_color_meaning(const char *name)
{
    const struct meaning *meaning = meaning_of(name);
    return meaning ? meaning->color : 0;
}

const char *ca_part_meant(struct ca_arena *arena, const char *name)
{
    const struct meaning *meaning = meaning_of(name);
    return meaning
               ? ca_text_copy(arena, (struct ca_text){meaning->names, strcspn(meaning->names, "|")})
               : NULL;
}

uint32_t ca_series_color(size_t series)
{
    static const uint32_t colors[] = {0x66728A, 0xC9BE8F, 0x332266, 0x999933, 0xDDB6DD, 0x882266,
                                      0x66CCCC, 0x554411, 0x9999EE, 0x447777, 0xBBDD88, 0xAA8899};
    return colors[series % CA_COUNT(colors)];
}

bool ca_is_dark(uint32_t color)
{
    return 3 * (color >> 16) + 6 * (color >> 8 & 0xFF) + (color & 0xFF) <= 1400;
}
