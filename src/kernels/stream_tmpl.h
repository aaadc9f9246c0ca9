/* Streaming stores, which spare the cache and the read of each line that is about to be replaced.
 */
#pragma once

#include "kernels/scalar_tmpl.h"

INLINE void copy_short(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes) {
    if (bytes > 0)
        WITH_WIDTH(bytes, copy_element, dst, src);
}

/* Part of a line must not be streamed: memory would have to merge it, slowly. */
static void stream(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes) {
    ptrdiff_t at = (ptrdiff_t)(-(uintptr_t)dst % CACHE_LINE);
    at = at < bytes ? at : bytes;
    copy_short(dst, src, at);
    for (; at + CACHE_LINE <= bytes; at += CACHE_LINE) {
        UNROLL
        for (ptrdiff_t i = 0; i < CACHE_LINE; i += VECTOR)
            store_streaming(dst + at + i, load(src + at + i));
    }
    copy_short(dst + at, src + at, (bytes - at) % CACHE_LINE);
}

static void fence(void) {
    fence_streaming();
}

static void install_streaming(Kernels *kernels) {
    kernels->stream = stream;
    kernels->fence = fence;
    kernels->fast_stream = true;
}
