/* At turn k, a rank sends to the rank k after it and receives from the rank k before it. Both ends
 * of a message derive it from the same pieces and boxes, in the same order. */
#include "mpi/schedule.h"

#include <string.h>

#include "base/arith.h"

enum { LONGEST_MESSAGE = 1 << 30, FEWEST_SLOTS = 2 };

typedef struct {
    Schedule *schedule;
    const MpiJob *job;
    World world;
    int rank;
    const Cover *covers;
    int64_t longest;           /* message */
    const uint8_t **constants; /* by node: the schedule's own copy, if there is one yet */
    Arena *kept;
} Planner;

/* A box of a piece on its way from one rank to another. */
typedef struct {
    const Piece *piece;
    int from, to;
    const Hop *received; /* the first hop that is left to the receiver */
    rst_dtype on_wire;
    uint64_t varying; /* the axes along which the source moves; the others are sent once */
} Transfer;

/* ---- Moves ---- */

/* Where a box of a piece starts in this rank's source, and its strides there. */
static bool find_source(Planner *planner, const Piece *piece, const int64_t *box, Place *place,
                        int64_t *strides) {
    const Node *node = piece->node;
    const int64_t *start = NULL, *theirs;
    int64_t packed[RST_MAX_RANK], bytes = rst_dtype_size(node->dtype);
    if (node->kind == NODE_INPUT) {
        *place = (Place){node->input.index, 0, NULL};
        start = world_box(planner->world, planner->job, planner->rank, place->tensor);
        theirs = planner->job->tensors[place->tensor].local.strides;
    } else {
        for (int a = node->rank; a--; bytes *= node->shape[a])
            packed[a] = bytes;
        const uint8_t **constant = &planner->constants[node->id];
        if (!*constant && !(*constant = arena_copy(planner->kept, node->table.data, bytes, 1)))
            return false;
        *place = (Place){IN_CONSTANT, 0, *constant};
        theirs = packed;
    }
    memset(strides, 0, (size_t)piece->rank * sizeof *strides);
    for (int a = 0; a < node->rank; a++) {
        Coordinate c = piece->coordinates[a];
        place->offset += (coordinate_at(c, box) - (start ? start[a] : 0)) * theirs[a];
        if (c.step && box[piece->rank + c.axis] - box[c.axis] > 1)
            strides[c.axis] += c.step * theirs[a];
    }
    return true;
}

static const int64_t *find_destination(const Planner *planner, const Piece *piece,
                                       const int64_t *box, Place *place) {
    *place = (Place){planner->job->input_count + piece->output, 0, NULL};
    const int64_t *start = world_box(planner->world, planner->job, planner->rank, place->tensor);
    const int64_t *strides = planner->job->tensors[place->tensor].local.strides;
    for (int i = 0; i < piece->rank; i++)
        place->offset += (box[i] - start[i]) * strides[i];
    return strides;
}

static bool add_move(Planner *planner, MoveList *moves, const Shape *shape, Place from, Place to) {
    const rst_plan *plan = copies_find(&planner->schedule->copies, shape);
    if (!plan ||
        !(moves->items = arena_grow(planner->kept, moves->items, moves->count, sizeof(Move))))
        return false;
    moves->items[moves->count++] = (Move){plan, from, to};
    return true;
}

static bool add_local(Planner *planner, const Piece *piece, const int64_t *box) {
    int64_t extents[RST_MAX_RANK], strides[RST_MAX_RANK];
    for (int i = 0; i < piece->rank; i++)
        extents[i] = box[piece->rank + i] - box[i];
    Place from, to;
    Shape shape = {piece->rank,
                   piece->node->dtype,
                   piece->hops,
                   NULL,
                   extents,
                   strides,
                   find_destination(planner, piece, box, &to)};
    return find_source(planner, piece, box, &from, strides) &&
           add_move(planner, &planner->schedule->local, &shape, from, to);
}

/* ---- Messages ---- */

