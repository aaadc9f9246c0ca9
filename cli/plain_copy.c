#include "plain_copy.h"

#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif
#ifndef RESTRIDE_NO_THREADS
#include <pthread.h>
#include <semaphore.h>
#endif

#include "restride.h"

enum { CACHE_LINE = 64 };

typedef struct {
    uint8_t *dst;
    const uint8_t *src;
    size_t size;
    bool streaming;
} Share;

#ifdef __x86_64__
__attribute__((target("avx2"))) static void stream(Share share) {
    size_t at = -(uintptr_t)share.dst % CACHE_LINE;
    memcpy(share.dst, share.src, at);
    for (; at + CACHE_LINE <= share.size; at += CACHE_LINE)
        for (size_t i = at; i < at + CACHE_LINE; i += sizeof(__m256i))
            _mm256_stream_si256((__m256i *)(share.dst + i),
                                _mm256_loadu_si256((const __m256i_u *)(share.src + i)));
    memcpy(share.dst + at, share.src + at, share.size - at);
    _mm_sfence();
}
#endif

static void copy_share(Share share) {
#ifdef __x86_64__
    if (share.streaming && share.size >= CACHE_LINE && __builtin_cpu_supports("avx2")) {
        stream(share);
        return;
    }
#endif
    memcpy(share.dst, share.src, share.size);
}

#ifdef RESTRIDE_NO_THREADS

void plain_copy(void *dst, const void *src, size_t size, bool streaming, int threads) {
    (void)threads;
    copy_share((Share){dst, src, size, streaming});
}

#else

typedef struct {
    sem_t start, done;
    Share share;
} Helper;

static void *help(void *argument) {
    for (Helper *helper = argument; sem_wait(&helper->start) == 0; sem_post(&helper->done))
        copy_share(helper->share);
    return NULL;
}

void plain_copy(void *dst, const void *src, size_t size, bool streaming, int threads) {
    static Helper helpers[RST_MAX_THREADS];
    static int started;
    for (pthread_t thread; started < threads - 1; started++) {
        Helper *helper = &helpers[started];
        if (sem_init(&helper->start, 0, 0) || sem_init(&helper->done, 0, 0) ||
            pthread_create(&thread, NULL, help, helper))
            break;
        pthread_detach(thread);
    }
    int count = started < threads - 1 ? started : threads - 1;
    size_t part = size / (size_t)(count + 1) / CACHE_LINE * CACHE_LINE, at = 0;
    for (int i = 0; i < count; i++, at += part) {
        helpers[i].share = (Share){(uint8_t *)dst + at, (const uint8_t *)src + at, part, streaming};
        sem_post(&helpers[i].start);
    }
    copy_share((Share){(uint8_t *)dst + at, (const uint8_t *)src + at, size - at, streaming});
    for (int i = 0; i < count; i++)
        sem_wait(&helpers[i].done);
}

#endif
