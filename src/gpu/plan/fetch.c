/* The launches in which an invocation fetches the values of the addresses that it owns. */
#include "base/arith.h"
#include "base/bits.h"
#include "gpu/plan/batch.h"
#include "gpu/plan/launches.h"

enum {
    MAX_SPELLED_OUT = 9, /* pieces, as of an image and its borders, or steps, in a plain shader */
    MAX_UNROLLED = 4,    /* pieces and steps in a fetch that is not long */
    FETCHES = 4,         /* that an invocation of a gather has in flight */
};

/* Generous counts of instructions, for an element. */
enum { MOVE_WORK = 32, LOOP_WORK = 8, STEP_WORK = 128 };

int64_t work_per_byte(const PieceBatch *batch) {
    int64_t work = 0;
    for (const Piece *piece = batch->pieces; piece < batch->pieces + batch->piece_count; piece++)
        work = max64(work, (MOVE_WORK + (int64_t)STEP_WORK * piece->steps) /
                               min64(piece_size(piece), WORD));
    return work;
}

static int64_t work_per_fetch(const Launch *launch) {
    const PieceBatch *batch = &launch->batch;
    int tried = 1 + count_ones(launch->fetch.tree.chained);
    return work_per_byte(batch) * WORD +
           (int64_t)LOOP_WORK * (tried * (1 + pieces_depth(batch->pieces, batch->piece_count)) +
                                 launch->fetch.tree.node_count);
}

/* Whether a batch that lies within so many bytes writes them all, whatever a run's indices are. */
static bool batch_fills(const PieceBatch *batch, int64_t bytes) {
    for (int i = 0; i < batch->piece_count; i++)
        if (batch->pieces[i].serves_some)
            return false;
    return pieces_bytes(batch->pieces, batch->piece_count) == bytes;
}

/* `is_full` if the batch writes every address that the launch's invocations own. */
static bool plan_fetch(const LaunchPlan *plan, Launch *launch, int64_t siblings, bool is_full,
                       RegionPool *pool) {
    const PieceBatch *batch = &launch->batch;
    FetchPlan *fetch = &launch->fetch;
    if (!bisection_init(&fetch->tree, batch->pieces, batch->piece_count,
                        plan->tensors[batch->pieces->dst].first, pool->arena))
        return false;
    int steps = 0, most = 0;
    fetch->is_sure = is_full && !fetch->tree.chained;
    for (const Piece *piece = batch->pieces; piece < batch->pieces + batch->piece_count; piece++) {
        steps += piece->steps;
        most = (int)max64(most, piece->steps);
    }
    fetch->is_long = batch->piece_count + steps > MAX_UNROLLED;
    fetch->is_generic = siblings > MAX_SPELLED_OUT || steps - most > MAX_SPELLED_OUT;
    int depth = pieces_depth(batch->pieces, batch->piece_count);
    for (int i = 0; fetch->is_generic && i < batch->piece_count; i++)
        if (!piece_deepen(&batch->pieces[i], depth, pool))
            return false;
    return true;
}

static int choose_grain(const LaunchPlan *plan, const PieceBatch *batch) {
    int grain = VECTOR;
    for (int i = 0; i < batch->piece_count; i++)
        if (!tensor_is_buffer(&plan->tensors[batch->pieces[i].src]))
            grain = WORD;
    /* A mirrored row that suits a word need not suit half of one, so go on until all agree. */
    for (int before = 0; before != grain;) {
        before = grain;
        for (int i = 0; i < batch->piece_count; i++)
            grain = piece_grain(&batch->pieces[i], grain);
    }
    return grain;
}

bool plan_gather(const LaunchPlan *plan, Launch *launch, int64_t siblings, RegionPool *pool) {
    const PieceBatch *batch = &launch->batch;
    int grain = launch->fetch.grain = choose_grain(plan, batch), unit = (int)max64(grain, WORD);
    for (Binding *binding = batch->bindings; binding < batch->bindings + batch->binding_count;
         binding++)
        binding->unit = tensor_is_buffer(&plan->tensors[binding->tensor]) ? unit : binding->unit;

    BatchCover cover = batch_cover(batch);
    int64_t in_row =
        ceil_div(cover.run + (cover.pitch % unit ? unit - 1 : floor_mod(cover.start, unit)), unit);
    if (!plan_fetch(plan, launch, siblings, batch_fills(batch, cover.rows * in_row * unit), pool))
        return false;
    GatherPlan *gather = &launch->gather;
    *gather = (GatherPlan){.cover = cover,
                           .unit = unit,
                           .each = launch->fetch.is_long ? 1 : FETCHES * grain / unit,
                           .invocations = (int)max_invocations(plan->limits),
                           .units_in_row = in_row};
    int64_t units = (int64_t)gather->each * gather->invocations;
    launch->extent = ceil_div(cover.rows * in_row, units);
    launch->work = units * (unit / grain) * work_per_fetch(launch);
    launch->merges = grain < WORD && !launch->fetch.is_sure;
    return true;
}

/* The texels that hold all that the batch writes. */
static void find_rectangle(Launch *launch, const Grid *grid) {
    int64_t low, high, left, right;
    batch_range(&launch->batch, &low, &high);
    batch_columns(&launch->batch, 0, grid->columns * grid->lane, &left, &right);
    int64_t first = grid_texel(grid, low), last = grid_texel(grid, high - 1);
    if (grid->packed && grid->rows > 1) { /* the other row of a block may reach further */
        first -= first % grid->across;
        last += grid->across - 1 - last % grid->across;
    }
    launch->draw.top = first / grid->width;
    launch->extent = last / grid->width + 1 - launch->draw.top;
    launch->draw.left = grid_wraps(grid) ? 0 : grid_texel(grid, left);
    launch->draw.right = grid_wraps(grid) ? grid->width : grid_texel(grid, right - 1) + 1;
}

bool plan_draw(const LaunchPlan *plan, Launch *launch, int64_t siblings, RegionPool *pool) {
    const PieceBatch *batch = &launch->batch;
    const DeviceTensor *tensor = &plan->tensors[batch->pieces->dst];
    const Grid *grid = &tensor->grid;
    find_rectangle(launch, grid);
    launch->fetch.grain = (int)grid->lane;
    bool writes_all = batch_fills(batch, tensor->bytes);
    bool has_spare_texels = grid->texels % grid->width != 0; /* in its last row */
    if (!plan_fetch(plan, launch, siblings, writes_all && !has_spare_texels, pool))
        return false;
    launch->draw.by_channel = grid->packed && !writes_all;
    launch->work =
        (launch->draw.right - launch->draw.left) * grid->channels * work_per_fetch(launch);
    return true;
}
