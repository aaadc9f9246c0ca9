#include "cpu/plan/nest.h"

#include <string.h>

#include "base/dtype.h"

/* ---- Loops ---- */

Dim dim_scaled(const Dim *dim, int64_t count, int64_t factor) {
    Dim scaled = {.count = count};
    for (int i = 0; i < OPERANDS; i++)
        scaled.stride[i] = factor * dim->stride[i];
    return scaled;
}

void dim_reverse(Dim *dim, int64_t offset[OPERANDS]) {
    for (int i = 0; i < OPERANDS; i++)
        offset[i] += (dim->count - 1) * dim->stride[i];
    *dim = dim_scaled(dim, dim->count, -1);
}

bool dim_stays_near(const Dim *dim) {
    enum { LINE = 64, ROOM = 16 << 10 }; /* a stride that is a power of two leaves sets unused */
    int64_t stride = abs64(dim->stride[SRC]);
    return dim->count <=
           ROOM / max64(max64(min64(stride, LINE), min64(stride & -stride, ROOM / 4)), 1);
}

bool dim_moves_in_tables(const Dim *dim) {
    int64_t any = 0;
    for (int i = FIRST_TABLE; i < OPERANDS; i++)
        any |= dim->stride[i];
    return any != 0;
}

/* Whether `outer` carries on where `inner` stops, in every operand. */
static bool continues(const Dim *outer, const Dim *inner) {
    for (int i = 0; i < OPERANDS; i++)
        if (!is_product(outer->stride[i], inner->count, inner->stride[i]))
            return false;
    return true;
}

void dims_promote(Dim *dims, int from, int to) {
    for (; from > to; from--) {
        Dim inner = dims[from - 1];
        dims[from - 1] = dims[from];
        dims[from] = inner;
    }
}

static uint64_t distance(const Dim *dim, End end) {
    return (uint64_t)abs64(dim->stride[end]) - 1;
}

void dims_order(uint8_t *order, const Dim *dims, int rank, End end) {
    for (int i = 0; i < rank; i++) {
        int at = i;
        for (; at && distance(&dims[order[at - 1]], end) > distance(&dims[i], end); at--)
            order[at] = order[at - 1];
        order[at] = (uint8_t)i;
    }
}

int nearest_in_source(const Dim *dims, int rank, uint64_t taken) {
    int nearest = -1;
    for (int i = 0; i < rank; i++)
        if (!(taken >> i & 1) &&
            (nearest < 0 || distance(&dims[i], SRC) < distance(&dims[nearest], SRC)))
            nearest = i;
    return nearest;
}

void dims_offsets(ptrdiff_t *offsets, int64_t count, const Dim *dims, int rank, End end) {
    int64_t done = 1;
    offsets[0] = 0;
    for (int i = 0; i < rank; i++) {
        int64_t stop = i + 1 < rank ? min64(done * dims[i].count, count) : count;
        ptrdiff_t stride = dims[i].stride[end];
        for (int64_t at = done; at < stop; at++)
            offsets[at] = done == 1 ? at * stride : offsets[at - done] + stride;
        done = stop;
    }
}

/* ---- Nests ---- */

static void keep_one_loop(LoopNest *nest) {
    if (!nest->rank)
        nest->dims[nest->rank++] = (Dim){1, {nest->size, nest_element_size(nest, SRC)}};
}

void nest_normalize(LoopNest *nest) {
    Dim *dims = nest->dims;
    int sorted = 0;
    for (int i = 0; i < nest->rank; i++) {
        if (dims[i].count == 1)
            continue;
        if (i == sorted && dims[i].stride[DST] >= (i ? dims[i - 1].stride[DST] : 0)) {
            sorted++;
            continue;
        }
        Dim dim = dims[i];
        if (dim.stride[DST] < 0)
            dim_reverse(&dim, nest->offset);
        int at = sorted++;
        for (; at && dims[at - 1].stride[DST] > dim.stride[DST]; at--)
            dims[at] = dims[at - 1];
        dims[at] = dim;
    }
    nest->rank = sorted ? 1 : 0;
    for (int i = 1; i < sorted; i++) {
        if (continues(&dims[i], &dims[nest->rank - 1]))
            dims[nest->rank - 1].count *= dims[i].count;
        else
            dims[nest->rank++] = dims[i];
    }
    keep_one_loop(nest);
}

