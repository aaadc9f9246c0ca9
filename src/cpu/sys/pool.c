/* Workers start when first wanted, sleep when idle for some microseconds, and last as long as the
 * process. They help on the CPUs that the caller may use. */
#include "cpu/sys/pool.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "cpu/sys/system.h"

/* A helper is at most one chunk behind, which is sooner than a sleeping caller would wake. */
enum { YIELDS_BEFORE_SLEEP = 400 };

/* Runs often follow each other, and waking a worker takes as long as moving a megabyte. */
enum { YIELDS_BEFORE_REST = 100 };

/* Lies on the stack of the thread that wants help. */
typedef struct Request {
    struct Request *_Atomic next;
    void (*work)(void *argument);
    void *argument;
    int wanted;
    atomic_int helping;
    Affinity affinity;
} Request;

static struct Pool {
    pthread_mutex_t lock;
    pthread_cond_t posted, helped;
    Request *_Atomic requests; /* those that want more helpers */
    int workers;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, 0};

static bool survives_fork;

void run_once(Once *once, void (*function)(void)) {
    pthread_once(once, function);
}

/* A child has only the thread that forked, which was not in the pool. */
static void forget_workers(void) {
    pool = (struct Pool){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                         PTHREAD_COND_INITIALIZER, NULL, 0};
}

static void watch_forks(void) {
    survives_fork = pthread_atfork(NULL, NULL, forget_workers) == 0;
}

static void *serve(void *unused) {
    Affinity affinity;
    system_affinity(&affinity);
    for (;;) {
        pthread_mutex_lock(&pool.lock);
        while (!pool.requests)
            pthread_cond_wait(&pool.posted, &pool.lock);
        Request *request = pool.requests;
        if (--request->wanted == 0)
            pool.requests = request->next;
        atomic_fetch_add(&request->helping, 1);
        pthread_mutex_unlock(&pool.lock);

        system_move(&affinity, &request->affinity);
        request->work(request->argument);

        pthread_mutex_lock(&pool.lock);
        if (atomic_fetch_sub(&request->helping, 1) == 1) /* the request may now be gone */
            pthread_cond_broadcast(&pool.helped);
        pthread_mutex_unlock(&pool.lock);
        for (int i = 0; i < YIELDS_BEFORE_REST && !pool.requests; i++)
            sched_yield();
    }
    return unused;
}

/* Workers leave signals to the program's own threads, except those that a fault raises: blocked,
 * these would end the process without running its handler. */
static void start_workers(int count) {
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    for (pthread_t thread; pool.workers < count && pthread_create(&thread, NULL, serve, NULL) == 0;
         pool.workers++)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void post(Request *request) {
    int wanted = request->wanted;
    pthread_mutex_lock(&pool.lock);
    if (pool.workers < wanted)
        start_workers(wanted);
    request->next = pool.requests;
    pool.requests = request;
    pthread_mutex_unlock(&pool.lock);
    for (int i = 0; i < wanted; i++)
        pthread_cond_signal(&pool.posted);
}

static void withdraw(const Request *request) {
    pthread_mutex_lock(&pool.lock);
    for (Request *_Atomic *link = &pool.requests; *link; link = &(*link)->next) {
        if (*link == request) {
            *link = request->next;
            break;
        }
    }
    pthread_mutex_unlock(&pool.lock);
}

static void await_helpers(Request *request) {
    for (int i = 0; i < YIELDS_BEFORE_SLEEP; i++) {
        if (!atomic_load(&request->helping))
            return;
        sched_yield();
    }
    int cancellable; /* a thread cancelled here would leave helpers on its stack */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
    pthread_mutex_lock(&pool.lock);
    while (atomic_load(&request->helping))
        pthread_cond_wait(&pool.helped, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
    pthread_setcancelstate(cancellable, &cancellable);
}

void pool_run(int count, void (*work)(void *argument), void *argument) {
    static Once watching = ONCE_INIT;
    run_once(&watching, watch_forks);
    if (count < 2 || !survives_fork) {
        work(argument);
        return;
    }
    Request request = {.work = work, .argument = argument, .wanted = count - 1};
    system_affinity(&request.affinity);
    post(&request);
    work(argument);
    withdraw(&request);
    await_helpers(&request);
}
