/* threads.h in a build without threads: none can be started, so none is waited for. */
#include "os/threads.h"

#include <time.h>

void thread_yield(void) {
#if defined(__unix__) && !defined(__wasm__) || defined(__APPLE__)
    nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
#endif
}

void lock_take(Lock *lock) {
    while (atomic_exchange(lock, 1))
        thread_yield();
}

void lock_give(Lock *lock) {
    atomic_store(lock, 0);
}

void run_once(Once *once, void (*function)(void)) {
    enum { NOT_STARTED = ONCE_INIT, RUNNING, DONE };
    int state = NOT_STARTED;
    if (atomic_load(once) == DONE)
        return;
    if (atomic_compare_exchange_strong(once, &state, RUNNING)) {
        function();
        atomic_store(once, DONE);
    }
    while (atomic_load(once) != DONE)
        thread_yield();
}

void condition_wait(Condition *condition, Lock *lock) {
    (void)condition, (void)lock;
}

void condition_wake_one(Condition *condition) {
    (void)condition;
}

void condition_wake_all(Condition *condition) {
    (void)condition;
}

bool thread_start(const Routine *routine) {
    return (void)routine, false;
}

bool on_fork(void (*function)(void)) {
    return (void)function, false;
}
