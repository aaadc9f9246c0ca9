/* The leaves that are one kernel each. */
#include "cpu/leaf.h"

/* An element this long is mostly whole lines, so it may be streamed where it lies. */
enum { STREAMED_ELEMENT = 512 };

static int64_t step_of(const Copy *copy, End end) {
    return copy->dims->stride[end];
}

/* The lowest address that a block reads. */
static uint8_t *lowest_source(const Block *block, const Copy *copy) {
    return block_start(block, copy, SRC) + min64((block->count - 1) * step_of(copy, SRC), 0);
}

/* ---- Long runs of bytes ---- */

static bool run_fits(const Part *part, const Kernels *kernels) {
    (void)kernels;
    const Copy *copy = part->group.members;
    return part->group.count == 1 && part->width && step_of(copy, SRC) == copy->size;
}

static void run_run(const Part *part, const Block *block) {
    const Copy *copy = part->group.members;
    uint8_t *dst = block_start(block, copy, DST);
    const uint8_t *src = block_start(block, copy, SRC);
    if (STEERS_CACHE && block->stream)
        block->kernels->stream(dst, src, block->count * copy->size, block->ahead);
    else
        memcpy(dst, src, (size_t)(block->count * copy->size));
}

const Leaf run_leaf = {"copy", run_fits, NULL, run_run, false};

/* ---- One item, over and over ---- */

static bool fill_fits(const Part *part, const Kernels *kernels) {
    (void)kernels;
    for (int m = 0; m < part->group.count; m++)
        if (step_of(&part->group.members[m], SRC))
            return false;
    return part->width && part->width <= LONGEST_PATTERN;
}

static void fill_run(const Part *part, const Block *block) {
    enum { FIRST_ITEMS = 16 };
    uint8_t *target =
        block_target(block, 0, block_start(block, part->group.members, DST), part->width);
    move_items(part, block, target, 0, min64(block->count, FIRST_ITEMS));
    for (int64_t done = FIRST_ITEMS; done < block->count; done *= 2)
        memcpy(target + done * part->width, target,
               (size_t)(min64(done, block->count - done) * part->width));
}

const Leaf fill_leaf = {"fill", fill_fits, NULL, fill_run, false};

/* ---- Reversal ---- */

static bool reverse_fits(const Part *part, const Kernels *kernels) {
    const Copy *copy = part->group.members;
    return part->group.count == 1 && part->width && step_of(copy, SRC) == -copy->size &&
           kernels->reverse[size_slot(copy->size)] != kernels->reverse[0];
}

static void reverse_run(const Part *part, const Block *block) {
    const Copy *copy = part->group.members;
    uint8_t *dst = block_start(block, copy, DST);
    const uint8_t *lowest = lowest_source(block, copy);
    StreamReverseKernel *stream = block->kernels->stream_reverse[copy->size];
    int64_t bytes = block->count * copy->size;
    if (STEERS_CACHE && block->outlets && stream && block->rows == 1 && !to_next_line(dst) &&
        bytes % CACHE_LINE == 0) {
        stream(dst, lowest, bytes, block->ahead); /* whole lines need no outlet */
        return;
    }
    uint8_t *target = block_target(block, 0, dst, copy->size);
    ReverseKernel *reverse = block->kernels->reverse[size_slot(copy->size)];
    for (int64_t row = 0; row < block->rows; row++, target += block->count * copy->size)
        reverse(target, row ? lowest + row * copy->dims[1].stride[SRC] : lowest, block->count,
                copy->size);
}

const Leaf reverse_leaf = {"reverse", reverse_fits, NULL, reverse_run, true};

/* ---- Planes. Sources may run backwards, if all do. ---- */

static bool planes_fit(Group group, End packed) {
    const Copy *first = group.members;
    if (group.shared != packed || group.count < 2 || group.count > MAX_PLANES ||
        !group_is_planes(group) || abs64(step_of(first, packed)) != group.count * first->size)
        return false;
    int64_t step = step_of(first, other_end(packed));
    for (int m = 1; m < group.count; m++)
        if (step_of(&group.members[m], other_end(packed)) != step)
            return false;
    return abs64(step) == first->size && first->size <= MAX_SIZED;
}

static bool interleave_fits(const Part *part, const Kernels *kernels) {
    (void)kernels;
    return planes_fit(part->group, DST);
}

static void interleave_run(const Part *part, const Block *block) {
    const Copy *first = part->group.members;
    int planes = part->group.count;
    uint8_t *plane[MAX_PLANES];
    for (int p = 0; p < planes; p++)
        plane[p] = lowest_source(block, first + p);
    PlanesKernel *interleave = block->kernels->interleave[first->size][planes];
    uint8_t *target = block_target(block, 0, block_start(block, first, DST), part->width);
    for (int64_t left = block->rows; left--; target += block->count * part->width) {
        interleave(target, plane, block->count, step_of(first, SRC) < 0, planes, first->size);
        for (int p = 0; left && p < planes; p++)
            plane[p] += first[p].dims[1].stride[SRC];
    }
}

const Leaf interleave_leaf = {"interleave", interleave_fits, NULL, interleave_run, true};

static bool deinterleave_fits(const Part *part, const Kernels *kernels) {
    (void)kernels;
    return planes_fit(part->group, SRC);
}

static void deinterleave_run(const Part *part, const Block *block) {
    const Copy *first = part->group.members;
    int planes = part->group.count;
    uint8_t *plane[MAX_PLANES];
    for (int p = 0; p < planes; p++)
        plane[p] = block_target(block, p, block_start(block, first + p, DST), first->size);
    PlanesKernel *deinterleave = block->kernels->deinterleave[first->size][planes];
    uint8_t *packed = lowest_source(block, first);
    for (int64_t left = block->rows; left--;) {
        deinterleave(packed, plane, block->count, step_of(first, SRC) < 0, planes, first->size);
        for (int p = 0; left && p < planes; p++)
            plane[p] += block->count * first->size;
        packed += left ? first->dims[1].stride[SRC] : 0;
    }
}

const Leaf deinterleave_leaf = {"deinterleave", deinterleave_fits, NULL, deinterleave_run, true};

/* ---- Anything, one element at a time ---- */

void move_items(const Part *part, const Block *block, uint8_t *target, int64_t first,
                int64_t stop) {
    const Copy *members = part->group.members;
    int64_t pitch = step_of(members, DST);
    bool stream = STEERS_CACHE && block->stream && !block->outlets;
    for (const Copy *copy = members; first < stop && copy < members + part->group.count; copy++) {
        uint8_t *dst = part->width ? target + (copy->offset[DST] - members->offset[DST])
                                   : block_start(block, copy, DST);
        const uint8_t *src = block_start(block, copy, SRC);
        int64_t step = step_of(copy, SRC);
        if (stream && copy->size >= STREAMED_ELEMENT)
            for (int64_t i = first; i < stop; i++)
                block->kernels->stream(dst + i * pitch, src + i * step, copy->size, block->ahead);
        else
            block->kernels->move(dst + first * pitch, pitch, src + first * step, step, stop - first,
                                 copy->size);
    }
}

static bool move_fits(const Part *part, const Kernels *kernels) {
    (void)kernels;
    return part->group.shared == DST;
}

static void move_run(const Part *part, const Block *block) {
    uint8_t *dst = block_start(block, part->group.members, DST);
    move_items(part, block, block_target(block, 0, dst, part->width), 0, block->count);
}

const Leaf move_leaf = {"move", move_fits, NULL, move_run, false};
