#include "reference/reference.h"

#include <string.h>

#include "base/arith.h"
#include "base/numbers/floats.h"
#include "graph/indices.h"

/* Moves to the next index of the window in C order; false after the last. */
static bool next_index(const Target *target, int64_t *index) {
    for (int i = target->layout.rank; i--; index[i] = target_start(target, i))
        if (++index[i] < target_stop(target, i))
            return true;
    return false;
}

static void write_target(const Evaluator *evaluator, const Target *target, uint8_t *data) {
    int64_t index[RST_MAX_RANK];
    for (int i = 0; i < target->layout.rank; i++)
        index[i] = target_start(target, i);
    do
        evaluate(evaluator, target->node, index,
                 data + dot(index, target->layout.strides, target->layout.rank));
    while (next_index(target, index));
}

static Depth deepest(const Job *job) {
    Depth depth = {0};
    for (int i = 0; i < job->output_count; i++) {
        depth.steps = (int)max64(depth.steps, job->outputs[i].node->depth.steps);
        depth.forks = (int)max64(depth.forks, job->outputs[i].node->depth.forks);
    }
    return depth;
}

static void count_memory(const Program *program, int64_t *used) {
    evaluator_count_memory(deepest(program->job), used);
    if (program->job->take_count)
        indices_count_memory(program->job, used);
}

static bool run(const Program *program, const Resources *resources, const Operands *operands,
                rst_error *error) {
    const Job *job = program->job;
    Arena arena = arena_new(&resources->allocator, error);
    Operands checked = *operands;
    Evaluator evaluator = {job->inputs, .operands = &checked};
    bool is_ready = evaluator_reserve(&evaluator, deepest(job), &arena) &&
                    (!job->take_count || indices_read(&checked, job, &arena));
    FloatMode mode = float_mode_standard();
    for (int i = 0; is_ready && i < job->output_count; i++)
        if (!target_is_empty(&job->outputs[i]))
            write_target(&evaluator, &job->outputs[i], operands->outputs[i].data);
    float_mode_restore(mode);
    arena_free(&arena);
    return is_ready;
}

static const Program *prepare(const Job *job, const Resources *resources, Arena *arena) {
    (void)resources;
    return arena_copy(arena, &(Program){.backend = &reference_backend, .job = job}, 1,
                      sizeof(Program));
}

static const char description[] = "plain C, one element at a time";

static void explain(const Program *program, const Resources *resources, Text *text) {
    (void)program, (void)resources;
    text_add(text, "reference: %s\n", description);
}

static bool describe(int64_t *index, rst_device *device, rst_error *error) {
    (void)error;
    if ((*index)--)
        return false;
    memcpy(device->description, description, sizeof description);
    device->threads = 1;
    return true;
}

const Backend reference_backend = {
    .name = "reference",
    .memories = HOST_ONLY,
    .describe = describe,
    .prepare = prepare,
    .run = run,
    .explain = explain,
    .count_memory = count_memory,
};