/* The last message if it goes to `peer` and has room for `bytes`, or else a new one; or NULL. */
static Message *message_for(Planner *planner, Queue *queue, int peer, int64_t bytes) {
    Message *last = queue->count ? &queue->messages[queue->count - 1] : NULL;
    if (last && last->peer == peer && last->bytes + bytes <= planner->longest)
        return last;
    if (!(queue->messages =
              arena_grow(planner->kept, queue->messages, queue->count, sizeof(Message))))
        return NULL;
    queue->messages[queue->count] = (Message){.peer = peer, .first_move = queue->moves.count};
    return &queue->messages[queue->count++];
}

static bool is_plain_run(const Shape *shape) {
    for (int i = 0; i < shape->rank; i++)
        if (shape->shape[i] > 1 && shape->from[i] != shape->to[i])
            return false;
    return shape->first_hop == shape->stop_hop;
}

/* A box that fits a message. It travels in the output's order, so the sender transposes. */
static bool add_chunk(Planner *planner, const Transfer *transfer, const int64_t *box) {
    const Piece *piece = transfer->piece;
    bool sends = transfer->from == planner->rank;
    int64_t extents[RST_MAX_RANK], wire[RST_MAX_RANK], source[RST_MAX_RANK],
        bytes = rst_dtype_size(transfer->on_wire);
    for (int i = piece->rank; i--;) {
        int64_t extent = box[piece->rank + i] - box[i];
        bool varies = transfer->varying >> i & 1;
        extents[i] = varies || !sends ? extent : 1;
        wire[i] = varies ? bytes : 0;
        bytes *= varies ? extent : 1;
    }
    Queue *queue = &planner->schedule->queues[sends ? SENDS : RECEIVES];
    Message *message = message_for(planner, queue, sends ? transfer->to : transfer->from, bytes);
    if (!message)
        return false;
    Place packed = {IN_MESSAGE, message->bytes, NULL}, own;
    if (sends && !find_source(planner, piece, box, &own, source))
        return false;
    Shape shape = sends ? (Shape){piece->rank, piece->node->dtype,
                                  piece->hops, transfer->received,
                                  extents,     source,
                                  wire}
                        : (Shape){piece->rank,
                                  transfer->on_wire,
                                  transfer->received,
                                  NULL,
                                  extents,
                                  wire,
                                  find_destination(planner, piece, box, &own)};
    message->is_direct = !message->move_count++ && is_plain_run(&shape);
    message->bytes += (int)bytes;
    queue->bytes += bytes;
    return add_move(planner, &queue->moves, &shape, sends ? own : packed, sends ? packed : own);
}

