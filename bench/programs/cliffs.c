/* The cliff finder: seeded random transposes and flips on one thread, each beside a plain copy. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "restride.h"
#include "timing/plain_copy.h"

enum { MAX_AXES = 12, HUGE_PAGE = 2 << 20, CHECKED_ELEMENTS = 2000, ROUNDS = 3, SAMPLES = 3 };
static const double SHORTEST_SAMPLE = 5e-5, CLIFF = 0.25;

typedef struct {
    int64_t first, count, least, most, worst, offset;
} Options;

typedef struct {
    int64_t seed, size, bytes;
    int64_t rank, shape[MAX_AXES], axes[MAX_AXES];
    int64_t flip_count, flips[MAX_AXES];
    double share;
} CliffCase;

/* ---- Drawing cases ---- */

static uint64_t state;

static uint64_t random_word(void) {
    uint64_t z = state += UINT64_C(0x9E3779B97F4A7C15);
    z = (z ^ z >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ z >> 27) * UINT64_C(0x94D049BB133111EB);
    return z ^ z >> 31;
}

static int64_t random_below(int64_t count) {
    uint64_t word = random_word();
    return count > 0 ? (int64_t)(word % (uint64_t)count) : 0;
}

static double random_fraction(void) {
    return ldexp((double)(random_word() >> 11), -53);
}

/* Each axis takes a random share of the elements that are left. A quarter are then made short, and
 * a quarter powers of two. The last to be drawn takes the rest. */
static void draw_shape(CliffCase *c, double elements) {
    for (int64_t left = c->rank; left; left--) {
        double extent = pow(elements, (0.4 + 1.2 * random_fraction()) / (double)left);
        int64_t kind = random_below(4);
        extent = left == 1   ? elements
                 : kind == 0 ? fmin(extent, (double)(2 + random_below(7)))
                 : kind == 1 ? exp2(round(log2(extent)))
                             : extent;
        int64_t at = c->rank - left, other = random_below(at + 1);
        c->shape[at] = c->shape[other];
        c->shape[other] = (int64_t)fmax(extent, 1);
        elements /= (double)c->shape[other];
        c->bytes *= c->shape[other];
    }
}

static bool is_plain_copy(const CliffCase *c) {
    for (int i = 0; i < c->rank; i++)
        if (c->axes[i] != i)
            return false;
    return !c->flip_count;
}

static CliffCase draw_case(int64_t seed, const Options *options) {
    static const int64_t sizes[] = {1, 1, 1, 2, 2, 2, 4, 4, 4, 4, 8, 8, 16, 3, 6, 12};
    static const int64_t ranks[] = {2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5, 5, 6, 7, 9, MAX_AXES};
    state = (uint64_t)seed;
    state = random_word();
    double bytes = (double)options->least *
                   pow((double)options->most / (double)options->least, random_fraction());
    CliffCase c;
    do {
        c = (CliffCase){
            .seed = seed, .size = sizes[random_below(16)], .rank = ranks[random_below(16)]};
        c.bytes = c.size;
        draw_shape(&c, bytes / (double)c.size);
        for (int i = 0; i < c.rank; i++) {
            int64_t other = random_below(i + 1);
            c.axes[i] = c.axes[other];
            c.axes[other] = i;
            if (!random_below(4))
                c.flips[c.flip_count++] = i;
        }
    } while (is_plain_copy(&c) || c.bytes < options->least * 9 / 10 || c.bytes > options->most);
    return c;
}

/* ---- Running them ---- */

typedef struct {
    const CliffCase *c;
    uint8_t *dst, *src;
    int64_t shape[MAX_AXES]; /* of the output */
    rst_tensor input, output;
    rst_plan *plan;
} CliffTrial;

