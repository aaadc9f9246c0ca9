/* Threads, and the means for them to take turns. */
#pragma once

#include <stdbool.h>

#if defined(RESTRIDE_NO_THREADS)

#include <stdatomic.h>
typedef atomic_int Lock, Once;
typedef char Condition;
#define LOCK_INIT 0
#define ONCE_INIT 0
#define CONDITION_INIT 0
#define HAS_THREADS 0

#elif defined(_WIN32)

/* Each is one word to the system, so its header and that header's many macros can stay out. */
typedef void *Lock, *Once, *Condition;
#define LOCK_INIT 0
#define ONCE_INIT 0
#define CONDITION_INIT 0
#define HAS_THREADS 1

#else

#include <pthread.h>
typedef pthread_mutex_t Lock;
typedef pthread_once_t Once;
typedef pthread_cond_t Condition;
#define LOCK_INIT PTHREAD_MUTEX_INITIALIZER
#define ONCE_INIT PTHREAD_ONCE_INIT
#define CONDITION_INIT PTHREAD_COND_INITIALIZER
#define HAS_THREADS 1

#endif

/* These three also work in a build without threads, since its caller may have some. */
void lock_take(Lock *lock);
void lock_give(Lock *lock);
void run_once(Once *once, void (*function)(void));

/* It may return early. The thread cannot be cancelled meanwhile, since others may use its stack. */
void condition_wait(Condition *condition, Lock *lock);
void condition_wake_one(Condition *condition);
void condition_wake_all(Condition *condition);

typedef struct {
    void (*run)(void *argument);
    void *argument;
} Routine;

/* Starts a thread that lasts as long as the process, as `routine` must. It leaves signals to the
 * program's own threads. */
bool thread_start(const Routine *routine);

void thread_yield(void);

/* Has the child of each later fork call `function`. */
bool on_fork(void (*function)(void));