/* Halves the longest axis until a chunk fits, which keeps runs long at both ends of a transpose. */
static bool choose_chunk(const Planner *planner, const Transfer *transfer, const int64_t *box,
                         int64_t *chunk) {
    int rank = transfer->piece->rank;
    for (int i = 0; i < rank; i++)
        chunk[i] = box[rank + i] - box[i];
    for (;;) {
        int64_t bytes = rst_dtype_size(transfer->on_wire);
        int longest = -1;
        for (int i = 0; i < rank; i++) {
            if (!(transfer->varying >> i & 1) || chunk[i] == 1)
                continue;
            bytes *= chunk[i];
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

/* Elements travel in the narrowest type that they pass through. */
static bool add_transfer(Planner *planner, const Piece *piece, int from, int to,
                         const int64_t *box) {
    Transfer transfer = {piece, from, to, piece->hops, piece->node->dtype, 0};
    for (const Hop *hop = piece->hops; hop; hop = hop->next) {
        if (rst_dtype_size(hop->dtype) <= rst_dtype_size(transfer.on_wire)) {
            transfer.received = hop->next;
            transfer.on_wire = hop->dtype;
        }
    }
    for (const Coordinate *c = piece->coordinates; c < piece->coordinates + piece->node->rank; c++)
        transfer.varying |= (uint64_t)(c->step != 0) << c->axis;

    int rank = piece->rank;
    int64_t chunk[RST_MAX_RANK], part[2 * RST_MAX_RANK];
    if (!choose_chunk(planner, &transfer, box, chunk))
        return false;
    memcpy(part, box, (size_t)rank * sizeof *box);
    for (int axis = 0; axis >= 0;) {
        for (int i = 0; i < rank; i++)
            part[rank + i] = part[i] + min64(chunk[i], box[rank + i] - part[i]);
        if (!add_chunk(planner, &transfer, part))
            return false;
        for (axis = rank - 1; axis >= 0 && (part[axis] = part[rank + axis]) == box[rank + axis];
             axis--)
            part[axis] = box[axis];
    }
    return true;
}

/* ---- Pairs of ranks ---- */

/* The part of a piece that a rank wants and, if `held` is not NULL, that lies in that box of the
 * source. False if there is none. */
static bool clip(int64_t *box, const Piece *piece, const int64_t *wanted, const int64_t *held) {
    int rank = piece->rank, theirs = piece->node->rank;
    for (int i = 0; i < rank; i++) {
        box[i] = max64(piece->box[i], wanted[i]);
        box[rank + i] = min64(piece->box[rank + i], wanted[rank + i]);
    }
    bool any = !box_is_empty(box, rank);
    for (int a = 0; any && held && a < theirs; a++)
        any = box_confine(box, rank, piece->coordinates[a], held[a], held[theirs + a]);
    return any;
}

static bool add_piece(Planner *planner, const Piece *piece, int from, int to) {
    const int64_t *wanted =
        world_box(planner->world, planner->job, to, planner->job->input_count + piece->output);
    int64_t box[2 * RST_MAX_RANK];
    if (piece->node->kind == NODE_CONSTANT)
        return from != to || !clip(box, piece, wanted, NULL) || add_local(planner, piece, box);

    const Cover *cover = &planner->covers[piece->node->input.index];
    const Holding *holding = cover->holdings[from];
    if (!holding || holding_sender(holding, to) != from)
        return true;
    for (int64_t p = holding->first_part; p < holding->first_part + holding->part_count; p++)
        if (clip(box, piece, wanted, cover->parts + p * 2 * piece->node->rank) &&
            !(from == to ? add_local(planner, piece, box)
                         : add_transfer(planner, piece, from, to, box)))
            return false;
    return true;
}

static bool add_pair(Planner *planner, int from, int to) {
    for (int64_t i = 0; i < planner->job->pieces.count; i++)
        if (!add_piece(planner, &planner->job->pieces.items[i], from, to))
            return false;
    return true;
}

/* Each direction has half of the buffer. Direct messages need none. */
static void choose_slots(Queue *queue, int64_t bytes) {
    for (const Message *m = queue->messages; m && m < queue->messages + queue->count; m++)
        queue->slot_bytes = max64(queue->slot_bytes, m->is_direct ? 0 : m->bytes);
    queue->slot_count =
        min64(min64(bytes / max64(queue->slot_bytes, 1), MOST_IN_FLIGHT), queue->count);
}

bool schedule_init(Schedule *schedule, const MpiJob *job, World world, int rank, Arena *kept,
                   Arena *arena) {
    Cover *covers = ARENA_NEW(arena, Cover, job->tensor_count);
    for (int i = 0; covers && i < job->tensor_count; i++)
        if (!cover_init(&covers[i], job, i, world, arena))
            return false;
    Planner planner = {schedule, job,
                       world,    rank,
                       covers,   min64(job->buffer_bytes / 2 / FEWEST_SLOTS, LONGEST_MESSAGE),
                       NULL,     kept};
    int nodes = job->tensors[job->input_count].global->graph->node_count;
    if (!covers || !(planner.constants = ARENA_NEW(arena, const uint8_t *, nodes)) ||
        !copies_init(&schedule->copies, job->threads, kept) || !add_pair(&planner, rank, rank))
        return false;
    for (int64_t turn = 1; turn < world.ranks; turn++)
        if (!add_pair(&planner, rank, (int)((rank + turn) % world.ranks)) ||
            !add_pair(&planner, (int)floor_mod(rank - turn, world.ranks), rank))
            return false;
    for (int i = SENDS; i <= RECEIVES; i++)
        choose_slots(&schedule->queues[i], job->buffer_bytes / 2);
    return true;
}

bool schedule_allocate(Schedule *schedule, Arena *kept) {
    for (Queue *queue = schedule->queues; queue <= schedule->queues + RECEIVES; queue++)
        if (queue->slot_bytes &&
            !(queue->slots = arena_buffer(kept, queue->slot_count * queue->slot_bytes)))
            return false;
    return true;
}
