/* The library's threads, and the caller's. The tests share one pool, so their order matters. */
#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cpu/sys/pool.h"
#include "os/system.h"
#include "support/coverage.h"
#include "support/trial.h"

enum { SIDE = 200, CALLERS = 4 };
static uint32_t from[SIDE][SIDE];

static int thread_count(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    if (tasks)
        closedir(tasks);
    return count;
}

static rst_plan *plan_transpose(int threads, const rst_pool *pool) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_value y =
        rst_transpose(rst_input(graph, NULL, RST_UINT32, RST_DIMS(SIDE, SIDE)), RST_DIMS(1, 0));
    rst_options options = RST_OPTIONS_INIT;
    options.threads = threads;
    options.pool = pool;
    rst_plan *plan = rst_plan_new(&y, 1, &options, NULL);
    rst_graph_free(graph);
    return plan;
}

/* cmocka's assertions are for the main thread of the first process. */
static bool runs_right(const rst_plan *plan) {
    uint32_t(*to)[SIDE] = calloc(SIDE, sizeof *to);
    rst_tensor input = rst_plan_input(plan, 0), output = input;
    input.data = from;
    output.data = to;
    bool right = to && rst_plan_run(plan, &input, &output, NULL) == RST_OK;
    for (int i = 0; right && i < SIDE * SIDE; i++)
        right = to[i / SIDE][i % SIDE] == from[i % SIDE][i / SIDE];
    free(to);
    return right;
}

static void assert_child_succeeds(bool (*child)(const rst_plan *), const rst_plan *plan) {
    pid_t process = fork();
    if (process == 0) {
        alarm(60);
        _exit(!child(plan));
    }
    int status;
    assert_int_equal(waitpid(process, &status, 0), process);
    assert_int_equal(status, 0);
}

TEST(a_small_job_starts_no_thread) {
    int before = thread_count();
    rst_plan *plan = plan_transpose(8, NULL);
    assert_true(runs_right(plan));
    assert_int_equal(thread_count(), before);
    rst_plan_free(plan);
    pretend_large();
}

static void run_in_turn(void *calls, int count, void (*work)(void *), void *argument) {
    for (*(int *)calls = 0; *(int *)calls < count; ++*(int *)calls)
        work(argument);
}

TEST(the_callers_pool_replaces_ours) {
    int before = thread_count(), calls = 0;
    rst_plan *plan = plan_transpose(3, &(rst_pool){run_in_turn, &calls});
    assert_true(runs_right(plan));
    assert_int_equal(calls, 3);
    assert_int_equal(thread_count(), before);
    rst_plan_free(plan);
}

static bool stays_alone_on_one_cpu(const rst_plan *plan) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    int before = thread_count();
    return sched_setaffinity(0, sizeof one, &one) == 0 && runs_right(plan) &&
           thread_count() == before;
}

TEST(the_default_follows_the_affinity) {
    rst_plan *plan = plan_transpose(0, NULL);
    assert_child_succeeds(stays_alone_on_one_cpu, plan);
    rst_plan_free(plan);
}

/* No thread can start with a stack larger than the address space. */
static bool runs_with_no_thread_to_be_had(const rst_plan *plan) {
    pthread_attr_t attributes;
    return !pthread_attr_init(&attributes) &&
           !pthread_attr_setstacksize(&attributes, SIZE_MAX / 4) &&
           !pthread_setattr_default_np(&attributes) && runs_right(plan) && thread_count() == 1;
}

TEST(a_failed_start_means_fewer_threads) {
    rst_plan *plan = plan_transpose(4, NULL);
    assert_child_succeeds(runs_with_no_thread_to_be_had, plan);
    rst_plan_free(plan);
}

typedef struct {
    atomic_int arrived, blocking, cpus;
} Rendezvous;

/* Returns only once three threads are in it. */
static void meet(void *argument) {
    Rendezvous *meeting = argument;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    meeting->blocking += sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGTERM);
    meeting->cpus += (int)system_cpus();
    for (meeting->arrived++; meeting->arrived < 3;)
        sched_yield();
}

TEST(workers_last_and_block_signals) {
    int after_first = 0;
    for (int i = 0; i < 20; i++) {
        Rendezvous meeting = {0};
        pool_run(3, meet, &meeting);
        assert_int_equal(meeting.blocking, 2);
        after_first = i ? after_first : thread_count();
    }
    assert_int_equal(thread_count(), after_first);
}

TEST(workers_run_where_the_caller_may) {
    Affinity all, one = {{0}};
    system_affinity(&all);
    int cpu = sched_getcpu();
    one.bits[cpu / 64] = UINT64_C(1) << cpu % 64;
    for (int pinned = 1; pinned >= 0; pinned--) {
        system_set_affinity(pinned ? &one : &all);
        Rendezvous meeting = {0};
        pool_run(3, meet, &meeting);
        assert_int_equal(meeting.cpus, 3 * system_cpus());
    }
}

static void *run_often(void *plan) {
    for (int i = 0; i < 50; i++)
        if (!runs_right(plan))
            return NULL;
    return plan;
}

static bool runs_on_new_workers(const rst_plan *plan) {
    Rendezvous meeting = {0};
    pool_run(3, meet, &meeting);
    return runs_right(plan);
}

/* A sanitizer's own locks may be held when another thread forks. */
TEST(callers_share_a_plan_and_may_fork_meanwhile) {
    rst_plan *plan = plan_transpose(3, NULL);
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_create(&callers[i], NULL, run_often, plan), 0);
    for (int i = 0; i < 20 && !SANITIZED; i++)
        assert_child_succeeds(runs_on_new_workers, plan);
    for (int i = 0; i < CALLERS; i++) {
        void *result;
        pthread_join(callers[i], &result);
        assert_ptr_equal(result, plan);
    }
    rst_plan_free(plan);
}

int main(void) {
    unsetenv("RESTRIDE_THREADS");
    random_bytes((uint8_t *)from, sizeof from);
#ifdef __GLIBC__   /* the others limit the default size of a stack */
    if (SANITIZED) /* they stop at a thread that cannot start */
#endif
        cmocka_set_skip_filter("a_failed_start_means_fewer_threads");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_job_starts_no_thread),
        cmocka_unit_test(the_callers_pool_replaces_ours),
        cmocka_unit_test(the_default_follows_the_affinity),
        cmocka_unit_test(a_failed_start_means_fewer_threads),
        cmocka_unit_test(workers_last_and_block_signals),
        cmocka_unit_test(workers_run_where_the_caller_may),
        cmocka_unit_test(callers_share_a_plan_and_may_fork_meanwhile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
