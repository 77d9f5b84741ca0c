#include "diagnose/trail.h"

void dx_drop_trail(struct dx_trails *trails, struct dx_trail *trail)
{
    for (struct dx_leg *leg = trail->before; leg && --leg->users == 0;) {
        struct dx_leg *before = leg->trail.before;
        leg->trail.before = trails->unused;
        trails->unused = leg;
        trails->legs_in_use--;
        leg = before;
    }
    trail->before = NULL;
}

void dx_copy_trail(struct dx_trails *trails, struct dx_trail *to, const struct dx_trail *from)
{
    if (from->before)
        from->before->users++;
    dx_drop_trail(trails, to);
    *to = *from;
}

void dx_cut_trail(struct dx_trails *trails, struct dx_trail *trail)
{
    struct dx_leg *leg = trails->unused;
    if (leg)
        trails->unused = leg->trail.before;
    else
        leg = CA_NEW(trails->arena, struct dx_leg, 1);
    trails->legs_in_use++;
    *leg = (struct dx_leg){*trail, 1};
    *trail = (struct dx_trail){.before = leg,
                               .rank = trail->rank,
                               .step = trail->step,
                               .released_by = CA_NULL32,
                               .start = trail->end,
                               .end = trail->end};
}
