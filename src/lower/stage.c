/* Staging: a node that would shatter the regions is computed into scratch, in a pass of its own. */
#include "base/arith.h"
#include "base/bits.h"
#include "base/numbers/dtype.h"
#include "lower/branches.h"

enum { SLOT_ALIGNMENT = 64, QUEUES = 64 };

static int queue_for(int64_t bytes) {
    return QUEUES - 1 - leading_zeros((uint64_t)bytes | 1);
}

/* A slot whose stages all run after pass `last_reader`, or -1. Larger ones come before smaller
 * ones, which would have to grow. */
static int reuse_slot(Lowering *lowering, int64_t bytes, int last_reader) {
    for (int i = 0, own = queue_for(bytes); i < QUEUES; i++) {
        SlotQueue *queue = &lowering->queues[own + i < QUEUES ? own + i : QUEUES - 1 - i];
        int slot = queue->first;
        if (queue->count && lowering->slots[slot].stage < last_reader) {
            queue->count--;
            queue->first = lowering->slots[slot].next;
            return slot;
        }
    }
    return -1;
}

/* Finds scratch for a new stage, which pass `last_reader` is the last to need. Returns -1 when out
 * of memory. */
static int take_slot(Lowering *lowering, int64_t bytes, int last_reader) {
    Arena *arena = lowering->pool.arena;
    if (!lowering->queues && !(lowering->queues = ARENA_NEW(arena, SlotQueue, QUEUES)))
        return -1;
    int slot = reuse_slot(lowering, bytes, last_reader);
    if (slot >= 0) {
        bytes = max64(bytes, lowering->slots[slot].bytes);
    } else {
        slot = lowering->slot_count++;
        if (!(lowering->slots = arena_grow(arena, lowering->slots, slot, sizeof(Slot))))
            return -1;
    }
    lowering->slots[slot] = (Slot){bytes, .stage = lowering->stage_count};
    SlotQueue *queue = &lowering->queues[queue_for(bytes)];
    *(queue->count++ ? &lowering->slots[queue->last].next : &queue->first) = slot;
    return queue->last = slot;
}

/* What a loop of a region runs over. */
static Span loop_span(const Region *region, int loop, const InputReader *reader) {
    if (!reader || loop >= region->route.lookups)
        return (Span){0, region_loop(region, loop)->count - 1};
    const Visit *take = region->route.takes;
    for (int i = region->route.lookups - 1; i > loop; i--)
        take = take->next;
    Span used = {0, 0}, span = {INT64_MAX, 0};
    if (take->form)
        region_range(region, take->form, &used.low, &used.high);
    const int64_t *table = take_indices(take->node, reader->indices);
    for (int64_t i = used.low; i <= used.high; i++)
        span = (Span){min64(span.low, table[i]), max64(span.high, table[i])};
    return span;
}

Span form_span(const Region *region, int form, const InputReader *reader) {
    Span values = {region_base(region)[form], region_base(region)[form]};
    for (int loop = 0; loop < region->loops; loop++) {
        int64_t step = region_loop(region, loop)->stride[form];
        Span span = step ? loop_span(region, loop, reader) : (Span){0, 0};
        values.low += step * (step < 0 ? span.high : span.low);
        values.high += step * (step < 0 ? span.low : span.high);
    }
    return values;
}

/* The least range that holds one coordinate of all the branches that wait for a node. */
static void find_range(const Lowering *lowering, const Node *node, int coordinate, int64_t *first,
                       int64_t *stop) {
    *first = INT64_MAX;
    *stop = 0;
    for (const Region *region = lowering->waiting[node->id].top; region; region = region->next) {
        int current = region_source_form(region);
        for (int i = branches_wanting(region, node); i--;) {
            int form = current - i * (region->forms - current) + coordinate;
            Span span = form_span(region, form, lowering->job->reader);
            *first = min64(*first, span.low);
            *stop = max64(*stop, span.high + 1);
        }
    }
}

static Region *filler_new(Lowering *lowering, const Node *node, int rank) {
    Route route = {.pass = lowering->stage_count, .dst = SCRATCH, .size = dtype_size(node->dtype)};
    return region_new(&lowering->pool, route, rank, FORM_TABLES + rank);
}

/* Makes the regions that wait for `read` read the stage, and lets `filler` wait for its node. */
static bool add_stage(Lowering *lowering, Stage stage, Region *filler, const Node *read,
                      const int64_t *origin, const int64_t *strides) {
    int last_reader = lowering->stage_count;
    for (const Region *region = lowering->waiting[read->id].top; region; region = region->next)
        last_reader = (int)min64(last_reader, region->route.pass);
    stage.bytes = region_elements(filler) * filler->route.size;
    stage.slot = take_slot(lowering, stage.bytes, last_reader);
    if (stage.slot < 0 || !rule_read(lowering, read, (Placement){SCRATCH, origin, strides}))
        return false;
    lowering->stages =
        arena_grow(lowering->pool.arena, lowering->stages, lowering->stage_count, sizeof(Stage));
    if (!lowering->stages)
        return false;
    lowering->stages[lowering->stage_count++] = stage;
    region_simplify(filler);
    region_push(&lowering->waiting[stage.node->id], filler);
    return true;
}

