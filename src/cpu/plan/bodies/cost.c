#include "cpu/plan/bodies/cost.h"

#include "base/bits.h"

enum {
    LANE_BYTES = 16,
    MATRIX_CYCLES = 40, /* to find one and call a kernel */
    ROW_CYCLES = 60,    /* the same for a row */
    MEMBER_CYCLES = 12, /* and for each of its members */
    LONG = 4096,        /* more elements than this cost no less each */
};

static bool is_power_of_two(int64_t size) {
    return (size & (size - 1)) == 0;
}

/* For elements that move one at a time, the odd sizes in two pieces. */
static int64_t move_cost(int64_t size) {
    return (is_power_of_two(size) ? 4 : 6) * KIB / 4 / size;
}

/* The bytes of a side that a register tile takes, or 0. */
static int64_t piece_of(int64_t count, int64_t size, int64_t longest) {
    int64_t piece = longest;
    while (piece > count * size)
        piece /= 2;
    return piece >= max64(min64(2 * size, LANE_BYTES), 4) ? piece : 0;
}

int64_t matrix_cost(int64_t rows, int64_t columns, int64_t size, const Kernels *kernels) {
    rows = min64(rows, LONG);
    columns = min64(columns, LONG);
    int64_t bytes = rows * columns * size, width = 0, height = 0;
    if (kernels && kernels->fast_shuffle && size <= LANE_BYTES) {
        if (is_power_of_two(size)) {
            width = piece_of(columns, size, LANE_BYTES);
            height = piece_of(rows, size, width == LANE_BYTES ? 2 * LANE_BYTES : LANE_BYTES);
        } else if (12 % size == 0 && columns * size >= LANE_BYTES && rows * size >= 12) {
            width = height = 12;
        }
    }
    if (!width || !height)
        return (MATRIX_CYCLES + 3 * min64(rows, columns)) * KIB / bytes + move_cost(size);
    int64_t tiles = ceil_div(rows * size, height) * ceil_div(columns * size, width);
    return (MATRIX_CYCLES + tiles * (size + width + height * 3 / 4) / size) * KIB / bytes;
}

int64_t rows_cost(const LoopNest *nest, uint64_t channels, const Kernels *kernels) {
    enum {
        PLANES_COST = KIB / 16,
        SHUFFLE_COST = KIB / 6,
        BATCHED_ROW_CYCLES = 25,
        REVERSED_ROW_CYCLES = 4
    };
    int64_t size = nest->size, members = 1, inside = 1; /* the second, within the row's stride */
    int first = trailing_zeros(~channels);
    const Dim *row = &nest->dims[first];
    for (int i = 0; i < nest->rank; i++) {
        members *= channels >> i & 1 ? nest->dims[i].count : 1;
        inside *= i < first ? nest->dims[i].count : 1;
    }
    if (row->stride[SRC] && nearest_in_source(nest->dims, nest->rank, channels) != first)
        return IMPOSSIBLE;

    int64_t pitch = abs64(row->stride[SRC]), bytes = min64(row->count, LONG) * members * size;
    bool packs = inside == members && pitch == size;
    bool unpacks = inside == 1 && pitch == members * size;
    int slot = size_slot(size);
    bool has_kernel =
        members == 1 ? packs && kernels->reverse[slot] != kernels->reverse[0]
                     : (packs || unpacks) && members <= MAX_PLANES &&
                           kernels->interleave[slot][members] != kernels->interleave[0][members];
    if (kernels->has_masks && has_kernel && members > 1 && members <= MAX_MASKED_PLANES &&
        nest->rank > count_ones(channels) + 1)
        return 3 * members * ceil_div(row->count * size, CACHE_LINE) * KIB / bytes;
    if (kernels->fast_shuffle && has_kernel && members == 1 && row->count * size >= LANE_BYTES)
        return PLANES_COST + (REVERSED_ROW_CYCLES + ROW_CYCLES / nest->dims[1].count) * KIB / bytes;
    if (kernels->fast_shuffle && has_kernel && row->count * size >= LANE_BYTES)
        return PLANES_COST +
               (BATCHED_ROW_CYCLES + (packs ? 6 : MEMBER_CYCLES) * (members - 1)) * KIB / bytes;
    int64_t calls = (ROW_CYCLES + 3 * members * MEMBER_CYCLES) * KIB / bytes;
    bool shuffles =
        kernels->fast_shuffle && pitch <= 2 * inside * size && inside * size <= LONGEST_PATTERN;
    return shuffles ? min64(2 * calls + SHUFFLE_COST, calls + move_cost(size))
                    : calls + move_cost(size);
}
