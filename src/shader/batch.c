#include "shader/batch.h"

#include <string.h>

#include "base/arith.h"

enum { LAUNCH_ARGS = 16 /* for all but the pieces */ };

/* Finds or adds a binding that reaches these addresses. -1 if the device has no more. */
static int bind(const LaunchPlan *plan, Batch *batch, int first, Binding wanted) {
    bool is_buffer = tensor_is_buffer(&plan->tensors[wanted.tensor]);
    wanted.low -= wanted.low % SKEW_PERIOD;
    for (int i = first; i < batch->binding_count; i++) {
        Binding *binding = &batch->bindings[i];
        int64_t low = min64(binding->low, wanted.low), high = max64(binding->high, wanted.high);
        if (binding->tensor == wanted.tensor &&
            high - low <= tensor_reach(plan, wanted.tensor) - SKEW_PERIOD) {
            binding->low = low;
            binding->high = high;
            return i;
        }
    }
    for (int i = !is_buffer; i < batch->binding_count; i++)
        wanted.slot += tensor_is_buffer(&plan->tensors[batch->bindings[i].tensor]) == is_buffer;
    if (wanted.slot == (is_buffer ? plan->limits->buffers : plan->limits->textures))
        return -1;
    batch->bindings[batch->binding_count] = wanted;
    return batch->binding_count++;
}

static int bind_form(const LaunchPlan *plan, Batch *batch, const Piece *piece, int form) {
    Binding wanted = {.tensor = form == FORM_DST ? piece->dst : piece->src};
    piece_range(piece, form, &wanted.low, &wanted.high);
    return bind(plan, batch, form != FORM_DST, wanted);
}

static bool bind_tables(const LaunchPlan *plan, Batch *batch, const Piece *piece) {
    bool constants = piece->palette, indices = false;
    const Visit *visit = piece->region->route.steps;
    for (int i = 0; i < piece->steps; i++, visit = visit->next)
        constants |= visit->form != 0;
    for (visit = piece->region->route.takes; visit; visit = visit->next)
        *(visit->node->table.data ? &constants : &indices) = true;
    return (!constants || bind(plan, batch, 1, (Binding){.tensor = constants_tensor(plan)}) > 0) &&
           (!indices || bind(plan, batch, 1, (Binding){.tensor = indices_tensor(plan)}) > 0);
}

int pieces_depth(const Piece *pieces, int count) {
    int depth = 0;
    for (int i = 0; i < count; i++)
        depth = (int)max64(depth, piece_loops(&pieces[i]));
    return depth;
}

/* For each piece, at most a count and a stride for each loop and form, its steps' constants, the
 * shape of a texture, and a few more. */
static int most_args(const Piece *pieces, int count) {
    int args = LAUNCH_ARGS, depth = pieces_depth(pieces, count);
    for (const Piece *piece = pieces; piece < pieces + count; piece++)
        args += (depth + piece->region->route.lookups + 1) * (piece->region->forms + 1) +
                2 * piece->steps + 10;
    return args;
}

Batch batch_take(const LaunchPlan *plan, Piece *pieces, int64_t count, Binding *bindings) {
    Batch batch = {.pieces = pieces, .bindings = bindings};
    while (batch.piece_count < min64(count, MAX_IN_BATCH)) {
        Piece *piece = &pieces[batch.piece_count];
        Binding before[MAX_BINDINGS];
        int bound = batch.binding_count;
        memcpy(before, bindings, (size_t)bound * sizeof *before);

        if ((bound && most_args(pieces, batch.piece_count + 1) > MAX_ARGS) ||
            bind_form(plan, &batch, piece, FORM_DST) != 0 ||
            (piece->binding = bind_form(plan, &batch, piece, piece_source_form(piece))) < 0 ||
            !bind_tables(plan, &batch, piece)) {
            memcpy(bindings, before, (size_t)bound * sizeof *before);
            batch.binding_count = bound;
            break;
        }
        batch.piece_count++;
    }
    return batch;
}

int batch_binding(const Batch *batch, int tensor) {
    int binding = 1;
    while (batch->bindings[binding].tensor != tensor)
        binding++;
    return binding;
}

static void batch_range(const Batch *batch, int64_t *low, int64_t *high) {
    *low = INT64_MAX;
    *high = 0;
    for (int i = 0; i < batch->piece_count; i++) {
        int64_t from, to;
        piece_range(&batch->pieces[i], FORM_DST, &from, &to);
        *low = min64(*low, from);
        *high = max64(*high, to);
    }
}

/* With the addresses from `origin` laid out in rows of `pitch`, the columns that the batch writes.
 */
static void find_columns(const Batch *batch, int64_t origin, int64_t pitch, int64_t *left,
                         int64_t *right) {
    *left = pitch;
    *right = 0;
    for (const Piece *piece = batch->pieces; piece < batch->pieces + batch->piece_count; piece++) {
        int64_t first = (region_base(piece->region)[FORM_DST] - origin) % pitch;
        int64_t stop = first + piece_size(piece);
        for (int i = 0; i < piece->region->loops; i++) {
            const Loop *loop = region_loop(piece->region, i);
            stop += loop->stride[FORM_DST] % pitch * (loop->count - 1);
        }
        *left = stop > pitch ? 0 : min64(*left, first);
        *right = max64(*right, min64(stop, pitch));
    }
}

Cover batch_cover(const Batch *batch) {
    int64_t low, high;
    batch_range(batch, &low, &high);
    Cover best = {low, high - low, 1, 0};
    const Region *model = batch->pieces[0].region;
    for (int i = model->route.lookups; i < model->loops; i++) {
        Cover cover = {.start = low, .pitch = region_loop(model, i)->stride[FORM_DST]};
        int64_t left;
        find_columns(batch, low, cover.pitch, &left, &cover.run);
        cover.rows = ceil_div(high - low, cover.pitch);
        if (cover.pitch - cover.run >= WORD &&
            cover.rows * (cover.run + WORD) < best.rows * (best.run + WORD))
            best = cover;
    }
    return best;
}

void batch_rectangle(const Batch *batch, const Grid *grid, Launch *launch) {
    int64_t low, high, left, right, pitch = grid->columns * grid->lane;
    batch_range(batch, &low, &high);
    find_columns(batch, 0, pitch, &left, &right);
    int64_t first = grid_texel(grid, low), last = grid_texel(grid, high - 1);
    if (grid->packed && grid->rows > 1) { /* the other row of a block may reach further */
        first -= first % grid->across;
        last += grid->across - 1 - last % grid->across;
    }
    launch->top = first / grid->width;
    launch->bottom = last / grid->width + 1;
    launch->left = grid_wraps(grid) ? 0 : grid_texel(grid, left);
    launch->right = grid_wraps(grid) ? grid->width : grid_texel(grid, right - 1) + 1;
}
