/* A job as launches of shaders: what each one binds, and who moves which bytes. Nothing in this
 * folder knows a shading language or calls a GPU. */
#pragma once

#include "gpu/plan/pieces/bisection.h"
#include "gpu/plan/pieces/constants.h"
#include "gpu/plan/tiles/tile.h"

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
    bool is_written;
    int slot;          /* among the buffers, or among the textures that are read */
    int unit;          /* bytes in each access */
    int64_t low, high; /* the addresses of a buffer; `low` is a multiple of SKEW_PERIOD */
} Binding;

/* The pieces that one launch writes. */
typedef struct {
    Piece *pieces;
    int piece_count, binding_count;
    Binding *bindings; /* in a gather or a draw, the first is the destination */
} PieceBatch;

/* Runs of addresses that hold all that a batch writes. No two runs share a word. */
typedef struct {
    int64_t start, run, rows, pitch;
} BatchCover;

/* In a gather or a draw, an invocation owns some addresses of the destination. For each, it
 * *fetches* the value: it finds the piece and its loop indices, and reads the source. */
typedef struct {
    Bisection tree;
    int grain;    /* the bytes that one fetch gives: 1, 2, 4 or 16 */
    bool is_sure; /* the tree leads every address straight to its piece, so nothing is checked */
    bool is_long; /* several copies of it would compile slowly */

    /* Numbers are constants, which helps the compiler. But for many pieces, or many steps, they are
     * arguments, and all pieces have equally many loops. Then one function serves all pieces that
     * are alike, and one program all batches. */
    bool is_generic;
} FetchPlan;

/* An invocation owns some units of the destination, and neighbours own neighbours. */
typedef struct {
    BatchCover cover;
    int unit, each, invocations;
    int64_t units_in_row;
} GatherPlan;

/* An invocation owns a texel. The rows go on from layer to layer. */
typedef struct {
    int64_t left, right, top;
    bool by_channel; /* to keep the rest of a texel, each channel is drawn by itself */
} DrawPlan;

/* An address in a buffer counts from its binding's `low`, so the launcher adds the distance from
 * where it could bind. */
typedef struct {
    uint32_t value;
    int binding; /* -1 for any other number */
} Arg;

typedef enum { LAUNCH_TILES, LAUNCH_GATHER, LAUNCH_DRAW } LaunchKind;

typedef struct {
    LaunchKind kind;
    PieceBatch batch;
    int64_t extent; /* work groups, or rows of texels */
    int64_t work;   /* for each of those, as Limits counts it */
    int64_t slice;  /* how many of those one dispatch or draw may take */
    bool merges;    /* it writes parts of words, whose other parts another launch may write */
    int64_t shared_constants; /* words of constants that tiles copy to shared memory: all, or 0 */
    FetchPlan fetch;
    union {
        const GroupTile *tile;
        GatherPlan gather;
        DrawPlan draw;
    };

    /* Whoever writes the shaders fills these in. */
    int shader, arg_count;
    const Arg *args;
} Launch;

typedef struct {
    Pass lowered;
    Launch *launches;
    int64_t launch_count;
    int last_reader; /* the pass after which its scratch can go */
} LaunchPass;

typedef struct {
    const char *source;
    int64_t length;
    uint64_t hash;
    int textures; /* that it reads */
} Shader;

typedef struct {
    const Job *job;
    const Limits *limits;
    bool compute;
    DeviceTensor *tensors; /* the inputs, the outputs, each pass's scratch, constants, indices */
    int tensor_count, pass_count;
    LaunchPass *passes;
    Constants constants;
    int64_t *index_addresses; /* by the slot of a take */
    int64_t scratch_bytes;

    /* Whoever writes the shaders fills these in. */
    Shader *shaders;
    int shader_count;
    const char *vertex_shader; /* that all draws share */
} LaunchPlan;

/* `tensors` has the job's inputs and then its outputs. */
bool launch_plan_init(LaunchPlan *plan, const Job *job, const DeviceTensor *tensors,
                      const Limits *limits, bool compute, Arena *arena);

/* Of a plan whose shaders are written. */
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

/* The addresses that one binding of a tensor is sure to reach, wherever they start. */
static inline int64_t tensor_reach(const LaunchPlan *plan, int tensor) {
    return tensor_is_buffer(&plan->tensors[tensor])
               ? plan->limits->block - plan->limits->alignment - 2 * (int64_t)SKEW_PERIOD
               : INT64_MAX;
}
