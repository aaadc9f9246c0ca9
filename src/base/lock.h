/* A mutex. A build without threads has one too, since its caller may have threads. */
#pragma once

#ifdef RESTRIDE_NO_THREADS

#include <stdatomic.h>
#include <time.h>

typedef atomic_int Lock;
#define LOCK_INIT 0

static inline void lock_take(Lock *lock) {
    while (atomic_exchange(lock, 1)) {
#ifndef RESTRIDE_WASM /* which has one thread, and no clock */
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
#endif
    }
}

static inline void lock_give(Lock *lock) {
    atomic_store(lock, 0);
}

#else

#include <pthread.h>

typedef pthread_mutex_t Lock;
#define LOCK_INIT PTHREAD_MUTEX_INITIALIZER

static inline void lock_take(Lock *lock) {
    pthread_mutex_lock(lock);
}

static inline void lock_give(Lock *lock) {
    pthread_mutex_unlock(lock);
}

#endif
