/* The leaf loops. Portable C fills each slot of the table that may not be NULL. Each instruction
 * set then replaces those that it does better.
 *
 * Kernels that move see sizes, not types. All take any alignment and any count from 1, handle their
 * own ragged edges, and touch no byte outside the elements named, though they may write one twice.
 * What they read never overlaps what they write. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/numbers/float8.h"
#include "base/numbers/steps.h"
#include "kernels/indices.h"
#include "kernels/write_buffer.h"

enum {
    MAX_SIZED = 16, /* the largest element that may have a kernel of its own */
    MAX_PLANES = 8,
    MAX_STREAMED_PLANES = 4,
    MAX_MASKED_PLANES = 4, /* whose rows may be short at no cost, where there are masks */
    SHUFFLE_BYTES = 16,
    MAX_PICKS = 4,
    CHAIN_ELEMENTS = 64,
    MAX_SPACING = 4,
    MAX_BYTE_TABLE = 256,
    FEWEST_LOOKED_UP = 128,
};

/* Element i of row r lies at base + offsets[r] + i * step. With a table in place of a stride, the
 * rows may come from several loops or several tensors. */
typedef struct {
    uint8_t *base;
    const ptrdiff_t *offsets;
    ptrdiff_t step;
} Rows;

/* dst[c][r] = src[r][c]. */
typedef struct {
    Rows dst, src;
    ptrdiff_t rows, columns, size;
    Prefetcher *prefetcher;
    /* Whether to take register tiles along diagonals. Caches and memory share lines out among their
     * parts by low bits of the address, so at a stride that is a multiple of 512, tiles in a row
     * would all wait for the same part. */
    bool diagonal;
} Matrix;

/* The part of a matrix from a row and a column on. */
INLINE Matrix matrix_part(Matrix matrix, ptrdiff_t row, ptrdiff_t rows, ptrdiff_t column,
                          ptrdiff_t columns) {
    matrix.dst.base += row * matrix.dst.step;
    matrix.dst.offsets += column;
    matrix.src.base += column * matrix.src.step;
    matrix.src.offsets += row;
    matrix.rows = rows;
    matrix.columns = columns;
    return matrix;
}

/* A matrix of at least a line each way, whose elements lie together. Column c goes on from the end
 * of the run in a write buffer's slot c, at an address that is a multiple of 4 if the size is. */
typedef struct {
    const uint8_t *src;
    const ptrdiff_t *offsets; /* of the rows, and then of those that are prefetched after them */
    ptrdiff_t rows, columns;
    ptrdiff_t bands; /* the lines of each column that are written before the next columns' */
    /* How far down and along the rows to prefetch. The second is whole lines, and within a row. */
    ptrdiff_t rows_ahead, ahead;
    /* If not 0, each column is a whole run, which may start where the one this many before it ends.
     * It then takes a second slot, for its first line. */
    ptrdiff_t neighbour;
    bool rows_touch;  /* most follow each other, so prefetches go by address and `ahead` is 0 */
    bool is_near;     /* prefetches go into the L1 cache */
    bool is_lined_up; /* all columns start equally far into a line */
    bool starts_runs; /* the slots carry nothing */
} StreamedMatrix;

/* Sixteen bytes, read at from + i * step on round i. Byte j of the result is byte mask[j] of them,
 * or 0 where mask[j] is 0x80. */
typedef struct {
    const uint8_t *from;
    ptrdiff_t step;
    const uint8_t *mask;
} Pick;

/* dst[i] = src[i], for elements that lie a step apart. */
typedef void MoveKernel(uint8_t *dst, ptrdiff_t dst_step, const uint8_t *src, ptrdiff_t src_step,
                        ptrdiff_t count, ptrdiff_t size);

/* dst[i] = step(src[i], constant[0 or i]), in the standard floating-point mode. The constant of a
 * cast from or to an 8-bit float is its Float8Format. */
typedef void StepKernel(uint8_t *dst, const uint8_t *src, const uint8_t *constant, ptrdiff_t count);

