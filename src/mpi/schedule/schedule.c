/* At turn k, a rank sends to the rank k after it and receives from the rank k before it. Both ends
 * of a message derive it from the same regions and boxes, in the same order. */
#include "mpi/schedule/schedule.h"

#include <string.h>

#include "base/arith.h"

enum { LONGEST_MESSAGE = 1 << 30, FEWEST_SLOTS = 2 };

typedef struct {
    ExchangePlan *plan;
    const MpiJob *job;
    World world;
    int rank;
    const Cover *covers;
    int64_t longest; /* message */
    CopyCache copies;
    RegionPool pool; /* for one turn */
    Arena *kept;
} ExchangePlanner;

/* A region on its way from one rank to another. */
typedef struct {
    const Region *region;
    int from, to;
    int sent_steps;    /* that the sender applies; the receiver applies the rest */
    int64_t wire_size; /* of an element in the message */
} Transfer;

/* ---- Moves ---- */

/* A finished region with the loops of `region`, and `count` of its steps from number `first` on.
 * Its destination is the region's, and its source is not yet set. NULL when out of memory. */
static Region *part_of_work(RegionPool *pool, const Region *region, int first, int count,
                            int64_t size) {
    Region *part = region_like(pool, region, 1);
    if (!part)
        return NULL;
    const Visit *step = region->route.steps;
    part->route = (Route){.size = size, .tables = region->route.tables, .step_count = count};
    for (int i = 0; step; i++, step = step->next) {
        part->route.steps = i == first ? step : part->route.steps;
        for (int loop = -1; step->form && (i < first || i >= first + count) && loop < part->loops;
             loop++)
            region_loop(part, loop)->stride[step->form] = 0;
    }
    return part;
}

/* Sets the source of `part` to where the coordinates of `region` lie in this rank's input. */
static void read_own_input(const ExchangePlanner *planner, Region *part, const Region *region) {
    const DistributedTensor *input = &planner->job->tensors[region->route.src];
    const int64_t *start = planner->job->boxes + input->place;
    int source = region_source_form(region);
    for (int axis = 0, form = source; axis < input->global->rank; axis++) {
        if (input->global->shape[axis] == 1)
            continue;
        for (int i = -1; i < region->loops; i++)
            region_loop(part, i)->stride[source] +=
                (region_loop(region, i)->stride[form] - (i < 0 ? start[axis] : 0)) *
                input->local.strides[axis];
        form++;
    }
}

static int destination_of(const ExchangePlanner *planner, const Region *region) {
    return region->route.dst == SCRATCH ? IN_INPUT_BOXES
                                        : planner->job->input_count + region->route.dst;
}

/* The bases go into the move, so that the program serves any offsets. Consumes the region. */
static bool add_move(ExchangePlanner *planner, MoveList *moves, Region *part, int from, int to) {
    int64_t *base = region_base(part), source = region_source_form(part);
    Move move = {.from = {from, base[source]}, .to = {to, base[FORM_DST]}};
    base[source] = base[FORM_DST] = 0;
    region_simplify(part);
    if (!(move.program = copies_find(&planner->copies, part)) ||
        !(moves->items = arena_grow(planner->kept, moves->items, moves->count, sizeof move)))
        return false;
    moves->items[moves->count++] = move;
    region_release(&planner->pool, part);
    return true;
}

static bool add_local(ExchangePlanner *planner, const Region *region) {
    Region *part =
        part_of_work(&planner->pool, region, 0, region->route.step_count, region->route.size);
    if (!part)
        return false;
    read_own_input(planner, part, region);
    return add_move(planner, &planner->plan->local, part, region->route.src,
                    destination_of(planner, region));
}

/* ---- Messages ---- */

/* The last message if it goes to `peer` and has room for `bytes`, or else a new one; or NULL. */
static Message *message_for(ExchangePlanner *planner, MessageQueue *queue, int peer,
                            int64_t bytes) {
    Message *last = queue->count ? &queue->messages[queue->count - 1] : NULL;
    if (last && last->peer == peer && last->bytes + bytes <= planner->longest)
        return last;
    if (!(queue->messages =
              arena_grow(planner->kept, queue->messages, queue->count, sizeof(Message))))
        return NULL;
    queue->messages[queue->count] = (Message){.peer = peer, .first_move = queue->moves.count};
    return &queue->messages[queue->count++];
}

/* What the other loops repeat is sent once. */
static bool moves_source(const Region *region, int loop) {
    int64_t moves = 0;
    for (int form = region_source_form(region); form < region->forms; form++)
        moves |= region_loop(region, loop)->stride[form];
    return moves != 0;
}

