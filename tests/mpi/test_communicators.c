/* How many communicators plans take, and what happens when there is none left. With the argument
 * `threads`, a rank has MPI_THREAD_MULTIPLE. */
#include <pthread.h>

#include "ranks.h"

enum { SIDE = 12, MAX_COMMUNICATORS = 1 << 17 };

static rst_error error;

/* It reverses a vector, of which each rank has SIDE elements. */
static rst_mpi_plan *plan_on(MPI_Comm communicator) {
    const int64_t start = (int64_t)rank * SIDE, stop = start + SIDE;
    const rst_mpi_box box = {&start, &stop, NULL};
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", RST_INT32, RST_DIMS((int64_t)ranks * SIDE));
    rst_mpi_plan *plan = rst_mpi_plan_new(communicator, rst_parse(graph, "x[::-1]").values, 1, &box,
                                          &box, NULL, &error);
    rst_graph_free(graph);
    return plan;
}

/* On the numbers that count up from `first`. */
static bool runs_right(rst_mpi_plan *plan, int32_t first) {
    int32_t from[SIDE], to[SIDE];
    for (int i = 0; i < SIDE; i++)
        from[i] = first + rank * SIDE + i;
    rst_tensor input = rst_mpi_plan_input(plan, 0), output = rst_mpi_plan_output(plan, 0);
    input.data = from;
    output.data = to;
    bool is_right = rst_mpi_plan_run(plan, &input, &output, NULL) == RST_OK;
    for (int i = 0; is_right && i < SIDE; i++)
        is_right = to[i] == first + (ranks - rank) * SIDE - 1 - i;
    return is_right;
}

/* MPI's profiling interface counts the duplicates that are alive. */
static _Atomic int duplicates;

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm) {
    int code = PMPI_Comm_dup(comm, newcomm);
    duplicates += code == MPI_SUCCESS;
    return code;
}

int MPI_Comm_free(MPI_Comm *comm) {
    duplicates--;
    return PMPI_Comm_free(comm);
}

static int none_is_left_over(void **state) {
    (void)state;
    assert_int_equal(duplicates, 0);
    return 0;
}

TEST(thousands_of_plans_share_one) {
    enum { COUNT = 5000, STEP = 7 };
    static rst_mpi_plan *plans[COUNT];
    for (int i = 0; i < COUNT; i++)
        assert_non_null(plans[i] = plan_on(MPI_COMM_WORLD));
    assert_null(rst_mpi_plan_new(MPI_COMM_WORLD, NULL, 0, NULL, NULL, NULL, &error));
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(duplicates, 1);
        assert_true(runs_right(plans[i * STEP % COUNT], i));
        rst_mpi_plan_free(plans[i * STEP % COUNT]);
    }
}

TEST(a_rank_may_free_its_last_plan_later_than_another) {
    rst_mpi_plan *old = plan_on(MPI_COMM_WORLD);
    rst_mpi_plan_free(rank ? NULL : old);
    rst_mpi_plan *plans[] = {plan_on(MPI_COMM_WORLD), plan_on(MPI_COMM_WORLD)};
    rst_mpi_plan_free(rank ? old : NULL);
    assert_int_equal(duplicates, 1);
    for (int i = 0; i < 2; i++) {
        assert_true(runs_right(plans[i], i));
        rst_mpi_plan_free(plans[i]);
    }
}

TEST(plans_outlive_their_communicator_and_a_copy_has_its_own) {
    MPI_Comm first, copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &first);
    rst_mpi_plan *plans[4] = {plan_on(first)};
    MPI_Comm_dup(first, &copy);
    plans[1] = plan_on(copy);
    plans[2] = plan_on(first);
    MPI_Comm_free(&first);
    MPI_Comm_free(&copy);
    assert_int_equal(duplicates, 2);
    MPI_Comm_dup(MPI_COMM_WORLD, &first); /* which may have the handle of one of those */
    plans[3] = plan_on(first);
    MPI_Comm_free(&first);
    assert_int_equal(duplicates, 3);
    for (int i = 0; i < 4; i++) {
        assert_true(runs_right(plans[i], i));
        rst_mpi_plan_free(plans[i]);
    }
}

