#include "os/threads.h"

#include <sched.h>
#include <signal.h>
#include <stddef.h>

#ifdef __APPLE__
#include <dlfcn.h>
#endif

/* musl's default would leave a worker little beside its workspace. */
enum { LEAST_STACK = 512 << 10 };

void lock_take(Lock *lock) {
    pthread_mutex_lock(lock);
}

void lock_give(Lock *lock) {
    pthread_mutex_unlock(lock);
}

void run_once(Once *once, void (*function)(void)) {
    pthread_once(once, function);
}

void condition_wait(Condition *condition, Lock *lock) {
#ifdef PTHREAD_CANCEL_DISABLE
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    pthread_cond_wait(condition, lock);
    pthread_setcancelstate(state, &state);
#else /* Android cannot cancel threads */
    pthread_cond_wait(condition, lock);
#endif
}

void condition_wake_one(Condition *condition) {
    pthread_cond_signal(condition);
}

void condition_wake_all(Condition *condition) {
    pthread_cond_broadcast(condition);
}

static void *enter(void *argument) {
    const Routine *routine = argument;
    routine->run(routine->argument);
    return NULL;
}

/* Threads outlive dlclose, so their code must stay. Elsewhere, the linker sees to that. */
static void stay_loaded(void) {
#ifdef __APPLE__
    static const char anchor;
    Dl_info image;
    if (dladdr(&anchor, &image))
        dlopen(image.dli_fname, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD | RTLD_NODELETE);
#endif
}

/* The signals that a fault raises stay open: blocked, they would end the process without running
 * its handler. */
static bool create_deaf(const pthread_attr_t *attributes, const Routine *routine) {
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, attributes, enter, (void *)routine) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

bool thread_start(const Routine *routine) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    size_t stack;
    if (pthread_attr_getstacksize(&attributes, &stack) == 0 && stack < LEAST_STACK)
        pthread_attr_setstacksize(&attributes, LEAST_STACK);
    stay_loaded();
    bool started = create_deaf(&attributes, routine);
    pthread_attr_destroy(&attributes);
    return started;
}

void thread_yield(void) {
    sched_yield();
}

bool on_fork(void (*function)(void)) {
    return pthread_atfork(NULL, NULL, function) == 0;
}
