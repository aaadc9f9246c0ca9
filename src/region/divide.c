#include "region/divide.h"

#include "base/arith.h"

/* A form outside any region. */
typedef struct {
    int64_t base, stride[RST_MAX_RANK + MAX_FORMULA_LOOKUPS];
} Form;

/* Where to divide a region next. */
typedef struct {
    enum { WHOLE, CUT, SPLIT } action;
    int loop;
    int64_t count;
} DivisionPoint;

/* May finish the region when it finds it WHOLE. */
typedef DivisionPoint DivisionRule(Region *region, const void *context);

static Division divide(RegionPool *pool, RegionList *list, int64_t limit, DivisionRule *rule,
                       const void *context) {
    RegionList open = *list;
    *list = (RegionList){0};
    while (open.top && open.count + list->count <= limit) {
        Region *region = region_pop(&open);
        DivisionPoint point = rule(region, context);
        if (point.action == WHOLE) {
            region_push(list, region);
            continue;
        }
        if (point.loop < region->route.lookups) {
            region_push(&open, region);
            region_release_all(pool, &open);
            return CUTS_A_LOOKUP;
        }
        Region *made = point.action == CUT ? region_cut(pool, region, point.loop, point.count)
                                           : region_split(pool, region, point.loop, point.count);
        if (!made)
            return OUT_OF_MEMORY;
        region_push(&open, made);
        if (point.action == CUT)
            region_push(&open, region);
    }
    if (!open.top)
        return DIVIDED;
    region_release_all(pool, &open);
    return TOO_MANY_PIECES;
}

/* For a form that starts inside [low, high): cuts the loop with the largest stride where the form
 * first leaves. If even one index of that loop leaves, it is cut off, for the next loop to handle.
 */
static DivisionPoint first_exit(const Region *region, const Form *form, int64_t low, int64_t high) {
    if (region->loops == 0)
        return (DivisionPoint){WHOLE, 0, 0};
    int widest = 0;
    for (int i = 1; i < region->loops; i++)
        if (abs64(form->stride[i]) > abs64(form->stride[widest]))
            widest = i;

    int64_t below = form->base - low, above = high - 1 - form->base; /* the room left */
    for (int i = 0; i < region->loops; i++) {
        if (i == widest)
            continue;
        int64_t reach, *room = form->stride[i] < 0 ? &below : &above;
        if (!checked_mul(abs64(form->stride[i]), region_loop(region, i)->count - 1, &reach) ||
            reach > *room)
            return (DivisionPoint){CUT, widest, 1};
        *room -= reach;
    }
    int64_t stride = form->stride[widest];
    int64_t inside = stride ? (stride < 0 ? below : above) / abs64(stride) + 1 : INT64_MAX;
    return (DivisionPoint){inside < region_loop(region, widest)->count ? CUT : WHOLE, widest,
                           inside};
}

typedef struct {
    int form;
    CellFinder *find_cell;
    const void *context;
} Cells;

static DivisionPoint divide_by_cells(Region *region, const void *context) {
    const Cells *cells = context;
    Form form;
    int index = region_source_form(region) + cells->form;
    form.base = region_base(region)[index];
    for (int i = 0; i < region->loops; i++)
        form.stride[i] = region_loop(region, i)->stride[index];
    int64_t low, high;
    cells->find_cell(cells->context, form.base, &low, &high);
    return first_exit(region, &form, low, high);
}

Division confine(RegionPool *pool, RegionList *list, int64_t limit, int form, CellFinder *find_cell,
                 const void *context) {
    return divide(pool, list, limit, divide_by_cells, &(Cells){form, find_cell, context});
}

typedef struct {
    int form; /* holds the dividend, and gets the remainder; the form before it gets the quotient */
    int64_t divisor;
} Modulus;

/* A loop that outlasts the period of its remainder is split at that period. It is cut first, so
 * that it starts where the remainder wraps and lasts whole periods. */
static DivisionPoint split_at_period(const Region *region, const Form *remainder, int64_t divisor) {
    for (int i = 0; i < region->loops; i++) {
        int64_t count = region_loop(region, i)->count, step = abs64(remainder->stride[i]);
        int64_t period = divisor / gcd64(divisor, step);
        if (step == 0 || count <= period)
            continue;
        int64_t room = remainder->stride[i] < 0 ? remainder->base : divisor - 1 - remainder->base;
        if (divisor % step == 0 && room / step + 1 < period)
            return (DivisionPoint){CUT, i, room / step + 1};
        if (count % period)
            return (DivisionPoint){CUT, i, count - count % period};
        return (DivisionPoint){SPLIT, i, period};
    }
    return (DivisionPoint){WHOLE, 0, 0};
}

static DivisionPoint divide_by_modulus(Region *region, const void *context) {
    const Modulus *modulus = context;
    int form = region_source_form(region) + modulus->form;
    int64_t divisor = modulus->divisor;

    /* If the remainder is affine, the first step of each loop gives its stride. */
    Form remainder;
    remainder.base = region_base(region)[form] % divisor;
    for (int i = 0; i < region->loops; i++)
        remainder.stride[i] =
            floor_mod(remainder.base + region_loop(region, i)->stride[form], divisor) -
            remainder.base;
    DivisionPoint exit = first_exit(region, &remainder, 0, divisor);
    if (exit.action == WHOLE) {
        for (int i = -1; i < region->loops; i++) {
            int64_t *stride = region_loop(region, i)->stride;
            int64_t rest = i < 0 ? remainder.base : remainder.stride[i];
            stride[form - 1] = (stride[form] - rest) / divisor;
            stride[form] = rest;
        }
        return exit;
    }

    /* It wraps, and does so least often with the strides nearest to zero. */
    for (int i = 0; i < region->loops; i++)
        if (abs64(remainder.stride[i]) > divisor / 2)
            remainder.stride[i] += remainder.stride[i] < 0 ? divisor : -divisor;
    DivisionPoint point = split_at_period(region, &remainder, divisor);
    return point.action == WHOLE ? first_exit(region, &remainder, 0, divisor) : point;
}

Division unravel(RegionPool *pool, RegionList *list, int64_t limit, const int64_t *extents,
                 int rank) {
    Division division = DIVIDED;
    for (int axis = rank - 1; axis > 0 && division == DIVIDED; axis--)
        division = divide(pool, list, limit, divide_by_modulus, &(Modulus){axis, extents[axis]});
    return division;
}
