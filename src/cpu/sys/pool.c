/* Workers start when first wanted, sleep when idle for some microseconds, and last as long as the
 * process. They help on the CPUs that the caller may use. */
#include "cpu/sys/pool.h"

#include <stdatomic.h>
#include <string.h>

#include "os/system.h"

/* A helper is at most one chunk behind, which is sooner than a sleeping caller would wake. */
enum { YIELDS_BEFORE_SLEEP = 400 };

/* Runs often follow each other, and waking a worker takes as long as moving a megabyte. */
enum { YIELDS_BEFORE_REST = 100 };

/* Lies on the stack of the thread that wants help. */
typedef struct PoolRequest {
    struct PoolRequest *_Atomic next;
    void (*work)(void *argument);
    void *argument;
    int wanted;
    atomic_int helping;
    Affinity affinity;
} PoolRequest;

static struct Pool {
    Lock lock;
    Condition posted, helped;
    PoolRequest *_Atomic requests; /* those that want more helpers */
    int workers;
} pool = {LOCK_INIT, CONDITION_INIT, CONDITION_INIT, NULL, 0};

static bool survives_fork;

/* A child has only the thread that forked, which was not in the pool. */
static void forget_workers(void) {
    pool = (struct Pool){LOCK_INIT, CONDITION_INIT, CONDITION_INIT, NULL, 0};
}

static void watch_forks(void) {
    survives_fork = on_fork(forget_workers);
}

static void serve(void *unused) {
    (void)unused;
    Affinity affinity;
    system_affinity(&affinity);
    for (;;) {
        lock_take(&pool.lock);
        while (!pool.requests)
            condition_wait(&pool.posted, &pool.lock);
        PoolRequest *request = pool.requests;
        if (--request->wanted == 0)
            pool.requests = request->next;
        atomic_fetch_add(&request->helping, 1);
        lock_give(&pool.lock);

        if (memcmp(&affinity, &request->affinity, sizeof affinity) != 0) {
            affinity = request->affinity;
            system_set_affinity(&affinity);
        }
        request->work(request->argument);

        lock_take(&pool.lock);
        if (atomic_fetch_sub(&request->helping, 1) == 1) /* the request may now be gone */
            condition_wake_all(&pool.helped);
        lock_give(&pool.lock);
        for (int i = 0; i < YIELDS_BEFORE_REST && !pool.requests; i++)
            thread_yield();
    }
}

static void post(PoolRequest *request) {
    static const Routine worker = {serve, NULL};
    int wanted = request->wanted;
    lock_take(&pool.lock);
    while (pool.workers < wanted && thread_start(&worker))
        pool.workers++;
    request->next = pool.requests;
    pool.requests = request;
    lock_give(&pool.lock);
    for (int i = 0; i < wanted; i++)
        condition_wake_one(&pool.posted);
}

static void withdraw(const PoolRequest *request) {
    lock_take(&pool.lock);
    for (PoolRequest *_Atomic *link = &pool.requests; *link; link = &(*link)->next) {
        if (*link == request) {
            *link = request->next;
            break;
        }
    }
    lock_give(&pool.lock);
}

static void await_helpers(PoolRequest *request) {
    for (int i = 0; i < YIELDS_BEFORE_SLEEP; i++) {
        if (!atomic_load(&request->helping))
            return;
        thread_yield();
    }
    lock_take(&pool.lock);
    while (atomic_load(&request->helping))
        condition_wait(&pool.helped, &pool.lock);
    lock_give(&pool.lock);
}

void pool_run(int count, void (*work)(void *argument), void *argument) {
    static Once watching = ONCE_INIT;
    run_once(&watching, watch_forks);
    if (count < 2 || !survives_fork) {
        work(argument);
        return;
    }
    PoolRequest request = {.work = work, .argument = argument, .wanted = count - 1};
    system_affinity(&request.affinity);
    post(&request);
    work(argument);
    withdraw(&request);
    await_helpers(&request);
}