static int free_plan(MPI_Comm communicator, int key, void *plan, void *context) {
    (void)communicator, (void)key, (void)context;
    rst_mpi_plan_free(plan);
    return MPI_SUCCESS;
}

TEST(a_plan_may_be_an_attribute_of_its_communicator) {
    int key;
    MPI_Comm communicator;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_plan, &key, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &communicator);
    MPI_Comm_set_attr(communicator, key, plan_on(communicator));
    assert_int_equal(duplicates, 2);
    MPI_Comm_free(&communicator);
    MPI_Comm_free_keyval(&key);
}

static void assert_errors_are_fatal(void) {
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
    assert_true(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
}

TEST(the_lack_of_a_communicator_is_an_error) {
    static MPI_Comm hoard[MAX_COMMUNICATORS];
#ifdef OPEN_MPI /* after a failed MPI_Comm_dup, it uses memory that it has freed */
    skip();
#endif
    int count = 0;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    while (MPI_Comm_dup(MPI_COMM_SELF, &hoard[count]) == MPI_SUCCESS)
        assert_true(++count < MAX_COMMUNICATORS);
    assert_null(plan_on(MPI_COMM_WORLD));
    assert_all_were_told(&error, RST_ERROR_SYSTEM, "no communicator left");
    assert_null(strchr(error.message, '\n'));
    assert_errors_are_fatal();

    while (count)
        MPI_Comm_free(&hoard[--count]);
    rst_mpi_plan *plan = plan_on(MPI_COMM_WORLD);
    assert_true(runs_right(plan, 0));
    assert_errors_are_fatal();
    rst_mpi_plan_free(plan);
}

/* A rank that shared one would not match the others. */
TEST(if_any_rank_has_threads_each_plan_has_its_own) {
    rst_mpi_plan *plans[] = {plan_on(MPI_COMM_WORLD), plan_on(MPI_COMM_WORLD)};
    assert_int_equal(duplicates, 2);
    for (int i = 0; i < 2; i++) {
        assert_true(runs_right(plans[i], i));
        rst_mpi_plan_free(plans[i]);
    }
}

typedef struct {
    rst_mpi_plan *plan;
    int32_t first, wrong_runs;
} Runner;

static void *run_and_free(void *argument) {
    Runner *runner = argument;
    for (int i = 0; i < 50; i++)
        runner->wrong_runs += !runs_right(runner->plan, runner->first + i);
    rst_mpi_plan_free(runner->plan);
    return NULL;
}

TEST(two_threads_run_two_plans_at_once) {
    Runner runners[] = {{plan_on(MPI_COMM_WORLD), 0, 0}, {plan_on(MPI_COMM_WORLD), 1000, 0}};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run_and_free, &runners[rank % 2]), 0);
    run_and_free(&runners[1 - rank % 2]);
    pthread_join(thread, NULL);
    assert_int_equal(runners[0].wrong_runs + runners[1].wrong_runs, 0);
}

#define COUNTED(test) cmocka_unit_test_teardown(test, none_is_left_over)

int main(int count, char **arguments) {
    int has_threads = count > 1 && !strcmp(arguments[1], "threads"), with_threads;
    start_mpi(has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    MPI_Allreduce(&has_threads, &with_threads, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    const struct CMUnitTest on_none[] = {
        COUNTED(thousands_of_plans_share_one),
        COUNTED(a_rank_may_free_its_last_plan_later_than_another),
        COUNTED(plans_outlive_their_communicator_and_a_copy_has_its_own),
        COUNTED(a_plan_may_be_an_attribute_of_its_communicator),
        COUNTED(the_lack_of_a_communicator_is_an_error),
    };
    const struct CMUnitTest on_some[] = {COUNTED(if_any_rank_has_threads_each_plan_has_its_own)};
    const struct CMUnitTest on_all[] = {
        COUNTED(two_threads_run_two_plans_at_once),
        COUNTED(the_lack_of_a_communicator_is_an_error),
    };
    int failures = with_threads == 0      ? cmocka_run_group_tests(on_none, NULL, NULL)
                   : with_threads < ranks ? cmocka_run_group_tests(on_some, NULL, NULL)
                                          : cmocka_run_group_tests(on_all, NULL, NULL);
    MPI_Finalize();
    return failures;
}
