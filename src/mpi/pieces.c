#include "mpi/pieces.h"

#include "base/arith.h"
#include "base/text.h"

enum { MOST_VISITS = 1 << 20 }; /* of a piece to a node, which bounds time and memory */

typedef struct {
    PieceList waiting;
    Arena *arena;
} Walk;

bool box_confine(int64_t *box, int rank, Coordinate coordinate, int64_t low, int64_t high) {
    int64_t origin = coordinate.origin, step = coordinate.step;
    if (!step)
        return low <= origin && origin < high;
    int64_t *start = box + coordinate.axis, *stop = start + rank;
    *start = max64(*start, ceil_div(step > 0 ? low - origin : origin - high + 1, abs64(step)));
    *stop = min64(*stop, ceil_div(step > 0 ? high - origin : origin - low + 1, abs64(step)));
    return *start < *stop;
}

static bool push(PieceList *list, Piece piece, Arena *arena) {
    if (!piece.box || !piece.coordinates ||
        (list->count == list->most &&
         !(list->items = arena_grow(arena, list->items, list->most++, sizeof piece))))
        return false;
    list->items[list->count++] = piece;
    return true;
}

/* With a box and coordinates of its own, either of which is NULL when out of memory. */
static Piece clone(Piece piece, Arena *arena) {
    piece.box = arena_copy(arena, piece.box, 2 * (int64_t)piece.rank, sizeof *piece.box);
    piece.coordinates = arena_copy(arena, piece.coordinates, piece.node->rank, sizeof(Coordinate));
    return piece;
}

/* So that a step that is never taken neither ties up an axis nor overflows. */
static void fix_single_indices(Piece *piece) {
    for (Coordinate *c = piece->coordinates; c < piece->coordinates + piece->node->rank; c++)
        if (c->step && piece->box[piece->rank + c->axis] - piece->box[c->axis] == 1)
            *c = (Coordinate){coordinate_at(*c, piece->box), 0, 0};
}

static bool refuse(Walk *walk, const Node *node, const char *what) {
    return fail(walk->arena->error, RST_ERROR_UNSUPPORTED,
                "mpi: %s cannot be spread over ranks; one here gives shape %s", what,
                tuple_text(node->shape, node->rank).text);
}

/* Cuts a piece before an index of an axis. Both parts come to its node again. */
static bool cut(Walk *walk, Piece piece, int axis, int64_t index) {
    Piece rest = clone(piece, walk->arena);
    if (!push(&walk->waiting, rest, walk->arena))
        return false;
    rest.box[axis] = piece.box[piece.rank + axis] = index;
    return push(&walk->waiting, piece, walk->arena);
}

/* For two axes that move one coordinate: the shorter goes an index at a time. */
static bool part_axes(Walk *walk, Piece piece, int a, int b) {
    const int64_t *start = piece.box, *stop = start + piece.rank;
    int shorter = stop[a] - start[a] <= stop[b] - start[b] ? a : b;
    return cut(walk, piece, shorter, start[shorter] + 1);
}

static bool visit_view(Walk *walk, Piece piece) {
    const Node *view = piece.node;
    const Coordinate *ours = piece.coordinates;
    Coordinate *all = ARENA_NEW(walk->arena, Coordinate, view->operands[0]->rank);
    if (!all)
        return false;
    for (int a = 0; a < view->operands[0]->rank; a++) {
        Coordinate *theirs = &all[a];
        theirs->origin = view->view.origin[a];
        for (int i = 0; i < view->rank; i++) {
            ViewAxis axis = view->view.axes[i];
            if (!(axis.axes >> a & 1))
                continue;
            theirs->origin += axis.step * ours[i].origin;
            if (!ours[i].step)
                continue;
            if (theirs->step && theirs->axis != ours[i].axis)
                return part_axes(walk, piece, theirs->axis, ours[i].axis);
            theirs->step += axis.step * ours[i].step;
            theirs->axis = ours[i].axis;
        }
    }
    piece.node = view->operands[0];
    piece.coordinates = all;
    return push(&walk->waiting, piece, walk->arena);
}

static bool visit_concat(Walk *walk, Piece piece) {
    const Node *concat = piece.node;
    const int64_t *starts = concat->concat.starts;
    Coordinate along = piece.coordinates[concat->concat.axis];
    int64_t ends[] = {coordinate_at(along, piece.box),
                      along.step
                          ? along.origin + along.step * (piece.box[piece.rank + along.axis] - 1)
                          : along.origin};
    for (int p = concat_part_at(concat, max64(ends[0], ends[1]));
         p >= 0 && starts[p + 1] > min64(ends[0], ends[1]); p--) {
        int64_t box[2 * RST_MAX_RANK];
        for (int i = 0; i < 2 * piece.rank; i++)
            box[i] = piece.box[i];
        if (!box_confine(box, piece.rank, along, starts[p], starts[p + 1]))
            continue;
        Piece part = piece;
        part.box = box;
        part.node = concat->operands[p];
        if (!push(&walk->waiting, clone(part, walk->arena), walk->arena))
            return false;
        walk->waiting.items[walk->waiting.count - 1].coordinates[concat->concat.axis].origin -=
            starts[p];
    }
    return true;
}

