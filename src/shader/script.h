/* A job as shaders and their launches. Nothing in this folder calls GL. */
#pragma once

#include "shader/constants.h"
#include "shader/store.h"

enum {
    MOST_IN_BATCH = 32,
    MOST_BINDINGS = MOST_IN_BATCH + 3, /* the sources, the destination, constants and indices */
    MOST_ARGS = 512,                   /* 32-bit numbers: well within every device's uniforms */
};

/* The first two arguments are set by whoever launches. */
enum {
    ARG_FIRST,   /* the first work group of a dispatch, or the layer that is drawn */
    ARG_CHANNEL, /* that is drawn */
    FIXED_ARGS,
};

typedef struct {
    int store;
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
} ScriptPass;

typedef struct {
    const Job *job;
    const Limits *limits;
    bool compute;
    Store *stores; /* the inputs, the outputs, the scratch of each pass, constants, indices */
    int store_count, pass_count, shader_count;
    ScriptPass *passes;
    Shader *shaders;
    Constants constants;
    int64_t *index_addresses; /* by the slot of a take */
    int64_t scratch_bytes;
} Script;

/* `tensors` has the stores of the job's inputs and then of its outputs. */
bool script_init(Script *script, const Job *job, const Store *tensors, const Limits *limits,
                 bool compute, Arena *arena);

void script_explain(const Script *script, Text *text);

static inline int scratch_store(const Script *script, int pass) {
    return script->job->input_count + script->job->output_count + pass;
}

static inline int constants_store(const Script *script) {
    return script->store_count - 2;
}

static inline int indices_store(const Script *script) {
    return script->store_count - 1;
}

/* The addresses that one binding of a store is sure to reach, wherever they start. */
static inline int64_t store_reach(const Script *script, int store) {
    return store_is_buffer(&script->stores[store])
               ? script->limits->block - script->limits->alignment - 2 * (int64_t)SKEW_PERIOD
               : INT64_MAX;
}