/* dst[i] = mask[i] ? a[i] : b[i]. */
typedef void SelectKernel(uint8_t *dst, const uint8_t *a, const uint8_t *b, const uint8_t *mask,
                          ptrdiff_t count);

/* A chain keeps a block of float32 numbers in registers. Its links load the block from any of these
 * types, apply steps to it, and store it as any of them. */

static inline bool chain_casts(Number from) {
    return from == NUMBER_F32 || from == NUMBER_F16 || from == NUMBER_BF16 || from == NUMBER_U8 ||
           from == NUMBER_I8 || from == NUMBER_I16;
}

/* Only the first link may load 8-bit floats, and only those with one NaN and no infinity, whose
 * numbers float16 can hold. */
static inline bool chain_loads_float8(const Float8Format *format) {
    return format->fraction_bits > 2 && format->overflow == format->nan;
}

/* The kinds of links. A number and a step are part of the kind, so that one jump finds the code. */
#define LINK_LOAD(number) ((int)(number))
/* Loads uint8 that lie some bytes apart, as a channel does. */
#define LINK_PICK LINK_LOAD(NUMBER_KINDS)
/* Stores float32, for a later link to use. */
#define LINK_KEEP (LINK_PICK + 1)
/* ADD, SUBTRACT, MULTIPLY or DIVIDE, with one number or with one for each element. Only the first
 * way serves RINT, AND and XOR, and AT_LEAST and AT_MOST with what is no NaN. */
#define LINK_WITH_ONE(step) (LINK_KEEP + 1 + (int)(step))
#define LINK_WITH_EACH(step) (LINK_WITH_ONE(STEP_KINDS) + (int)(step))
/* Adds what a link gives that loads float32 or uint8, or that picks, times a factor. */
#define LINK_ADD_SCALED(load) (LINK_WITH_EACH(STEP_KINDS) + (load))

typedef struct {
    int kind;
    int operand, factor; /* each is one of the kernel's pointers */
} Link;

typedef struct {
    const Link *links; /* the first loads */
    int count;
    int result; /* as an operand */
    Number to;
    const Float8Format *format; /* if the first link needs one */
    ptrdiff_t spacing;          /* for those that pick, which also read the bytes between */
} Chain;

/* `count` is at least CHAIN_ELEMENTS. No two operands overlap, if one of them is written. */
typedef void ChainKernel(const Chain *chain, uint8_t *const *operands, ptrdiff_t count,
                         Prefetcher *prefetcher);

/* Rows of `count` items each. From one to the next, each end moves by its pitch. */
typedef struct {
    ptrdiff_t count, rows, dst_pitch, src_pitch;
    Prefetcher *prefetcher;
} Block;

/* As a MoveKernel, for each row. */
typedef void MoveRowsKernel(uint8_t *dst, ptrdiff_t dst_step, const uint8_t *src,
                            ptrdiff_t src_step, const Block *block, ptrdiff_t size);

/* dst[i] = *src. */
typedef void FillKernel(uint8_t *dst, const uint8_t *src, const Block *block);

/* As a move of rows, whose source each index moves further on. */
typedef struct {
    uint8_t *dst;
    const uint8_t *src;
    ptrdiff_t dst_step, src_step, size;
    Block block;
    Indices indices;
} Gather;

/* Whether the indices, the results and the elements that are picked from each follow each other. */
INLINE bool gather_is_dense(const Gather *gather) {
    return gather->indices.step == gather->indices.width && gather->dst_step == gather->size &&
           gather->indices.scale == gather->size && !gather->src_step;
}

/* Of element i in the first row. It prefetches a later one, which the hardware cannot foresee. */
INLINE const uint8_t *gather_source(const Gather *gather, ptrdiff_t i) {
    enum { AHEAD = 1024 }; /* bytes */
    ptrdiff_t later = i + (gather->size <= AHEAD / 4 ? 8 : gather->size <= AHEAD ? 2 : 1);
    if (later < gather->block.count && STEERS_CACHE) {
        uintptr_t start =
            (uintptr_t)gather->src +
            (uintptr_t)(later * gather->src_step + indices_offset(&gather->indices, later));
        for (ptrdiff_t at = 0; at < gather->size && at < AHEAD; at += CACHE_LINE)
            prefetch(start + (uintptr_t)at, true);
    }
    return gather->src + (i * gather->src_step + indices_offset(&gather->indices, i));
}

