/* Gathers that move one element at a time. */
#pragma once

#include "base/arith.h"
#include "kernels/moves/element_tmpl.h"

/* Elements are prefetched from a table of more bytes than the first, the second ahead. */
enum { FAR_TABLE = 64 << 10, INDICES_AHEAD = 24 };

/* Collects 16 bytes of results for each store, since addresses are what a gather runs short of.
 * Stops at the end, or before an index that does not stand for itself. Returns where. */
#define DEFINE_COLLECT(Type)                                                                       \
    INLINE ptrdiff_t collect_##Type(uint8_t *dst, const uint8_t *table, const uint8_t *indices,    \
                                    ptrdiff_t count, ptrdiff_t index_width, uint64_t limit) {      \
        enum { COUNT = 16 / sizeof(Type) };                                                        \
        ptrdiff_t i = 0;                                                                           \
        UNROLL_BY(2)                                                                               \
        for (; i <= count - COUNT; i += COUNT) {                                                   \
            COLLECTION(Type, v) = {0};                                                             \
            UNROLL                                                                                 \
            for (ptrdiff_t j = 0; j < COUNT; j++) {                                                \
                uint64_t index = index_bits(indices + (i + j) * index_width, index_width);         \
                if (!LIKELY(index < limit))                                                        \
                    return i;                                                                      \
                Type element;                                                                      \
                memcpy(&element, table + index * sizeof element, sizeof element);                  \
                v[j] = element;                                                                    \
                KEEP_IN_VECTOR(v);                                                                 \
            }                                                                                      \
            memcpy(dst + i * (ptrdiff_t)sizeof(Type), &v, sizeof v);                               \
        }                                                                                          \
        return i;                                                                                  \
    }

#if GNU_C
#define COLLECTION(Type, name)                                                                     \
    Type __attribute__((vector_size(16))) name /* NOLINT(*-parentheses) */
#else
#define COLLECTION(Type, name) Type name[16 / sizeof(Type)]
#endif

/* Or the compiler would load the elements into scalar registers first. */
#if GNU_C && defined(__SSE4_1__)
#define KEEP_IN_VECTOR(v) __asm__("" : "+x"(v))
#else
#define KEEP_IN_VECTOR(v) (void)(v)
#endif

/* Before SSE4.1, x86 puts a byte into a vector only by way of memory, which stalls. */
#if defined(__x86_64__) && !defined(__SSE4_1__)
enum { LEAST_COLLECTED = 2 };
#else
enum { LEAST_COLLECTED = 1 };
#endif

DEFINE_COLLECT(uint8_t)
DEFINE_COLLECT(uint16_t)
DEFINE_COLLECT(uint32_t)
DEFINE_COLLECT(uint64_t)

INLINE ptrdiff_t collect(uint8_t *dst, const uint8_t *table, const uint8_t *indices,
                         ptrdiff_t count, ptrdiff_t index_width, uint64_t limit, ptrdiff_t size) {
    return size == 1   ? collect_uint8_t(dst, table, indices, count, index_width, limit)
           : size == 2 ? collect_uint16_t(dst, table, indices, count, index_width, limit)
           : size == 4 ? collect_uint32_t(dst, table, indices, count, index_width, limit)
                       : collect_uint64_t(dst, table, indices, count, index_width, limit);
}

/* The same for other sizes, with one move of `width` for each. If that is more than the size, the
 * next element overwrites the excess, so the last of the table and of the row are left out. */
INLINE ptrdiff_t move_picked(uint8_t *dst, const uint8_t *table, const uint8_t *indices,
                             ptrdiff_t i, ptrdiff_t stop, ptrdiff_t index_width, uint64_t limit,
                             ptrdiff_t size, ptrdiff_t width, bool is_far) {
    UNROLL_BY(2)
    for (dst += i * size; i < stop; i++, dst += size) {
        if (is_far) {
            uint64_t later = index_bits(indices + (i + INDICES_AHEAD) * index_width, index_width);
            prefetch((uintptr_t)table + (uintptr_t)(later * (uint64_t)size), true);
        }
        uint64_t index = index_bits(indices + i * index_width, index_width);
        if (!LIKELY(index < limit))
            break;
        copy_fixed(dst, table + (ptrdiff_t)index * size, width);
    }
    return i;
}

/* From a table whose elements lie together, to a row whose elements do. */
INLINE void gather_dense(const Gather *given, ptrdiff_t index_width, ptrdiff_t size,
                         ptrdiff_t width) {
    const Gather gather = *given;
    const int64_t extent = gather.indices.extent, count = gather.block.count;
    const uint64_t limit = indices_limit(&gather.indices);
    const bool collects = size == width && size >= LEAST_COLLECTED && size <= 8,
               spills = size < width;
    const uint64_t followed = spills && limit == (uint64_t)extent ? limit - 1 : limit;
    for (ptrdiff_t r = 0; r < gather.block.rows; r++) {
        const uint8_t *table = gather.src + r * gather.block.src_pitch;
        const uint8_t *indices = gather.indices.data + r * gather.indices.pitch;
        uint8_t *dst = gather.dst + r * gather.block.dst_pitch;
        ptrdiff_t i = collects ? collect(dst, table, indices, count, index_width, limit, size) : 0;
        for (; i < count; i++) {
            if (!collects && !(spills && gather.indices.is_partial))
                i = extent * size > FAR_TABLE
                        ? move_picked(dst, table, indices, i, count - INDICES_AHEAD, index_width,
                                      followed, size, width, true)
                        : move_picked(dst, table, indices, i, count - 1, index_width, followed,
                                      size, width, false);
            ptrdiff_t index = index_at(indices + i * index_width, index_width, limit, extent);
            copy_element(dst + i * size, table + index * size, size, spills ? width / 2 : width);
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
    for (ptrdiff_t r = 0; r < gather->block.rows; r++) {
        const Gather row = gather_row(*gather, r);
        for (ptrdiff_t i = 0; i < row.block.count; i++)
            copy_element(row.dst + i * row.dst_step, gather_source(&row, i), row.size,
                         sizeof(Wide));
    }
}

INLINE void gather_short(const Gather *gather, ptrdiff_t index_width) {
    ptrdiff_t size = gather->size;
    if (COMPACT || size > (ptrdiff_t)sizeof(Wide) || !gather_is_dense(gather)) {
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