/* Each axis of the output must step along one axis of the operand. Where it would run over the end
 * of that, the piece is cut. */
static bool visit_reshape(Walk *walk, Piece piece) {
    const Node *reshape = piece.node, *operand = reshape->operands[0];
    int64_t first = 0, steps[RST_MAX_RANK] = {0}, strides[RST_MAX_RANK]; /* in elements */
    for (int64_t i = reshape->rank, stride = 1; i--; stride *= reshape->shape[i]) {
        first += coordinate_at(piece.coordinates[i], piece.box) * stride;
        steps[piece.coordinates[i].axis] += piece.coordinates[i].step * stride;
    }
    Coordinate *theirs = ARENA_NEW(walk->arena, Coordinate, operand->rank);
    if (!theirs)
        return false;
    for (int64_t a = operand->rank, stride = 1; a--; stride *= operand->shape[a]) {
        strides[a] = stride;
        theirs[a].origin = first / stride % operand->shape[a];
    }
    for (int axis = 0; axis < piece.rank; axis++) {
        if (!steps[axis])
            continue;
        int a = 0;
        while (a + 1 < operand->rank && (operand->shape[a] == 1 || steps[axis] % strides[a]))
            a++;
        if (theirs[a].step)
            return part_axes(walk, piece, theirs[a].axis, axis);
        int64_t step = steps[axis] / strides[a], stop = piece.box[piece.rank + axis];
        theirs[a] = (Coordinate){theirs[a].origin - step * piece.box[axis], step, axis};
        box_confine(piece.box, piece.rank, theirs[a], 0, operand->shape[a]);
        int64_t inside = piece.box[piece.rank + axis];
        piece.box[piece.rank + axis] = stop;
        if (inside < stop)
            return cut(walk, piece, axis, inside);
    }
    piece.node = operand;
    piece.coordinates = theirs;
    return push(&walk->waiting, piece, walk->arena);
}

static bool visit_step(Walk *walk, Piece piece) {
    const Node *node = piece.node;
    if (node->step != STEP_CAST && node->step != STEP_RETYPE && node->step != STEP_SWAP_BYTES)
        return refuse(walk, node, "arithmetic");
    Hop *hop = ARENA_NEW(walk->arena, Hop, 1);
    if (!hop)
        return false;
    *hop = (Hop){piece.hops, node->step, node->dtype};
    piece.hops = hop;
    piece.node = node->operands[0];
    return push(&walk->waiting, piece, walk->arena);
}

static bool visit(Walk *walk, Piece piece, PieceList *done) {
    fix_single_indices(&piece);
    switch (piece.node->kind) {
    case NODE_VIEW:
        return visit_view(walk, piece);
    case NODE_CONCAT:
        return visit_concat(walk, piece);
    case NODE_RESHAPE:
        return visit_reshape(walk, piece);
    case NODE_STEP:
        return visit_step(walk, piece);
    case NODE_TAKE:
        return refuse(walk, piece.node, "a take");
    case NODE_REINTERPRET:
        return refuse(walk, piece.node, "a view as a type of another size");
    default:
        return push(done, piece, walk->arena);
    }
}

bool pieces_add(PieceList *pieces, const Node *node, int output, Arena *arena) {
    if (!node->elements)
        return true;
    int64_t box[2 * RST_MAX_RANK] = {0};
    Coordinate coordinates[RST_MAX_RANK];
    for (int i = 0; i < node->rank; i++) {
        box[node->rank + i] = node->shape[i];
        coordinates[i] = (Coordinate){0, 1, i};
    }
    Walk walk = {.arena = arena};
    if (!push(&walk.waiting,
              clone((Piece){output, node->rank, box, node, coordinates, NULL}, arena), arena))
        return false;
    for (int visits = 0; walk.waiting.count; visits++) {
        if (visits + walk.waiting.count > MOST_VISITS)
            return fail(
                arena->error, RST_ERROR_LIMIT,
                "mpi: output %d falls into too many pieces; planning it takes more than %d steps",
                output, MOST_VISITS);
        if (!visit(&walk, walk.waiting.items[--walk.waiting.count], pieces))
            return false;
    }
    return true;
}