static bool is_plain_run(const Region *part) {
    for (int i = 0; i < part->loops; i++) {
        const Loop *loop = region_loop(part, i);
        if (loop->count > 1 && loop->stride[FORM_DST] != loop->stride[region_source_form(part)])
            return false;
    }
    return !part->route.step_count;
}

/* A region that fits a message. It travels in the output's order, so the sender transposes. */
static bool add_chunk(ExchangePlanner *planner, const Transfer *transfer, const Region *chunk) {
    bool sends = transfer->from == planner->rank;
    int steps = transfer->sent_steps, wire = sends ? FORM_DST : region_source_form(chunk);
    Region *part = sends ? part_of_work(&planner->pool, chunk, 0, steps, transfer->wire_size)
                         : part_of_work(&planner->pool, chunk, steps,
                                        chunk->route.step_count - steps, chunk->route.size);
    if (!part)
        return false;
    if (sends)
        read_own_input(planner, part, chunk);
    int64_t bytes = transfer->wire_size;
    for (int i = part->loops; i--;) {
        Loop *loop = region_loop(part, i);
        bool is_repeat = !moves_source(chunk, i);
        loop->stride[wire] = is_repeat ? 0 : bytes;
        bytes *= is_repeat ? 1 : loop->count;
        loop->count = is_repeat && sends ? 1 : loop->count;
    }
    MessageQueue *queue = &planner->plan->queues[sends ? SENDS : RECEIVES];
    Message *message = message_for(planner, queue, sends ? transfer->to : transfer->from, bytes);
    if (!message)
        return false;
    region_base(part)[wire] = message->bytes;
    message->is_direct = !message->move_count++ && is_plain_run(part);
    message->bytes += (int)bytes;
    queue->bytes += bytes;
    return add_move(planner, &queue->moves, part, sends ? chunk->route.src : IN_MESSAGE,
                    sends ? IN_MESSAGE : destination_of(planner, chunk));
}

/* Halves the longest loop until a chunk fits, which keeps runs long at both ends of a transpose. */
static bool choose_chunk(const ExchangePlanner *planner, const Transfer *transfer, int64_t *chunk) {
    const Region *region = transfer->region;
    for (int i = 0; i < region->loops; i++)
        chunk[i] = region_loop(region, i)->count;
    for (;;) {
        int64_t bytes = transfer->wire_size;
        int longest = -1;
        for (int i = 0; i < region->loops; i++) {
            if (!moves_source(region, i) || chunk[i] == 1)
                continue;
            bytes = checked_mul(bytes, chunk[i], &bytes) ? bytes : INT64_MAX;
            longest = longest < 0 || chunk[i] > chunk[longest] ? i : longest;
        }
        if (bytes <= planner->longest)
            return true;
        if (longest < 0)
            return fail(planner->kept->error, RST_ERROR_VALUE,
                        "mpi: buffer_bytes is %" PRId64
                        ", but a message takes at most a quarter of it, or 1 GiB, and an element "
                        "has %" PRId64 " bytes",
                        planner->job->buffer_bytes, bytes);
        chunk[longest] = ceil_div(chunk[longest], 2);
    }
}

/* Whether a step gives different results for an element that the region repeats. */
static bool tells_repeats_apart(const Region *region, const Visit *step) {
    for (int i = 0; step->form && i < region->loops; i++)
        if (region_loop(region, i)->stride[step->form] && !moves_source(region, i))
            return true;
    return false;
}

/* Elements travel in the narrowest type that they pass through. */
static Transfer transfer_new(const Region *region, int from, int to) {
    Transfer transfer = {region, from, to, 0, route_source_size(&region->route)};
    const Visit *step = region->route.steps;
    for (int done = 1; step && !tells_repeats_apart(region, step); done++, step = step->next) {
        if (dtype_size(step->node->dtype) <= transfer.wire_size) {
            transfer.sent_steps = done;
            transfer.wire_size = dtype_size(step->node->dtype);
        }
    }
    return transfer;
}

static bool add_transfer(ExchangePlanner *planner, const Region *region, int from, int to) {
    Transfer transfer = transfer_new(region, from, to);
    int64_t extent[RST_MAX_RANK], start[RST_MAX_RANK] = {0};
    Region *chunk =
        choose_chunk(planner, &transfer, extent) ? region_clone(&planner->pool, region) : NULL;
    for (int loop = 0; chunk && loop >= 0;) {
        memcpy(region_base(chunk), region_base(region), (size_t)region->forms * sizeof(int64_t));
        for (int i = 0; i < region->loops; i++) {
            const Loop *whole = region_loop(region, i);
            region_loop(chunk, i)->count = min64(extent[i], whole->count - start[i]);
            for (int form = 0; form < region->forms; form++)
                region_base(chunk)[form] += start[i] * whole->stride[form];
        }
        if (!add_chunk(planner, &transfer, chunk))
            return false;
        for (loop = region->loops - 1;
             loop >= 0 && (start[loop] += extent[loop]) >= region_loop(region, loop)->count; loop--)
            start[loop] = 0;
    }
    if (chunk)
        region_release(&planner->pool, chunk);
    return chunk != NULL;
}

