#include "cpu/planes.h"

#include <string.h>

static bool run_alike(const Nest *a, const Nest *b) {
    return a->route.steps == b->route.steps && a->route.dst == b->route.dst && !b->route.lookups &&
           a->rank == b->rank && memcmp(a->axes, b->axes, (size_t)a->rank * sizeof(Axis)) == 0;
}

/* The axis that leads from one base to another, in all but the source. */
static Axis difference(const Axis *from, const Axis *to, int64_t count) {
    Axis axis = axis_scaled(to, count, 1);
    axis_add(&axis, from, -1);
    axis.dim.stride[SRC] = 0;
    return axis;
}

const Region *nest_absorb_planes(Nest *nest, const Region *region) {
    int64_t size = nest->route.size, pitch = nest->rank ? nest->axes->dim.stride[DST] : 0,
            count = pitch / size;
    if (!nest->route.steps || nest->route.lookups || pitch % size || count < 2 ||
        count > MAX_PLANES)
        return region;

    Plane planes[MAX_PLANES] = {{nest->route.src, nest->base.dim.stride[SRC]}};
    Axis across = {0}, base = nest->base;
    const Region *last = region;
    for (int p = 1; p < count; p++) {
        Nest next;
        if (!(last = last->next))
            return region;
        nest_init(&next, last);
        Axis step = difference(&base, &next.base, count);
        if (!run_alike(nest, &next) || abs64(step.dim.stride[DST]) != size ||
            (p > 1 && memcmp(&step, &across, sizeof step) != 0))
            return region;
        planes[p] = (Plane){next.route.src, next.base.dim.stride[SRC]};
        across = step;
        base = next.base;
    }

    bool descending = across.dim.stride[DST] < 0;
    if (descending) {
        nest->base = base;
        across = axis_scaled(&across, count, -1);
    }
    nest->base.dim.stride[SRC] = 0;
    nest->plane_count = (int)count;
    for (int p = 0; p < count; p++)
        nest->planes[p] = planes[descending ? count - 1 - p : p];
    memmove(nest->axes + 1, nest->axes, (size_t)nest->rank++ * sizeof(Axis));
    nest->axes[0] = across;
    return last;
}