static bool trial_init(CliffTrial *trial, const CliffCase *c, uint8_t *dst, uint8_t *src) {
    rst_dtype dtype = RST_OPAQUE(c->size, 0);
    *trial = (CliffTrial){.c = c, .dst = dst, .src = src};
    for (int i = 0; i < c->rank; i++)
        trial->shape[i] = c->shape[c->axes[i]];
    trial->input = (rst_tensor){.data = src, .dtype = dtype, .rank = (int)c->rank};
    trial->output = trial->input;
    trial->output.data = dst;
    trial->input.shape = c->shape;
    trial->output.shape = trial->shape;

    rst_graph *graph = rst_graph_new(NULL);
    rst_value x = rst_input(graph, "x", dtype, (rst_dims){c->shape, c->rank});
    x = rst_transpose(rst_flip(x, (rst_dims){c->flips, c->flip_count}),
                      (rst_dims){c->axes, c->rank});
    trial->plan =
        rst_plan_new(&x, 1, &(rst_options){.size = sizeof(rst_options), .threads = 1}, NULL);
    rst_graph_free(graph);
    return trial->plan && rst_plan_run(trial->plan, &trial->input, &trial->output, NULL) == RST_OK;
}

static bool is_right(const CliffTrial *trial) {
    const CliffCase *c = trial->c;
    for (int n = 0; n < CHECKED_ELEMENTS; n++) {
        int64_t index[MAX_AXES], to = 0, from = 0;
        for (int i = 0; i < c->rank; i++) {
            index[c->axes[i]] = random_below(trial->shape[i]);
            to = to * trial->shape[i] + index[c->axes[i]];
        }
        for (const int64_t *axis = c->flips; axis < c->flips + c->flip_count; axis++)
            index[*axis] = c->shape[*axis] - 1 - index[*axis];
        for (int i = 0; i < c->rank; i++)
            from = from * c->shape[i] + index[i];
        if (memcmp(trial->dst + to * c->size, trial->src + from * c->size, (size_t)c->size) != 0)
            return false;
    }
    return true;
}

static double seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

typedef enum { OURS, MEMCPY, STREAM, CONTENDERS } CliffContender;

/* Improves on the least time for one call. */
static double sample(const CliffTrial *trial, CliffContender who, double best) {
    int64_t calls = (int64_t)ceil(SHORTEST_SAMPLE / best);
    double start = seconds();
    for (int64_t i = 0; i < calls; i++) {
        if (who == OURS)
            rst_plan_run(trial->plan, &trial->input, &trial->output, NULL);
        else
            plain_copy(trial->dst, trial->src, (size_t)trial->c->bytes, who == STREAM, 1);
    }
    return fmin(best, (seconds() - start) / (double)calls);
}

static double share_of(const CliffTrial *trial) {
    double best[CONTENDERS] = {1e9, 1e9, 1e9};
    int samples = trial->c->bytes > 32 << 20 ? 1 : SAMPLES; /* no cache holds more */
    for (int round = 0; round < ROUNDS; round++)
        for (CliffContender who = OURS; who < CONTENDERS; who++)
            for (int i = 0; i < samples; i++)
                best[who] = sample(trial, who, best[who]);

    return fmin(best[MEMCPY], best[STREAM]) / best[OURS];
}

static uint8_t *random_buffer(const Options *options) {
    size_t bytes = (size_t)(options->most / HUGE_PAGE + 2) * HUGE_PAGE;
    uint64_t *words = aligned_alloc(HUGE_PAGE, bytes);
    if (!words)
        return NULL;
#ifdef MADV_HUGEPAGE
    madvise(words, bytes, MADV_HUGEPAGE);
#endif
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        words[i] = random_word();
    return (uint8_t *)words + options->offset;
}

/* ---- Reporting ---- */

static void print_tuple(const char *name, const int64_t *values, int64_t count) {
    printf(" %s (", name);
    for (int i = 0; i < count; i++)
        printf("%s%" PRId64, i ? "," : "", values[i]);
    printf(")");
}

static void print_case(const CliffCase *c) {
    printf("%5.2f seed %-5" PRId64 "%7" PRId64 " KiB of %2" PRId64 " B", c->share, c->seed,
           c->bytes >> 10, c->size);
    print_tuple("shape", c->shape, c->rank);
    print_tuple("flip", c->flips, c->flip_count);
    print_tuple("transpose", c->axes, c->rank);
    printf("\n");
}

