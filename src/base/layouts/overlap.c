#include "base/layouts/overlap.h"

#include <string.h>

#include "base/arith.h"
#include "base/numbers/dtype.h"

typedef struct FootprintTerm FootprintTerm;

enum { MAX_TERMS = 2 * (RST_MAX_RANK + 1), SEARCH_STEPS = 1 << 20 };

/* No machine holds a view this wide, and sums over narrower ones cannot overflow. */
#define WIDEST_SPAN (INT64_MAX / 4)

static void add_term(Footprint *sum, FootprintTerm term) {
    if (!term.step || !term.last)
        return;
    int at = 0;
    while (at < sum->count && sum->terms[at].step > term.step)
        at++;
    if (at < sum->count && sum->terms[at].step == term.step) {
        sum->terms[at].last += term.last;
        return;
    }
    memmove(sum->terms + at + 1, sum->terms + at, (size_t)(sum->count++ - at) * sizeof term);
    sum->terms[at] = term;
}

/* Folds each term into the next smaller one where that has no gap to leave. */
static void fold_terms(Footprint *sum) {
    int kept = sum->count - 1;
    for (int i = kept - 1; i >= 0; i--) {
        FootprintTerm *inner = &sum->terms[kept], outer = sum->terms[i];
        if (outer.step % inner->step == 0 && outer.step / inner->step <= inner->last + 1)
            inner->last += outer.step / inner->step * outer.last;
        else
            sum->terms[--kept] = outer;
    }
    if (kept > 0) {
        sum->count -= kept;
        memmove(sum->terms, sum->terms + kept, (size_t)sum->count * sizeof(FootprintTerm));
    }
}

static int64_t reach_of(const Footprint *sum) {
    int64_t reach = 0;
    for (int i = 0; i < sum->count; i++)
        reach += sum->terms[i].step * sum->terms[i].last;
    return reach;
}

/* Whether some number of steps of each term adds up to `target`: a depth-first search that tries
 * only those counts after which the smaller terms can still make up the rest. */
static bool can_reach(Footprint *sum, int64_t target) {
    fold_terms(sum);
    int64_t reach[MAX_TERMS + 1], divisor[MAX_TERMS + 1]; /* of the terms from i on */
    reach[sum->count] = divisor[sum->count] = 0;
    for (int i = sum->count; i--;) {
        reach[i] = reach[i + 1] + sum->terms[i].step * sum->terms[i].last;
        divisor[i] = gcd64(sum->terms[i].step, divisor[i + 1]);
    }

    int64_t rest[MAX_TERMS], count[MAX_TERMS];
    int depth = 0;
    for (int steps = 0; steps < SEARCH_STEPS; steps++) {
        if (target == 0)
            return true;
        if (depth < sum->count && target > 0 && target <= reach[depth] &&
            target % divisor[depth] == 0) {
            rest[depth] = target;
            count[depth] = min64(sum->terms[depth].last, target / sum->terms[depth].step) + 1;
            depth++;
        }
        for (;; depth--) {
            if (depth == 0)
                return false;
            int i = depth - 1;
            target = rest[i] - --count[i] * sum->terms[i].step;
            if (count[i] >= 0 && target <= reach[depth])
                break;
        }
    }
    return true;
}

void footprint_init(Footprint *footprint, const Layout *layout, const void *data) {
    footprint->low = (uintptr_t)data + (uintptr_t)layout->low;
    footprint->count = 0;
    add_term(footprint, (FootprintTerm){1, dtype_size(layout->dtype) - 1});
    for (int i = 0; i < layout->rank; i++)
        if (layout->shape[i] > 1)
            add_term(footprint, (FootprintTerm){abs64(layout->strides[i]), layout->shape[i] - 1});
    fold_terms(footprint);
}

bool footprints_overlap(const Footprint *a, const Footprint *b) {
    /* A shared byte is some steps up from the bottom of `a` and some down from the top of `b`. */
    int64_t reach = reach_of(b);
    if (reach > WIDEST_SPAN || reach_of(a) > WIDEST_SPAN)
        return true;
    uintptr_t top = b->low + (uintptr_t)reach;
    if (top < a->low || (uint64_t)(top - a->low) > (uint64_t)INT64_MAX)
        return false;
    Footprint sum = *a;
    for (int i = 0; i < b->count; i++)
        add_term(&sum, b->terms[i]);
    return can_reach(&sum, (int64_t)(top - a->low));
}

/* The last byte of the contiguous run at `low`, which is the term with a step of 1, if any. */
static int64_t run_last(const Footprint *footprint) {
    const FootprintTerm *end = footprint->terms + footprint->count;
    return footprint->count && end[-1].step == 1 ? end[-1].last : 0;
}

bool footprint_absorb(Footprint *hull, const Footprint *next) {
    int outer = hull->count - (run_last(hull) > 0);
    if (outer != next->count - (run_last(next) > 0) ||
        memcmp(hull->terms, next->terms, (size_t)outer * sizeof(FootprintTerm)) != 0 ||
        (uint64_t)(next->low - hull->low) > (uint64_t)WIDEST_SPAN)
        return false;
    int64_t growth = (int64_t)(next->low - hull->low) + run_last(next) - run_last(hull);
    add_term(hull, (FootprintTerm){1, max64(growth, 0)});
    return true;
}

/* The usual case: each axis steps past everything that the axes with smaller steps cover. */
static bool axes_nest(const Layout *layout) {
    for (int i = 0; i < layout->rank; i++) {
        if (layout->shape[i] < 2)
            continue;
        int64_t step = abs64(layout->strides[i]), covered = dtype_size(layout->dtype);
        for (int j = 0; j < layout->rank; j++)
            if (j != i && layout->shape[j] > 1 && abs64(layout->strides[j]) <= step)
                covered += abs64(layout->strides[j]) * (layout->shape[j] - 1);
        if (step < covered)
            return false;
    }
    return true;
}

bool layout_overlaps_itself(const Layout *layout) {
    if (layout->c_order || axes_nest(layout))
        return false;
    if (layout->high - layout->low > WIDEST_SPAN)
        return true;
    /* Two elements collide if their indices first differ on some axis i, by 1 or more, and the
     * differences on the later axes and within the element, of either sign, cancel that. */
    for (int i = 0; i < layout->rank; i++) {
        if (layout->shape[i] < 2)
            continue;
        Footprint sum = {0};
        int64_t step = abs64(layout->strides[i]), slack = dtype_size(layout->dtype) - 1;
        add_term(&sum, (FootprintTerm){step, layout->shape[i] - 2});
        add_term(&sum, (FootprintTerm){1, 2 * slack});
        for (int j = i + 1; j < layout->rank; j++) {
            if (layout->shape[j] < 2 || !layout->strides[j])
                continue;
            add_term(&sum, (FootprintTerm){abs64(layout->strides[j]), 2 * (layout->shape[j] - 1)});
            slack += abs64(layout->strides[j]) * (layout->shape[j] - 1);
        }
        if (can_reach(&sum, slack - step))
            return true;
    }
    return false;
}
