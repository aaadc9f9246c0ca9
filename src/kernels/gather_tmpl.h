/* Gathers that move one element at a time. */
#pragma once

#include "base/arith.h"
#include "kernels/element_tmpl.h"

/* From a table whose elements lie together, to a row whose elements do. Each takes one move of
 * `width`. If that is more than its size, the next element overwrites the excess; the last of the
 * table and of the row have no next. */
INLINE void gather_dense(const Gather *given, ptrdiff_t index_width, ptrdiff_t size,
                         ptrdiff_t width) {
    const Gather gather = *given;
    const bool spills = !__builtin_constant_p(size) || size < width;
    const int64_t extent = gather.indices.extent;
    const uint64_t limit = indices_limit(&gather.indices);
    for (ptrdiff_t r = 0; r < gather.block.rows; r++) {
        const uint8_t *table = gather.src + r * gather.block.src_pitch;
        const uint8_t *indices = gather.indices.data + r * gather.indices.pitch;
        uint8_t *dst = gather.dst + r * gather.block.dst_pitch;
        ptrdiff_t count = gather.block.count - spills;
#pragma GCC unroll 8
        for (ptrdiff_t i = 0; i < count; i++) {
            ptrdiff_t index = index_at(indices + i * index_width, index_width, limit, extent);
            if (LIKELY(!spills || index < extent - 1))
                copy_fixed(dst + i * size, table + index * size, width);
            else
                copy_halves(dst + i * size, table + index * size, size, width / 2);
        }
        if (spills) {
            ptrdiff_t index = index_at(indices + count * index_width, index_width, limit, extent);
            copy_halves(dst + count * size, table + index * size, size, width / 2);
        }
    }
}

INLINE void gather_strided(const Gather *given, ptrdiff_t index_width, ptrdiff_t size,
                           ptrdiff_t width) {
    const Gather gather = *given;
    const uint64_t limit = indices_limit(&gather.indices);
    for (ptrdiff_t r = 0; r < gather.block.rows; r++) {
        const uint8_t *src = gather.src + r * gather.block.src_pitch;
        const uint8_t *indices = gather.indices.data + r * gather.indices.pitch;
        uint8_t *dst = gather.dst + r * gather.block.dst_pitch;
        for (ptrdiff_t i = 0; i < gather.block.count; i++) {
            ptrdiff_t index = index_at(indices + i * gather.indices.step, index_width, limit,
                                       gather.indices.extent);
            copy_element(dst + i * gather.dst_step,
                         src + (i * gather.src_step + index * gather.indices.scale), size, width);
        }
    }
}

static void gather_long(const Gather *gather) {
    Gather row = *gather;
    for (ptrdiff_t r = 0; r < row.block.rows; r++) {
        row.dst = gather->dst + r * row.block.dst_pitch;
        row.src = gather->src + r * row.block.src_pitch;
        row.indices.data = gather->indices.data + r * row.indices.pitch;
        for (ptrdiff_t i = 0; i < row.block.count; i++)
            copy_element(row.dst + i * row.dst_step, gather_source(&row, i), row.size, sizeof(Wide));
    }
}

INLINE void gather_short(const Gather *gather, ptrdiff_t index_width) {
    enum { FEW_ROWS = 64 }; /* the last of so few is picked too often to be an exception */
    ptrdiff_t size = gather->size;
    bool is_power_of_two = (size & (size - 1)) == 0;
    if (COMPACT || size > (ptrdiff_t)sizeof(Wide) || !gather_is_dense(gather) ||
        (!is_power_of_two && (gather->indices.extent < FEW_ROWS || gather->indices.is_partial))) {
        WITH_WIDTH(size, gather_strided, gather, index_width);
        return;
    }
    /* clang-format off */
    if (size == 1)       gather_dense(gather, index_width, 1, 1);
    else if (size == 2)  gather_dense(gather, index_width, 2, 2);
    else if (size == 3)  gather_dense(gather, index_width, 3, 4);
    else if (size == 4)  gather_dense(gather, index_width, 4, 4);
    else if (size < 8)   gather_dense(gather, index_width, size, 8);
    else if (size == 8)  gather_dense(gather, index_width, 8, 8);
    else if (size < 16)  gather_dense(gather, index_width, size, 16);
    else if (size == 16) gather_dense(gather, index_width, 16, 16);
    else if (size < 32)  gather_dense(gather, index_width, size, 32);
    else                 gather_dense(gather, index_width, 32, 32);
    /* clang-format on */
}

#define DEFINE_GATHER(WIDTH)                                                                       \
    static NOINLINE void gather_by_##WIDTH(const Gather *gather) {                                 \
        gather_short(gather, WIDTH);                                                               \
    }
DEFINE_GATHER(1)
DEFINE_GATHER(2)
DEFINE_GATHER(4)
DEFINE_GATHER(8)

static void gather_any(const Gather *gather) {
    ptrdiff_t width = gather->indices.width;
    (gather->size > CACHE_LINE ? gather_long
     : width == 1              ? gather_by_1
     : width == 2              ? gather_by_2
     : width == 4              ? gather_by_4
                               : gather_by_8)(gather);
}
