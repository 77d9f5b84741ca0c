/* More tokens or layers also mean more communication, which goes when the extra work does. */
#include "diagnose/candidates.h"

/* What one channel moved with one kind of collective in one step. */
struct volume {
    CA_VEC(const struct dx_pace *) paces;
    size_t members, accused;
    double bytes;
};

static ca_f64_vec *like_volumes(struct ca_map *usual, const struct volume *volume)
{
    const struct dx_pace *pace = volume->paces.items[0];
    return ca_map_put(usual, CA_KEY(pace->role, pace->collective, pace->step, volume->members));
}

void dx_fix_extra_traffic(const struct dx_study *study, struct dx_candidate *candidate)
{
    struct ca_map volumes = CA_MAP(study->arena, struct volume),
                  usual = CA_MAP(study->arena, ca_f64_vec);
    CA_EACH (dx_pace, pace, DX_ROWS(dx_pace, study)) {
        const size_t *step = dx_step_at(study, pace->step);
        if (!step || !candidate->hit[*step])
            continue;
        struct volume *volume =
            ca_map_put(&volumes, CA_KEY(pace->group, pace->ranks, pace->collective, pace->step));
        ca_i32_vec ranks = ca_parse_ranks(study->arena, volumes.added ? pace->ranks : NULL);
        CA_FOR (rank, &ranks) {
            volume->members++;
            volume->accused += dx_has_rank(&candidate->ranks, *rank);
        }
        CA_PUSH(study->arena, &volume->paces, pace);
        volume->bytes += pace->bytes;
    }
    CA_MAP_EACH (struct volume, volume, &volumes)
        if (!volume->accused)
            dx_sample(study->arena, like_volumes(&usual, volume), volume->bytes);
    CA_MAP_EACH (ca_f64_vec, bytes, &usual)
        ca_sort_f64(bytes->items, bytes->count);
    CA_MAP_EACH (struct volume, volume, &volumes) {
        const ca_f64_vec *alike = like_volumes(&usual, volume);
        double factor = ca_quantile_f64(alike->items, alike->count, 0.5) / volume->bytes;
        if (volume->accused == volume->members && factor < 1)
            CA_FOR (pace, &volume->paces)
                CA_PUSH(study->arena, &candidate->link_fixes, (struct dx_link_fix){*pace, factor});
    }
}