INLINE Gather gather_row(Gather gather, ptrdiff_t row) {
    gather.dst += row * gather.block.dst_pitch;
    gather.src += row * gather.block.src_pitch;
    gather.indices.data += row * gather.indices.pitch;
    return gather;
}

/* dst[i] = table[indices[i]], for at least FEWEST_LOOKED_UP. The table has MAX_BYTE_TABLE bytes, of
 * which `extent` matter. */
typedef void LookUpKernel(uint8_t *dst, const uint8_t *indices, ptrdiff_t count,
                          const uint8_t *table, ptrdiff_t extent);

/* Whether integers lie between two bounds that their type holds. For 8 bytes, bounds over 2^62
 * apart may also give false. */
typedef bool RangeKernel(const uint8_t *integers, ptrdiff_t count, int64_t least, int64_t greatest);

/* dst[i] = src[count - 1 - i]. */
typedef void ReverseKernel(uint8_t *dst, const uint8_t *src, const Block *block, ptrdiff_t size);

typedef void TransposeKernel(const Matrix *matrix);
typedef void StreamTransposeKernel(const StreamedMatrix *matrix, WriteBuffer *buffer);

/* Copies between packed[i][p] and plane[p][i], or plane[p][count - 1 - i] if `mirror`. */
typedef void PlanesKernel(uint8_t *packed, uint8_t *const *plane, const Block *block, bool mirror,
                          int planes, ptrdiff_t size);

/* On round i, in rising order, stores the OR of the picks at dst + i * step. */
typedef void ShuffleKernel(uint8_t *dst, ptrdiff_t step, const Pick *picks, int pick_count,
                           ptrdiff_t rounds, Prefetcher *prefetcher);

/* Each plane has a line or more, or three lines of pixels with three channels. */
typedef struct {
    uint8_t *packed, *const *planes;
    Block block;
    bool mirror;
} StreamedRows;

typedef void StreamRowsKernel(WriteBuffer *buffer, const StreamedRows *rows);

/* Part of each item. It is a line or longer. */
typedef struct {
    const uint8_t *src;
    ptrdiff_t step, pitch, bytes;
} Part;

/* Writes rows of items that follow each other, each from some parts. Each row takes a slot. */
typedef void JoinKernel(WriteBuffer *buffer, uint8_t *dst, const Part *parts, int part_count,
                        const Block *block);

/* Copies pieces. Their last bytes may stay in the buffer until it is flushed. */
typedef void WriteKernel(WriteBuffer *buffer, const Pieces *pieces, Prefetcher *prefetcher);

