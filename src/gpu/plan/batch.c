#include "gpu/plan/batch.h"

#include <string.h>

#include "base/arith.h"

enum {
    LAUNCH_ARGS = 32,    /* for all but the pieces */
    MAX_PITCH = 1 << 30, /* an address that far below a binding wraps to none that a piece has */
};

/* Adds a binding in the next free slot. -1 if the device has no more. */
static int add_binding(const LaunchPlan *plan, PieceBatch *batch, Binding binding) {
    const DeviceTensor *tensor = &plan->tensors[binding.tensor];
    bool is_buffer = tensor_is_buffer(tensor);
    for (const Binding *other = batch->bindings; other < batch->bindings + batch->binding_count;
         other++)
        binding.slot += tensor_is_buffer(&plan->tensors[other->tensor])
                            ? is_buffer
                            : !is_buffer && !other->is_written;
    if (binding.slot == (is_buffer ? plan->limits->buffers : plan->limits->textures))
        return -1;
    binding.low -= binding.low % SKEW_PERIOD;
    binding.unit = is_buffer ? binding.unit : (int)tensor->grid.lane;
    batch->bindings[batch->binding_count] = binding;
    return batch->binding_count++;
}

/* Finds or adds a binding that reaches these addresses. */
static int bind(const LaunchPlan *plan, PieceBatch *batch, Binding wanted) {
    for (int i = 0; i < batch->binding_count; i++) {
        Binding *binding = &batch->bindings[i];
        int64_t low = min64(binding->low, wanted.low - wanted.low % SKEW_PERIOD);
        int64_t high = max64(binding->high, wanted.high);
        if (binding->tensor == wanted.tensor &&
            high - low <= tensor_reach(plan, wanted.tensor) - SKEW_PERIOD) {
            binding->low = low;
            binding->high = high;
            return i;
        }
    }
    return add_binding(plan, batch, wanted);
}

static int bind_end(const LaunchPlan *plan, PieceBatch *batch, const Piece *piece, bool is_dst) {
    Binding wanted = {.tensor = piece_tensor(piece, is_dst), .is_written = is_dst};
    piece_range(piece, piece_form(piece, is_dst), &wanted.low, &wanted.high);
    return bind(plan, batch, wanted);
}

static bool bind_tables(const LaunchPlan *plan, PieceBatch *batch, const Piece *piece) {
    bool constants = piece->lut, indices = false;
    const Visit *visit = piece->region->route.steps;
    for (int i = 0; i < piece->steps; i++, visit = visit->next)
        constants |= visit->form != 0;
    for (visit = piece->region->route.takes; visit; visit = visit->next)
        *(visit->node->table.data ? &constants : &indices) = true;
    return (!constants || bind(plan, batch, (Binding){.tensor = constants_tensor(plan)}) >= 0) &&
           (!indices || bind(plan, batch, (Binding){.tensor = indices_tensor(plan)}) >= 0);
}

int pieces_depth(const Piece *pieces, int count) {
    int depth = 0;
    for (int i = 0; i < count; i++)
        depth = (int)max64(depth, piece_loops(&pieces[i]));
    return depth;
}

/* For each piece, at most a count and a stride for each loop and form, its steps' constants, the
 * shape of a texture, a node of the bisection, and a few more. */
static int most_args(const Piece *pieces, int count) {
    int args = LAUNCH_ARGS, depth = pieces_depth(pieces, count);
    for (const Piece *piece = pieces; piece < pieces + count; piece++)
        args += (depth + piece->region->route.lookups + 1) * (piece->region->forms + 1) +
                4 * piece->steps + 16;
    return args;
}

PieceBatch batch_take(const LaunchPlan *plan, Piece *pieces, int64_t count, Binding *bindings) {
    PieceBatch batch = {.pieces = pieces, .bindings = bindings};
    while (batch.piece_count < min64(count, MAX_IN_BATCH)) {
        Piece *piece = &pieces[batch.piece_count];
        Binding before[MAX_BINDINGS];
        int bound = batch.binding_count;
        memcpy(before, bindings, (size_t)bound * sizeof *before);

        if ((bound && most_args(pieces, batch.piece_count + 1) > MAX_ARGS) ||
            bind_end(plan, &batch, piece, true) != 0 ||
            (piece->binding = bind_end(plan, &batch, piece, false)) < 0 ||
            !bind_tables(plan, &batch, piece)) {
            memcpy(bindings, before, (size_t)bound * sizeof *before);
            batch.binding_count = bound;
            break;
        }
        batch.piece_count++;
    }
    return batch;
}

PieceBatch batch_of_tile(const LaunchPlan *plan, GroupTile *tile, Binding *bindings) {
    PieceBatch batch = {tile->members->piece, tile->member_count, 0, bindings};
    for (TileSide *side = tile->sides; side < tile->sides + tile->side_count; side++) {
        Binding binding = {.tensor = side->tensor,
                           .is_written = side->is_dst,
                           .unit = side->unit,
                           .low = side->low,
                           .high = ceil_div(side->high, side->unit) * side->unit};
        bool is_buffer = tensor_is_buffer(&plan->tensors[side->tensor]);
        side->binding = (is_buffer ? add_binding : bind)(plan, &batch, binding);
    }
    for (int i = 0; i < batch.piece_count; i++)
        bind_tables(plan, &batch, &batch.pieces[i]);
    return batch;
}

int batch_binding(const PieceBatch *batch, int tensor) {
    int binding = 0;
    while (batch->bindings[binding].tensor != tensor)
        binding++;
    return binding;
}

void batch_range(const PieceBatch *batch, int64_t *low, int64_t *high) {
    *low = INT64_MAX;
    *high = 0;
    for (int i = 0; i < batch->piece_count; i++) {
        int64_t from, to;
        piece_range(&batch->pieces[i], FORM_DST, &from, &to);
        *low = min64(*low, from);
        *high = max64(*high, to);
    }
}

void batch_columns(const PieceBatch *batch, int64_t origin, int64_t pitch, int64_t *left,
                   int64_t *right) {
    *left = pitch;
    *right = 0;
    for (int i = 0; i < batch->piece_count; i++) {
        int64_t first, stop;
        piece_columns(&batch->pieces[i], origin, pitch, &first, &stop);
        *left = min64(*left, first);
        *right = max64(*right, stop);
    }
}

/* A row starts where some piece does, so the bottom border of one image and the top border of the
 * next make one run. The first row may then start below all that is written. */
BatchCover batch_cover(const PieceBatch *batch) {
    int64_t low, high, left;
    batch_range(batch, &low, &high);
    BatchCover best = {low, high - low, 1, 0};
    const Region *model = batch->pieces[0].region;
    for (int i = model->route.lookups; i < model->loops; i++) {
        BatchCover cover = {.pitch = region_loop(model, i)->stride[FORM_DST]};
        for (int first = 0; first < batch->piece_count && cover.pitch <= MAX_PITCH; first++) {
            int64_t start = region_base(batch->pieces[first].region)[FORM_DST];
            cover.start = low - floor_mod(low - start, cover.pitch);
            batch_columns(batch, cover.start, cover.pitch, &left, &cover.run);
            cover.rows = ceil_div(high - cover.start, cover.pitch);
            if (cover.pitch - cover.run >= WORD &&
                cover.rows * (cover.run + WORD) < best.rows * (best.run + WORD))
                best = cover;
        }
    }
    return best;
}