/* ---- Pairs of ranks ---- */

/* Adds the parts of a region of the rank `to` that the rank `from` answers for. */
static bool add_region(ExchangePlanner *planner, const Region *region, int from, int to) {
    const Node *input = planner->job->tensors[region->route.src].global;
    const Cover *cover = &planner->covers[region->route.src];
    const Holding *holding = cover->holdings[from];
    if (!holding || holding_sender(holding, to) != from)
        return true;
    for (int64_t p = holding->first_part; p < holding->first_part + holding->part_count; p++) {
        RegionList parts;
        if (!reads_clip(&parts, region, input, cover->parts + p * 2 * input->rank, &planner->pool))
            return false;
        for (const Region *part = parts.top; part; part = part->next)
            if (!(from == to ? add_local(planner, part) : add_transfer(planner, part, from, to)))
                return false;
        region_release_all(&planner->pool, &parts);
    }
    return true;
}

static bool add_pair(ExchangePlanner *planner, int from, int to) {
    int64_t seed[1024];
    Arena arena = arena_new(&planner->kept->allocator, planner->kept->error);
    arena_seed(&arena, seed, sizeof seed);
    planner->pool = (RegionPool){.arena = &arena};
    RankReads reads = planner->plan->reads;
    bool done =
        to == planner->rank || reads_find(&reads, planner->job, planner->world, to, false, &arena);
    for (const Region *region = reads.regions.top; done && region; region = region->next)
        done = add_region(planner, region, from, to);
    planner->pool = (RegionPool){0};
    arena_free(&arena);
    return done;
}

/* Each direction has half of the buffer. Direct messages need none. */
static void choose_slots(MessageQueue *queue, int64_t bytes) {
    for (const Message *m = queue->messages; m && m < queue->messages + queue->count; m++)
        queue->slot_bytes = max64(queue->slot_bytes, m->is_direct ? 0 : m->bytes);
    queue->slot_count =
        min64(min64(bytes / max64(queue->slot_bytes, 1), MAX_IN_FLIGHT), queue->count);
}

bool schedule_init(ExchangePlan *plan, const MpiJob *job, World world, int rank, Arena *kept,
                   Arena *arena) {
    Cover *covers = ARENA_NEW(arena, Cover, job->tensor_count);
    for (int i = 0; covers && i < job->tensor_count; i++)
        if (!cover_init(&covers[i], job, i, world, arena))
            return false;
    ExchangePlanner planner = {.plan = plan,
                               .job = job,
                               .world = world,
                               .rank = rank,
                               .covers = covers,
                               .longest =
                                   min64(job->buffer_bytes / 2 / FEWEST_SLOTS, LONGEST_MESSAGE),
                               .kept = kept};
    if (!covers || !copies_init(&planner.copies, &job->global, kept) ||
        !reads_find(&plan->reads, job, world, rank, true, kept) || !add_pair(&planner, rank, rank))
        return false;
    for (int64_t turn = 1; turn < world.ranks; turn++)
        if (!add_pair(&planner, rank, (int)((rank + turn) % world.ranks)) ||
            !add_pair(&planner, (int)floor_mod(rank - turn, world.ranks), rank))
            return false;
    for (int i = SENDS; i <= RECEIVES; i++)
        choose_slots(&plan->queues[i], job->buffer_bytes / 2);
    return true;
}

bool schedule_allocate(ExchangePlan *plan, Arena *kept) {
    for (MessageQueue *queue = plan->queues; queue <= plan->queues + RECEIVES; queue++)
        if (queue->slot_bytes &&
            !(queue->slots = arena_buffer(kept, queue->slot_count * queue->slot_bytes)))
            return false;
    const InputBoxes *boxes = &plan->reads.boxes;
    const Program *rest = plan->reads.rest;
    rest->backend->count_memory(rest, &plan->scratch.size);
    rst_tensor *tensors = ARENA_NEW(kept, rst_tensor, boxes->count);
    if (!(plan->boxes = tensors) ||
        (boxes->bytes && !(plan->box_memory = arena_buffer(kept, boxes->bytes))) ||
        (plan->scratch.size && !(plan->scratch.buffer = arena_buffer(kept, plan->scratch.size))))
        return false;
    for (int i = 0; i < boxes->count; i++)
        tensors[i].data = plan->box_memory + boxes->items[i].offset;
    return true;
}