/* Of the sorted cases of [least, stop) bytes. */
static void print_summary(const CliffCase *cases, int64_t count, int64_t least, int64_t stop) {
    int64_t members = 0, cliffs = 0;
    double logs = 0, worst = INFINITY;
    for (const CliffCase *c = cases; c < cases + count; c++) {
        if (c->bytes >= least && c->bytes < stop) {
            members++;
            cliffs += c->share < CLIFF;
            logs += log(c->share);
            worst = fmin(worst, c->share);
        }
    }
    if (members)
        printf("%7" PRId64 " to %7" PRId64 " KiB %6" PRId64 " %6.2f %6.2f %10.1f%%\n", least >> 10,
               stop >> 10, members, exp(logs / (double)members), worst,
               100 - 100 * (double)cliffs / (double)members);
}

static int by_share(const void *a, const void *b) {
    double first = ((const CliffCase *)a)->share, second = ((const CliffCase *)b)->share;
    return (first > second) - (first < second);
}

static void report(CliffCase *cases, const Options *options) {
    qsort(cases, (size_t)options->count, sizeof *cases, by_share);
    for (int i = 0; i < options->worst && i < options->count; i++)
        print_case(&cases[i]);
    printf("\n%22s %6s %6s %6s  reach %.2f\n", "", "cases", "mean", "least", CLIFF);
    for (int64_t least = 0, stop = 16 << 10; least < options->most; least = stop, stop *= 4)
        print_summary(cases, options->count, least, stop + (stop == options->most));
    print_summary(cases, options->count, 0, options->most + 1);
}

static bool parse_options(Options *options, char **argv) {
    const struct {
        const char *name;
        int64_t *value;
    } known[] = {{"--first", &options->first}, {"--count", &options->count},
                 {"--least", &options->least}, {"--most", &options->most},
                 {"--worst", &options->worst}, {"--offset", &options->offset}};
    for (char *end; *argv; argv += 2) {
        size_t i = 0;
        while (i < sizeof known / sizeof *known && strcmp(known[i].name, *argv) != 0)
            i++;
        if (i == sizeof known / sizeof *known || !argv[1])
            return false;
        *known[i].value = strtoll(argv[1], &end, 10);
        if (*end || *known[i].value < 0 || *known[i].value > INT64_C(1) << 36)
            return false;
    }
    return options->count && options->least >= 64 && options->most >= 2 * options->least &&
           options->offset < HUGE_PAGE;
}

/* A lone case also prints its plan. */
static bool run_cases(CliffCase *cases, const Options *options, uint8_t *dst, uint8_t *src) {
    for (CliffCase *c = cases; c < cases + options->count; c++) {
        *c = draw_case(options->first + (c - cases), options);
        CliffTrial trial;
        if (!trial_init(&trial, c, dst, src) || !is_right(&trial)) {
            printf("no result or a wrong one:\n");
            print_case(c);
            return false;
        }
        char plan[4096];
        if (options->count == 1 && rst_plan_explain(trial.plan, plan, sizeof plan))
            printf("%s", plan);
        c->share = share_of(&trial);
        rst_plan_free(trial.plan);
    }
    report(cases, options);
    return true;
}

int main(int argc, char **argv) {
    Options options = {.count = 3000, .least = 4 << 10, .most = 256 << 20, .worst = 30};
    if (argc < 1 || !parse_options(&options, argv + 1)) {
        fprintf(stderr, "options: --first SEED, --count CASES, --least BYTES, --most BYTES, "
                        "--worst CASES, --offset BYTES\n");
        return 2;
    }
    uint8_t *dst = random_buffer(&options), *src = random_buffer(&options);
    CliffCase *cases = calloc((size_t)options.count, sizeof *cases);
    bool done = dst && src && cases && run_cases(cases, &options, dst, src);
    free(cases);
    return !done;
}
