/* Every combination of a task's choices, each forced on a layout that suits its body. */
#include <stdio.h>

#include "support/coverage.h"
#include "support/trial.h"

/* Of x, which has the shape (rows, columns, 3). */
static const struct {
    int body, forced;
    const char *text;
} layouts[] = {
    {NO_BODY, BODY_MOVE, "x[:, 1:]"},
    {BODY_FILL, BODY_MOVE, "broadcast_to(x[:, :, :1], (x.shape[0], x.shape[1], 40))"},
    {BODY_REVERSE, BODY_MOVE, "x[:, ::-1]"},
    {BODY_INTERLEAVE, BODY_MOVE, "x.reshape(3, -1).T"},
    {BODY_DEINTERLEAVE, BODY_MOVE, "x.transpose(2, 0, 1)"},
    {BODY_SHUFFLE, BODY_MOVE, "x[:, :, ::-1]"},
    {BODY_MOVE, BODY_MOVE, "x.transpose(1, 0, 2)"},
    {BODY_JOIN, BODY_MOVE, "x[::-1]"},
    {BODY_STREAMED_TRANSPOSE, BODY_TRANSPOSE, "x.reshape(x.shape[0], -1)[:, :256].T"},
    {BODY_TRANSPOSE, BODY_TRANSPOSE, "x.reshape(x.shape[0], -1)[:, :50].T"},
    {BODY_TWO_STAGE, BODY_TWO_STAGE, "x[:50].T"},
    {BODY_GATHER, BODY_MOVE, "x[:, [5, 0, 9, 9, 2, 7, 1, 30, 4]]"},
    {BODY_OUTER_GATHER, BODY_MOVE, "x[:60].reshape(10, -1, 3)[[5, 0, 9, 9, 2, 7, 1, 3, 8]].mT"},
};

static char text[256];

static void try_text(void) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", RST_UINT8, RST_DIMS(random_in(64, 100), random_in(100, 200), 3));
    rst_results results = rst_parse(graph, text);
    trial_run(graph, results.values, 1, false);
}

static bool is_possible(int body, bool has_steps, int store, int prefetch) {
    const Kernels *kernels = &machine_get(NULL)->kernels;
    if ((store == STORE_STAGED || store == STORE_DIRECT) && !kernels_can_stream(kernels))
        return false;
    if (body == BODY_GATHER ||
        body == BODY_OUTER_GATHER) /* where it reads is not known beforehand */
        return prefetch == PREFETCH_NONE;
    if (body == NO_BODY)
        return has_steps;
    if (body == BODY_JOIN)
        return store == STORE_DIRECT && !has_steps;
    if (body == BODY_STREAMED_TRANSPOSE)
        return !COMPACT && store == STORE_DIRECT && !has_steps && prefetch == PREFETCH_IN_BODY;
    return kernels->fast_shuffle || (body != BODY_SHUFFLE && body != BODY_REVERSE);
}

TEST(every_combination_matches_the_reference) {
    static const char *const epilogues[] = {"", ".astype('float32') * 0.25",
                                            ".astype('int64') + 3"};
    for (int l = 0; l < COUNT_OF(layouts); l++) {
        for (int i = 0; i < COUNT_OF(epilogues) * STORE_MODES * PREFETCH_MODES; i++) {
            int body = layouts[l].body, epilogue = i / STORE_MODES / PREFETCH_MODES;
            int store = i % STORE_MODES, prefetch = i / STORE_MODES % PREFETCH_MODES;
            if (!is_possible(body, epilogue, store, prefetch))
                continue;
            snprintf(text, sizeof text, "%s%s", layouts[l].text, epilogues[epilogue]);
            force_choices(layouts[l].forced, store, prefetch);
            coverage = (Coverage){0};
            /* The instruction set and the tuning are random, and some of each rule a body out. */
            const int *count = &coverage.tiles[body][epilogue > 0][store][prefetch];
            for (int tries = 0; tries < 20 && !*count; tries++) {
                skip_seeds(4);
                for_seeds(4, try_text);
            }
            if (!*count)
                fail_msg("%s did not run as body %d, store %d, prefetch %d", text, body, store,
                         prefetch);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_combination_matches_the_reference)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