bool stage_node(Lowering *lowering, const Node *node, Division cause) {
    static const char *const reasons[] = {
        [TOO_MANY_PIECES] = "reading it in place would take too many regions",
        [CUTS_A_LOOKUP] = "the indices of a take could cross its seams, or pick its constants",
        [TOO_MANY_STEPS] = "one pass holds no more steps, takes, sources or tables of constants",
        [REPEATS_WORK] = "each of its elements is used several times",
    };
    /* The filler covers the box that the waiting regions read, and packs it in C order. */
    int rank = count_ones(lowering->ends[node->id]);
    Region *filler = filler_new(lowering, node, rank);
    if (!filler)
        return false;
    int64_t *origin = region_base(filler) + FORM_TABLES, strides[RST_MAX_RANK],
            bytes = filler->route.size;
    for (int i = rank; i--;) {
        Loop *loop = region_loop(filler, i);
        find_range(lowering, node, i, &origin[i], &loop->count);
        loop->count -= origin[i];
        loop->stride[FORM_TABLES + i] = 1;
        loop->stride[FORM_DST] = strides[i] = bytes;
        bytes *= loop->count;
    }
    return add_stage(lowering, (Stage){.node = node, .reason = reasons[cause]}, filler, node,
                     origin, strides);
}

/* Both nodes have one merged axis, or none if they have one element. */
bool stage_bytes(Lowering *lowering, const Node *node) {
    const Node *operand = node->operands[0];
    int64_t size = dtype_size(node->dtype), operand_size = dtype_size(operand->dtype), first = 0,
            stop = 1;
    if (node->elements > 1)
        find_range(lowering, node, 0, &first, &stop);
    first -= first % (operand_size / gcd64(size, operand_size)); /* where both start an element */

    Region *filler = filler_new(lowering, operand, operand->elements > 1);
    if (!filler)
        return false;
    if (filler->loops) {
        Loop *loop = region_loop(filler, 0);
        region_base(filler)[FORM_TABLES] = first * size / operand_size;
        loop->count = ceil_div((stop - first) * size, operand_size);
        loop->stride[FORM_DST] = operand_size;
        loop->stride[FORM_TABLES] = 1;
    }
    return add_stage(
        lowering,
        (Stage){.node = operand, .reason = "a view reads its bytes as elements of another size"},
        filler, node, &first, &size);
}

static int64_t stage_offset(const Lowering *lowering, int stage) {
    return lowering->slots[lowering->stages[stage].slot].offset;
}

/* Turns the numbers of stages into offsets in scratch, and into places in the schedule. */
static void locate(const Lowering *lowering, Region *region) {
    Route *route = &region->route;
    if (route->dst == SCRATCH)
        region_base(region)[FORM_DST] += stage_offset(lowering, route->pass);
    if (route->src == SCRATCH) {
        region_base(region)[region_source_form(region)] += stage_offset(lowering, route->producer);
        route->producer = lowering->stage_count - 1 - route->producer;
    }
}

bool stage_schedule(Lowering *lowering, Schedule *schedule) {
    Arena *arena = lowering->pool.arena;
    int count = lowering->stage_count;
    *schedule = (Schedule){.passes = ARENA_NEW(arena, Pass, count), .pass_count = count};
    if (!schedule->passes)
        return false;

    for (int i = 0; i < lowering->slot_count; i++) {
        Slot *slot = &lowering->slots[i];
        int64_t *total = &schedule->scratch_bytes;
        if (!checked_add(*total, floor_mod(-*total, SLOT_ALIGNMENT), &slot->offset) ||
            !checked_add(slot->offset, slot->bytes, total))
            return fail(arena->error, RST_ERROR_LIMIT,
                        "plan: the intermediate results overflow the limit of 2^63 - 1 bytes");
    }
    for (int i = 1; i < count; i++)
        schedule->passes[count - 1 - i] = (Pass){.staged = lowering->stages[i].node,
                                                 .reason = lowering->stages[i].reason,
                                                 .offset = stage_offset(lowering, i),
                                                 .bytes = lowering->stages[i].bytes};
    for (Region *region; (region = region_pop(&lowering->finished));) {
        if (region_is_forked(region) && !formula_init(region, &lowering->pool))
            return false;
        const Formula *formula = region->route.formula;
        for (int i = 0; formula && i < formula->count; i++)
            if (formula->terms[i].read)
                locate(lowering, formula->terms[i].read);
        locate(lowering, region);
        region_push(&schedule->passes[count - 1 - region->route.pass].regions, region);
    }
    return true;
}
