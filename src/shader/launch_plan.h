/* A job as shaders and their launches. Nothing in this folder calls GL. */
#pragma once

#include "shader/constants.h"
#include "shader/device_tensor.h"

enum {
    MAX_IN_BATCH = 32,
    MAX_BINDINGS = MAX_IN_BATCH + 3, /* the sources, the destination, constants and indices */
    MAX_ARGS = 512,                  /* 32-bit numbers: well within every device's uniforms */
};

/* The first two arguments are set by whoever launches. */
enum {
    ARG_FIRST,   /* the first work group of a dispatch, or the layer that is drawn */
    ARG_CHANNEL, /* that is drawn */
    FIXED_ARGS,
};

typedef struct {
    int tensor;
    int slot;          /* among the buffers, or among the textures that are read */
    int64_t low, high; /* the addresses of a buffer; `low` is a multiple of SKEW_PERIOD */
} Binding;

/* Pieces of one destination that one launch writes. */
typedef struct {
    Piece *pieces;
    int piece_count, binding_count;
    Binding *bindings; /* the first is the destination */
} Batch;

/* An address in a buffer counts from its binding's `low`, so the launcher adds the distance from
 * where it could bind. */
typedef struct {
    uint32_t value;
    int binding; /* -1 for any other number */
} Arg;

typedef struct {
    const char *source;
    int64_t length;
    uint64_t hash;
    int textures; /* its samplers are texture0, texture1, ... */
} Shader;

typedef struct {
    Batch batch;
    int shader;
    const Arg *args;
    int arg_count;
    const char *method; /* for people */

    /* A compute shader. */
    int64_t groups;
    bool merges; /* it may read a word of the destination, to keep the bytes that are not its own */

    /* A fragment shader. The rows go on from layer to layer. */
    int64_t left, right, top, bottom;
    bool by_channel; /* to keep the rest of a texel, each channel is drawn by itself */
} Launch;

typedef struct {
    Pass lowered;
    Launch *launches;
    int64_t launch_count;
    int last_reader; /* the pass after which its scratch can go */
} LaunchPass;

typedef struct {
    const Job *job;
    const Limits *limits;
    bool compute;
    DeviceTensor
        *tensors; /* the inputs, the outputs, the scratch of each pass, constants, indices */
    int tensor_count, pass_count, shader_count;
    LaunchPass *passes;
    Shader *shaders;
    Constants constants;
    int64_t *index_addresses; /* by the slot of a take */
    int64_t scratch_bytes;
} LaunchPlan;

/* `tensors` has the device tensors of the job's inputs and then of its outputs. */
bool launch_plan_init(LaunchPlan *plan, const Job *job, const DeviceTensor *tensors,
                      const Limits *limits, bool compute, Arena *arena);

void launch_plan_explain(const LaunchPlan *plan, Text *text);

static inline int scratch_tensor(const LaunchPlan *plan, int pass) {
    return plan->job->input_count + plan->job->output_count + pass;
}

static inline int constants_tensor(const LaunchPlan *plan) {
    return plan->tensor_count - 2;
}

static inline int indices_tensor(const LaunchPlan *plan) {
    return plan->tensor_count - 1;
}

/* The addresses that one binding of a device tensor is sure to reach, wherever they start. */
static inline int64_t tensor_reach(const LaunchPlan *plan, int tensor) {
    return tensor_is_buffer(&plan->tensors[tensor])
               ? plan->limits->block - plan->limits->alignment - 2 * (int64_t)SKEW_PERIOD
               : INT64_MAX;
}
