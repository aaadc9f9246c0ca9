#include "cpu/plan/loops/nest.h"

#include <string.h>

#include "base/numbers/dtype.h"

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

static bool read_loops(LoopNest *nest, const Region *region, Arena *arena) {
    const Route *route = &region->route;
    *nest = (LoopNest){.region = region, .steps = route->steps, .size = route->size};
    nest->source_size = route->steps ? (uint8_t)route_source_size(route) : 0;
    int spare = route->steps ? 2 : 1; /* for the loops that unfold an element */
    if (!(nest->dims = ARENA_NEW(arena, Dim, max64(region->loops, 1) + spare)))
        return false;
    read_strides(nest->offset, region, -1);
    for (int i = region->loops; i-- > route->lookups; nest->rank++) {
        nest->dims[nest->rank].count = region_loop(region, i)->count;
        read_strides(nest->dims[nest->rank].stride, region, i);
    }
    nest_normalize(nest);
    return true;
}

/* The bytes that a nest reads. They count for more if it cannot read them in its own order. */
static double weight_of(const LoopNest *nest) {
    double bytes = (double)nest_bytes_read(nest);
    return nest->dims->stride[SRC] && nearest_in_source(nest->dims, nest->rank, 0) ? 8 * bytes
                                                                                   : bytes;
}

static bool follow_sources(LoopNest *nest, const Region *region, Arena *arena) {
    const Formula *formula = region->route.formula;
    LoopNest reads[MAX_FORMULA_READS], *leader = reads;
    int count = 0;
    for (const Term *term = formula->terms; term < formula->terms + formula->count; term++) {
        if (term->read && !read_loops(&reads[count++], term->read, arena))
            return false;
        if (term->read && weight_of(&reads[count - 1]) > weight_of(leader))
            leader = &reads[count - 1];
    }
    for (int i = 0; i < count; i++)
        if (!nest_refine(leader, &reads[i], arena))
            return false;
    *nest = *leader;
    nest->region = region;
    nest->steps = region->route.steps;
    nest->source_size = (uint8_t)leader->size;
    nest->size = region->route.size;
    if (nest->dims->count == 1)
        nest->dims->stride[DST] = nest->size;
    return true;
}

bool nest_init(LoopNest *nest, const Region *region, bool absorbs, Arena *arena) {
    const Route *route = &region->route;
    if (!(route->formula ? follow_sources : read_loops)(nest, region, arena))
        return false;
    if (absorbs && route->step_count == 1 && !route->formula) {
        absorb_step(nest);
        nest_normalize(nest);
    }
    return true;
}

bool nest_refine(LoopNest *nest, const LoopNest *other, Arena *arena) {
    Dim *dims = ARENA_NEW(arena, Dim, nest->rank + other->rank);
    if (!dims)
        return false;
    int rank = 0;
    const Dim *ours = nest->dims, *its = other->dims;
    for (int64_t done = 1, its_done = 1; ours < nest->dims + nest->rank; rank++) {
        int64_t count = min64(ours->count / done, its->count / its_done);
        dims[rank] = dim_scaled(ours, count, done);
        done = done * count == ours->count ? 1 : done * count;
        its_done = its_done * count == its->count ? 1 : its_done * count;
        ours += done == 1;
        its += its_done == 1;
    }
    nest->dims = dims;
    nest->rank = rank;
    return true;
}

bool nest_crop(LoopNest *part, const LoopNest *nest, const int64_t *extents, int rank, bool drops,
               Arena *arena) {
    int own = nest->rank - rank, kept = nest->rank;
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

void nest_drop_steps(LoopNest *nest) {
    nest->size = nest_element_size(nest, SRC);
    for (; nest->steps; nest->steps = nest->steps->next)
        for (int i = 0; nest->steps->form && i < nest->rank; i++)
            nest->dims[i].stride[visit_operand(nest->steps)] = 0;
}

int64_t nest_destination_run(const LoopNest *nest) {
    int64_t bytes = nest->size;
    for (int i = 0; i < nest->rank && nest->dims[i].stride[DST] == bytes; i++)
        bytes *= nest->dims[i].count;
    return bytes;
}

bool nest_simple_copy(LoopNest *copy, const LoopNest *nest, size_t operand, int src, Arena *arena) {
    Route route = {.dst = nest_buffer(nest, DST), .src = src};
    if (!nest_crop(copy, nest, NULL, 0, false, arena) ||
        !(copy->region = arena_copy(arena, &(Region){.route = route}, 1, sizeof(Region))))
        return false;
    copy->offset[SRC] = nest->offset[operand];
    for (Dim *dim = copy->dims; dim < copy->dims + copy->rank; dim++)
        *dim = (Dim){dim->count, {dim->stride[DST], dim->stride[operand]}};
    return true;
}

int64_t nest_bytes_read(const LoopNest *nest) {
    int64_t bytes = nest_element_size(nest, SRC);
    for (int i = 0; i < nest->rank; i++)
        bytes *= nest->dims[i].stride[SRC] ? nest->dims[i].count : 1;
    return bytes;
}

int nest_reads(const LoopNest *nest, int64_t *bytes) {
    const Formula *formula = nest->region->route.formula;
    int count = !formula;
    *bytes = formula ? 0 : nest_element_size(nest, SRC);
    for (const Visit *visit = nest->steps; !formula && visit; visit = visit->next) {
        count += visit->form != 0;
        *bytes += visit->form ? dtype_size(step_operand_type(visit->node)) : 0;
    }
    for (int i = 0; formula && i < formula->count; i++) {
        count += formula->terms[i].read != NULL;
        *bytes += formula->terms[i].read ? formula->terms[i].read->route.size : 0;
    }
    return count;
}

bool nests_have_same_strides(const LoopNest *a, const LoopNest *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof(Dim)) == 0;
}
