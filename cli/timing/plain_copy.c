#include "timing/plain_copy.h"

#include <stdint.h>
#include <string.h>

#include "base/macros.h"
#include "base/x86.h"
#include "os/threads.h"
#include "restride.h"

enum { CACHE_LINE = 64 };

typedef struct {
    uint8_t *dst;
    const uint8_t *src;
    size_t size;
    bool streaming;
} CopyShare;

#if GNU_C && defined(__x86_64__)

typedef long long Half __attribute__((vector_size(CACHE_LINE / 2), aligned(1), may_alias));

/* Not by intrinsics, whose header clang-cl cuts down to the flags of the whole file. */
__attribute__((target("avx2"))) static void stream(CopyShare share) {
    size_t at = -(uintptr_t)share.dst % CACHE_LINE;
    memcpy(share.dst, share.src, at);
    for (; at + CACHE_LINE <= share.size; at += CACHE_LINE)
        for (size_t i = at; i < at + CACHE_LINE; i += sizeof(Half))
            __asm__("vmovntdq %1, %0"
                    : "=m"(*(Half *)(share.dst + i))
                    : "x"(*(const Half *)(share.src + i)));
    memcpy(share.dst + at, share.src + at, share.size - at);
    __asm__ volatile("sfence" : : : "memory");
}

#else

static void stream(CopyShare share) {
    memcpy(share.dst, share.src, share.size);
}

#endif

static void copy_share(CopyShare share) {
    if (share.streaming && share.size >= CACHE_LINE)
        stream(share);
    else
        memcpy(share.dst, share.src, share.size);
}

typedef struct {
    Routine routine;
    Lock lock;
    Condition changed;
    bool is_busy;
    CopyShare share;
} CopyThread;

static void await(CopyThread *helper, bool is_busy) {
    lock_take(&helper->lock);
    while (helper->is_busy != is_busy)
        condition_wait(&helper->changed, &helper->lock);
    lock_give(&helper->lock);
}

static void announce(CopyThread *helper, bool is_busy) {
    lock_take(&helper->lock);
    helper->is_busy = is_busy;
    lock_give(&helper->lock);
    condition_wake_all(&helper->changed);
}

static void help(void *argument) {
    for (CopyThread *helper = argument;; announce(helper, false)) {
        await(helper, true);
        copy_share(helper->share);
    }
}

void plain_copy(void *dst, const void *src, size_t size, bool streaming, int threads) {
    static CopyThread helpers[RST_MAX_THREADS];
    static int started, has_avx2 = -1;
    if (has_avx2 < 0)
        has_avx2 = x86_features().avx2;
    streaming = streaming && has_avx2;
    for (; started < threads - 1; started++) {
        CopyThread *helper = &helpers[started];
        *helper = (CopyThread){{help, helper}, LOCK_INIT, CONDITION_INIT, false, {0}};
        if (!thread_start(&helper->routine))
            break;
    }
    int count = started < threads - 1 ? started : threads - 1;
    size_t part = size / (size_t)(count + 1) / CACHE_LINE * CACHE_LINE, at = 0;
    for (int i = 0; i < count; i++, at += part) {
        helpers[i].share =
            (CopyShare){(uint8_t *)dst + at, (const uint8_t *)src + at, part, streaming};
        announce(&helpers[i], true);
    }
    copy_share((CopyShare){(uint8_t *)dst + at, (const uint8_t *)src + at, size - at, streaming});
    for (int i = 0; i < count; i++)
        await(&helpers[i], false);
}