/* Makes each element a loop over its words. */
static void unfold(LoopNest *nest, int64_t word) {
    nest->dims[nest->rank++] = (Dim){nest->size / word, {word, word}};
    nest->size = word;
}

void nest_fold(LoopNest *nest, int64_t longest) {
    bool grows = continues(nest->dims, &(Dim){nest->size, {1, 1}});
    int64_t run = nest->size * (grows ? nest->dims->count : 1);
    if (run > longest) {
        unfold(nest, 1);
        nest_normalize(nest);
    } else if (grows) {
        nest->size = run;
        for (int i = 1; i < nest->rank; i++)
            nest->dims[i - 1] = nest->dims[i];
        nest->rank--;
        keep_one_loop(nest);
    }
}

static bool keeps_bits(const Node *step) {
    rst_dtype from = step->operands[0]->dtype, to = step->dtype;
    return step->step == STEP_CAST && dtype_is_integer(from) && dtype_is_integer(to) &&
           dtype_size(from) == dtype_size(to);
}

/* A change of byte order is one more flip, unless gaps would leave only single bytes to move. */
static void absorb_step(LoopNest *nest) {
    const Node *step = nest->steps->node;
    if (step->step == STEP_SWAP_BYTES && !nest->region->route.lookups &&
        (nest->dims->stride[DST] == nest->size || nest->dims->count == 1)) {
        int64_t word = dtype_word_size(step->dtype);
        unfold(nest, word);
        unfold(nest, 1);
        nest->dims[nest->rank - 1].stride[SRC] = -1;
        nest->offset[SRC] += word - 1;
        nest->steps = NULL;
    } else if (keeps_bits(step)) {
        nest->steps = NULL;
    }
}

static void read_strides(int64_t *strides, const Region *region, int loop) {
    const int64_t *forms = region_loop(region, loop)->stride;
    strides[DST] = forms[FORM_DST];
    strides[SRC] = forms[region_source_form(region)];
    for (int t = 0; t < region->route.tables; t++)
        strides[FIRST_TABLE + t] = forms[FORM_TABLES + t];
}

bool nest_init(LoopNest *nest, const Region *region, bool absorbs, Arena *arena) {
    const Route *route = &region->route;
    *nest = (LoopNest){.region = region, .steps = route->steps, .size = route->size};
    int spare = route->steps ? 2 : 1; /* for the loops that unfold an element */
    if (!(nest->dims = ARENA_NEW(arena, Dim, max64(region->loops, 1) + spare)))
        return false;
    read_strides(nest->offset, region, -1);
    for (int i = region->loops; i-- > route->lookups; nest->rank++) {
        nest->dims[nest->rank].count = region_loop(region, i)->count;
        read_strides(nest->dims[nest->rank].stride, region, i);
    }
    nest_normalize(nest);
    if (absorbs && route->step_count == 1) {
        absorb_step(nest);
        nest_normalize(nest);
    }
    return true;
}

bool nest_crop(LoopNest *part, const LoopNest *nest, const int64_t *extents, int rank,
               Arena *arena) {
    int own = nest->rank - rank, kept = nest->rank;
    bool drops = !nest->steps;
    for (int i = 1; drops && i < rank; i++)
        kept -= extents[i] == 1;
    *part = *nest;
    if (!(part->dims = arena_copy(arena, nest->dims, kept, sizeof(Dim))))
        return false;
    part->rank = 0;
    for (int i = 0; i < nest->rank; i++) {
        if (drops && i > own && extents[i - own] == 1)
            continue;
        part->dims[part->rank] = nest->dims[i];
        part->dims[part->rank++].count = i < own ? nest->dims[i].count : extents[i - own];
    }
    return true;
}

int64_t nest_destination_run(const LoopNest *nest) {
    int64_t bytes = nest->size;
    for (int i = 0; i < nest->rank && nest->dims[i].stride[DST] == bytes; i++)
        bytes *= nest->dims[i].count;
    return bytes;
}

bool nests_have_same_strides(const LoopNest *a, const LoopNest *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof(Dim)) == 0;
}
