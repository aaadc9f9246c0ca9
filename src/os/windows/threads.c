#include "os/threads.h"

#include <process.h>
#include <windows.h>

enum { STACK_BYTES = 1 << 20 };

_Static_assert(sizeof(Lock) == sizeof(SRWLOCK) && sizeof(Once) == sizeof(INIT_ONCE) &&
                   sizeof(Condition) == sizeof(CONDITION_VARIABLE),
               "threads.h has the sizes of the system's types");

void lock_take(Lock *lock) {
    AcquireSRWLockExclusive((SRWLOCK *)lock);
}

void lock_give(Lock *lock) {
    ReleaseSRWLockExclusive((SRWLOCK *)lock);
}

void run_once(Once *once, void (*function)(void)) {
    BOOL is_pending;
    if (InitOnceBeginInitialize((INIT_ONCE *)once, 0, &is_pending, NULL) && is_pending) {
        function();
        InitOnceComplete((INIT_ONCE *)once, 0, NULL);
    }
}

void condition_wait(Condition *condition, Lock *lock) {
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)lock, INFINITE, 0);
}

void condition_wake_one(Condition *condition) {
    WakeConditionVariable((CONDITION_VARIABLE *)condition);
}

void condition_wake_all(Condition *condition) {
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

static unsigned __stdcall enter(void *argument) {
    const Routine *routine = argument;
    routine->run(routine->argument);
    return 0;
}

/* Threads outlive FreeLibrary, so their code must stay. */
static bool stay_loaded(void) {
    static const char anchor = 0;
    HMODULE module;
    return GetModuleHandleExA(
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, &anchor, &module);
}

bool thread_start(const Routine *routine) {
    uintptr_t thread = stay_loaded() ? _beginthreadex(NULL, STACK_BYTES, enter, (void *)routine,
                                                      STACK_SIZE_PARAM_IS_A_RESERVATION, NULL)
                                     : 0;
    if (thread)
        CloseHandle((HANDLE)thread); /* NOLINT(performance-no-int-to-ptr) */
    return thread != 0;
}

void thread_yield(void) {
    SwitchToThread();
}

bool on_fork(void (*function)(void)) {
    return (void)function, true;
}
