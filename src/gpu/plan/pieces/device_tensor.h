/* Where a tensor lies on a device. Shaders address every tensor in bytes, as if it were memory, and
 * only the last step of a read or a write knows a buffer from a texture. */
#pragma once

#include "base/arith.h"
#include "base/layouts/layout.h"
#include "restride_gles.h"

typedef struct {
    int64_t block;       /* bytes of a buffer that one binding reaches */
    int64_t alignment;   /* of the offset of a binding */
    int64_t buffers;     /* that a compute shader binds */
    int64_t shared;      /* bytes of a work group */
    int64_t invocations; /* in a work group */
    int64_t groups;      /* in a dispatch */
    int64_t side;        /* of a texture */
    int64_t layers;      /* of a texture */
    int64_t textures;    /* that a shader reads */
    int64_t work;        /* of one dispatch or draw, very roughly in instructions */

    bool rejects_readonly; /* its compiler fails on a buffer that is declared `readonly` */
} Limits;

/* What a work group uses at most. With more, too few of them would run at once. */

static inline int64_t max_invocations(const Limits *limits) {
    return min64(limits->invocations, 256);
}

static inline int64_t max_shared_bytes(const Limits *limits) {
    return min64(limits->shared, 18 << 10);
}

/* WebGL 2 has no compute shaders, so WebAssembly leaves them out, with their buffers. */
#ifdef __wasm__
#define MAY_COMPUTE 0
#else
#define MAY_COMPUTE 1
#endif

/* In bytes. */
enum {
    WORD = 4,        /* the least that a shader writes to a buffer */
    VECTOR = 16,     /* the most that it moves in one access */
    SECTOR = 32,     /* the least that a GPU moves to or from its memory */
    COALESCED = 128, /* what neighbouring invocations should move in one run */
};

/* Addresses are 32 bits wide, with one to spare so that a difference that wraps is out of range. */
#define MAX_ADDRESSED (INT64_C(1) << 31)

/* A tensor as texels. It is a stack of matrices of lanes, each of which fills a channel. Their
 * texels lie row under row, and if that is too wide or too tall for a texture, they wrap in C
 * order. */
typedef struct {
    int64_t lane;          /* bytes */
    int channels;          /* lanes in a texel */
    bool packed;           /* they are a 2 x 2 block, and not neighbours in a row */
    int64_t rows, columns; /* of a matrix, in lanes */
    int64_t down, across;  /* of a matrix, in texels */
    int64_t texels;
    int64_t width, height, layers; /* of the texture */
} Grid;

typedef struct {
    int memory;           /* one of RST_MEMORY_GL_* */
    int64_t origin;       /* the address of element 0 */
    int64_t first, bytes; /* the addresses that the tensor spans; `first` is below SKEW_PERIOD */
    Grid grid;            /* of a texture */
} DeviceTensor;

/* In a texture, a tensor has no gaps, and is kept as a vector unless it is in C order. */
bool device_tensor_init(DeviceTensor *tensor, Location location, const Layout *layout,
                        const Limits *limits, rst_error *error);

/* The same for a caller's tensor on the device, which as a texture must be in C order. */
bool device_tensor_for_caller(DeviceTensor *tensor, Location location, const Layout *layout,
                              const Limits *limits, const char *who, rst_error *error);

bool device_tensor_init_vector(DeviceTensor *tensor, int memory, int64_t elements, int64_t size,
                               const Limits *limits, rst_error *error);

static inline bool tensor_is_buffer(const DeviceTensor *tensor) {
    return MAY_COMPUTE && tensor->memory == RST_MEMORY_GL_BUFFER;
}

static inline bool grid_wraps(const Grid *grid) {
    return grid->width != grid->across || grid->layers > 1;
}

/* The number, in C order, of the texel that holds an address. */
int64_t grid_texel(const Grid *grid, int64_t address);
