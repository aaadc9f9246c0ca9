/* One rank's planning in a world that is simulated: all but the collectives and the message
 * buffers. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "mpi/schedule/fingerprint.h"
#include "mpi/schedule/schedule.h"

enum { BOX_WORDS = 9, RANK_WORDS = 2 * BOX_WORDS }; /* the starts, stops and strides of 3 axes */

typedef struct {
    const char *name, *text;
    int64_t shape[3];
    int divided[2][2]; /* the axes of the input and of the output; a second of -1 makes slabs */
} PlanningCase;

static size_t allocated;

static void *allocate(void *context, size_t size) {
    (void)context;
    allocated += size;
    return malloc(size);
}

static void release(void *context, void *memory) {
    (void)context;
    free(memory);
}

static double milliseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec * 1e-6;
}

static void divide(int64_t *box, rst_value value, const int *axes, int ranks, int rank) {
    rst_dims shape = node_shape(value);
    if (axes[1] < 0)
        rst_mpi_slab(shape, axes[0], ranks, rank, box, box + 3, NULL);
    else
        rst_mpi_pencil(shape, axes[0], axes[1], ranks, rank, box, box + 3, NULL);
    for (int64_t i = 3, stride = dtype_size(value->dtype); i--; stride *= box[3 + i] - box[i])
        box[6 + i] = stride;
}

/* Gives the time, or NaN. */
static double plan(rst_value y, World world, int rank, MessageQueue *sends) {
    const int64_t *own = world.boxes + (ptrdiff_t)RANK_WORDS * rank;
    rst_mpi_box held = {own, own + 3, NULL}, wanted = {own + BOX_WORDS, own + BOX_WORDS + 3, NULL};
    rst_error error;
    Arena arena = arena_new(&(rst_allocator){allocate, release, NULL}, &error);
    allocated = (size_t)world.ranks * RANK_WORDS * sizeof *own;
    MpiJob job;
    Fingerprint print;
    ExchangePlan schedule = {0};
    double start = milliseconds();
    bool done =
        mpi_job_init(&job, &y, 1, &held, &wanted, &(rst_mpi_options)RST_MPI_OPTIONS_INIT, &arena) &&
        (fingerprint_init(&print, &job),
         schedule_init(&schedule, &job, world, rank, &arena, &arena));
    double time = milliseconds() - start;
    *sends = schedule.queues[SENDS];
    arena_free(&arena);
    return done ? time : NAN;
}

static bool measure(const PlanningCase *c, int ranks) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_value x = rst_input(graph, "x", RST_FLOAT64, (rst_dims){c->shape, 3}),
              y = *rst_parse(graph, c->text).values;
    int64_t(*boxes)[RANK_WORDS] = calloc((size_t)ranks, sizeof *boxes);
    for (int r = 0; boxes && r < ranks; r++) {
        divide(boxes[r], x, c->divided[0], ranks, r);
        divide(boxes[r] + BOX_WORDS, y, c->divided[1], ranks, r);
    }
    MessageQueue sends = {0};
    double best = NAN;
    for (int round = 0; boxes && round < 5; round++)
        best = fmin(best, plan(y, (World){*boxes, ranks}, ranks / 3, &sends));
    printf("%-28s %6d %7.2f %7zu %9" PRId64 " %11s\n", c->name, ranks, best, allocated >> 10,
           sends.count, bytes_text(sends.bytes).text);
    free(boxes);
    rst_graph_free(graph);
    return !isnan(best);
}

int main(void) {
    static const PlanningCase cases[] = {
        {"slabs, all to all", "x.transpose(1, 0, 2)", {20000, 30000, 16}, {{0, -1}, {0, -1}}},
        {"pencils", "x.transpose(0, 2, 1)", {4000, 3000, 2049}, {{0, 1}, {0, 1}}},
        {"roll, pad, cast and pencils",
         "pad(roll(x, (7, 1500, 9), (0, 1, 2)), 2, mode='reflect').T.astype('f4')",
         {4000, 3000, 2049},
         {{0, 1}, {0, 1}}},
    };
    printf("%-28s %6s %7s %7s %9s %11s\n", "", "ranks", "ms", "KiB", "messages", "sent");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        for (int ranks = 1024; ranks <= 16384; ranks *= 4)
            if (!measure(&cases[i], ranks))
                return 1;
    return 0;
}
