/* The library's threads: pool.c, or pool_none.c in a build without them. */
#pragma once

#ifdef RESTRIDE_NO_THREADS
#include <stdatomic.h>
typedef atomic_int Once;
#define ONCE_INIT 0
enum { POOL_HAS_THREADS = 0 };
#else
#include <pthread.h>
typedef pthread_once_t Once;
#define ONCE_INIT PTHREAD_ONCE_INIT
enum { POOL_HAS_THREADS = 1 };
#endif

void run_once(Once *once, void (*function)(void));

/* Calls `work` on this thread, and on up to `count` - 1 others that are free before that call
 * returns. So each call must go on until nothing is left to start. */
void pool_run(int count, void (*work)(void *argument), void *argument);
