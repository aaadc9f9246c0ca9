#include "cpu/sys/pool.h"

/* The caller may still have threads of its own. */
void run_once(Once *once, void (*function)(void)) {
    enum { NOT_STARTED = ONCE_INIT, RUNNING, DONE };
    int state = NOT_STARTED;
    if (atomic_compare_exchange_strong(once, &state, RUNNING)) {
        function();
        atomic_store(once, DONE);
    }
    while (atomic_load(once) != DONE)
        continue;
}

void pool_run(int count, void (*work)(void *argument), void *argument) {
    (void)count;
    work(argument);
}