/* Tables by element size have a kernel for any size in slot 0: index them with size_slot(). */
typedef struct {
    MoveKernel *move;
    MoveRowsKernel *move_rows;
    FillKernel *fill[MAX_SIZED + 1]; /* NULL unless the size is a power of two */
    ReverseKernel *reverse[MAX_SIZED + 1];
    TransposeKernel *transpose[MAX_SIZED + 1]; /* for both steps equal to the size */
    TransposeKernel *transpose_strided;        /* for any steps */
    /* Down a few columns at a time, so that writes are long runs, while each line of the rows waits
     * in the cache for the next columns. NULL where there is none. */
    TransposeKernel *walk[MAX_SIZED + 1];
    PlanesKernel *interleave[MAX_SIZED + 1][MAX_PLANES + 1];   /* to `packed`, from 2 planes up */
    PlanesKernel *deinterleave[MAX_SIZED + 1][MAX_PLANES + 1]; /* from `packed` */
    ShuffleKernel *shuffle;

    RangeKernel *check_range[sizeof(int64_t) + 1]; /* by the size of an integer */
    void (*gather)(const Gather *gather);
    bool (*hardware_gather)(const Gather *gather); /* false if it does not suit; or NULL */
    LookUpKernel *look_up;
    ptrdiff_t register_table; /* the bytes of tables up to which `look_up` beats `gather`, or 0 */

    /* These go through a write buffer. Each is NULL where there is none, and all are if `write` is.
     */
    WriteKernel *write;
    JoinKernel *join;
    StreamTransposeKernel *stream_transpose[MAX_SIZED + 1];
    /* These interleave planes or reverse one, to a multiple of 4 if the size is, */
    StreamRowsKernel *stream_rows[MAX_SIZED + 1][MAX_STREAMED_PLANES + 1];
    /* and these deinterleave, with a slot for each plane and no mirror. */
    StreamRowsKernel *stream_planes[MAX_SIZED + 1][MAX_PLANES + 1];
    void (*flush)(WriteBuffer *buffer);
    void (*fence)(void); /* makes this thread's streamed stores visible to other threads */

    /* NULL for what no graph holds. A set may also have a cast that takes a graph several steps,
     * and may lack a step with one constant. */
    StepKernel *cast[NUMBER_KINDS][NUMBER_KINDS];  /* from, to */
    StepKernel *step[STEP_KINDS][NUMBER_KINDS][2]; /* with one constant, or one for each element */

    SelectKernel *select[MAX_SIZED + 1]; /* for the powers of two */
    StepKernel *clip[NUMBER_KINDS]; /* of integers: the constant is both bounds, the lower first */

    ChainKernel *chain; /* NULL where the steps one by one do as well */
    /* Past the cache, from the start of a line, for a multiple of CHAIN_ELEMENTS. Or NULL. */
    ChainKernel *stream_chain;

    bool fast_shuffle; /* `shuffle` is the hardware's own, and so worth planning for */
    bool has_masks;    /* loads and stores can leave out any bytes, so edges cost little */
} Kernels;

static inline bool kernels_can_stream(const Kernels *kernels) {
    return STEERS_CACHE && kernels->write;
}

/* The bytes from `at` to the start of the next cache line, or 0 if it starts one. */
static inline ptrdiff_t to_next_line(const uint8_t *at) {
    return (ptrdiff_t)(-(uintptr_t)at % CACHE_LINE);
}

/* The bytes of its line that lie before `at`. */
static inline ptrdiff_t into_line(const uint8_t *at) {
    return (ptrdiff_t)((uintptr_t)at % CACHE_LINE);
}

static inline int size_slot(int64_t size) {
    return size <= MAX_SIZED ? (int)size : 0;
}

/* An instruction set. Each builds on those before it in `isas`, and needs them. */
typedef struct {
    const char *name;
    void (*install)(Kernels *kernels);
} Isa;

extern const Isa isas[];
extern const int isa_count;

/* The last of `isas` that this CPU has and that `cap` allows. NULL allows all; a name that is no
 * instruction set gives -1. */
int isa_select(const char *cap);

/* The names that isa_select accepts, for a message. */
extern const char isa_cap_names[];

/* Installs what a copy needs. Not while any kernel runs. */
void kernels_init(Kernels *kernels, int isa);

/* Then the steps and takes. */
void kernels_add_steps(Kernels *kernels, int isa);

void kernels_install_c(Kernels *kernels);
void kernels_install_c_casts(Kernels *kernels);
void kernels_install_c_steps(Kernels *kernels);
void kernels_install_c_takes(Kernels *kernels);
void kernels_install_ssse3(Kernels *kernels);
void kernels_install_ssse3_steps(Kernels *kernels);
void kernels_install_avx2(Kernels *kernels);
void kernels_install_avx2_steps(Kernels *kernels);
void kernels_install_avx2_takes(Kernels *kernels);
void kernels_install_avx512bw(Kernels *kernels);
void kernels_install_avx512bw_steps(Kernels *kernels);
void kernels_install_avx512bw_loops(Kernels *kernels);
void kernels_install_avx512vbmi(Kernels *kernels);
void kernels_install_avx512vbmi_lanes(Kernels *kernels);
void kernels_install_avx512vbmi_steps(Kernels *kernels);
void kernels_install_neon(Kernels *kernels);
void kernels_install_neon_steps(Kernels *kernels);
void kernels_install_simd128(Kernels *kernels);
void kernels_install_simd128_steps(Kernels *kernels);
