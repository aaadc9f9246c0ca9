/* The gather instructions of AVX2. Whether they beat single loads depends on the CPU. */
#pragma once

#include "base/arith.h"
#include "kernels/x86/avx2/avx2_casts.h"

enum { GATHERED = 8 };

INLINE Vector load_indices(const uint8_t *at, ptrdiff_t width, bool is_signed, Vector extent) {
    Vector v = width == 8   ? order_packed(low_words(load(at), load(at + sizeof(Vector))), 8)
               : width == 4 ? load(at)
                            : load_widened(at, width, 4, is_signed);
    v = _mm256_add_epi32(v, _mm256_and_si256(_mm256_srai_epi32(v, 31), extent));
    return _mm256_min_epu32(v, _mm256_add_epi32(extent, _mm256_set1_epi32(-1)));
}

INLINE void gather_vectors(const Gather *given, ptrdiff_t width) {
    const Gather gather = *given;
    const Vector extent = _mm256_set1_epi32((int)gather.indices.extent);
    for (ptrdiff_t r = 0, last = gather.block.count - GATHERED; r < gather.block.rows; r++) {
        const void *table = gather.src + r * gather.block.src_pitch;
        const uint8_t *indices = gather.indices.data + r * gather.indices.pitch;
        for (ptrdiff_t at = 0;; at = min64(at + GATHERED, last)) {
            Vector v = load_indices(indices + at * width, width, gather.indices.is_signed, extent);
            uint8_t *dst = gather.dst + r * gather.block.dst_pitch + at * gather.size;
            if (gather.size == 4) {
                store(dst, _mm256_i32gather_epi32(table, v, 4));
            } else {
                store(dst, _mm256_i32gather_epi64(table, _mm256_castsi256_si128(v), 8));
                store(dst + sizeof(Vector),
                      _mm256_i32gather_epi64(table, _mm256_extracti128_si256(v, 1), 8));
            }
            if (at == last)
                break;
        }
    }
}

static bool hardware_gather(const Gather *gather) {
    ptrdiff_t width = gather->indices.width;
    if ((gather->size != 4 && gather->size != 8) || !gather_is_dense(gather) ||
        gather->block.count < GATHERED || gather->indices.extent > INT32_MAX)
        return false;
    if (width == 1)
        gather_vectors(gather, 1);
    else if (width == 2)
        gather_vectors(gather, 2);
    else if (width == 4)
        gather_vectors(gather, 4);
    else
        gather_vectors(gather, 8);
    return true;
}
