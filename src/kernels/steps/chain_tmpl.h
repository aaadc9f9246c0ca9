/* A chain of float32 steps in registers: some vectors are loaded, go through every step, and are
 * stored. Choosing each step anew for them costs less than a trip through the cache. This is
 * included after what floats_tmpl.h asks of an instruction set; one with several lanes adds
 * permute_words. */
#pragma once

#include <assert.h>

#include "kernels/steps/cast_tmpl.h"

/* A group is what the instruction set loads and stores. A block is as many as its registers hold.
 */
enum { GROUP = VECTORS * FLOATS, MAX_GROUPS = LANES > 2 ? 4 : 1 };

#define FOR_BLOCK(i, step)                                                                         \
    UNROLL                                                                                         \
    for (ptrdiff_t i = 0; (i) < groups * VECTORS; (i) += (step))

/* ---- Loads and stores. The instruction sets have their own for the usual types. ---- */

/* An 8-bit float is a float16 with another bias, once its fraction is in place. */
typedef struct {
    U16s kept;          /* of a byte that has been extended and shifted */
    U16s nan_bits, nan; /* of those, the ones that tell a NaN, and what they then are */
    Floats scale;
    int shift;
} Float8Reader;

INLINE Float8Reader float8_reader(Float8Format format) {
    int shift = 10 - format.fraction_bits;
    uint16_t rest = (uint16_t)(0x7F << shift), sign = format.nan == 0x80 ? 0x8000 : 0;
    return (Float8Reader){(U16s){0} + (uint16_t)(rest | 0x8000),
                          (U16s){0} + (uint16_t)(rest | sign),
                          (U16s){0} + (uint16_t)(sign ? sign : rest),
                          (Floats)((U32s){0} + ((127U + 15 - format.bias) << 23)), shift};
}

INLINE void load_float8s(Floats *two, const uint8_t *src, const Float8Reader *reader) {
    U16s halves = (U16s)load_widened(src, 1, 2, true) << reader->shift & reader->kept;
    halves ^=
        (U16s)((halves & reader->nan_bits) == reader->nan) & ((reader->nan & 0x7FFF) ^ 0x7E00);
    UNROLL
    for (ptrdiff_t i = 0; i < 2; i++)
        two[i] = load_halves((const uint8_t *)&halves + i * CAST_BYTES / 2) * reader->scale;
}

/* A vector of bytes is loaded around those that are picked. Each lane then gets the words that hold
 * its four, and shuffles them. The second half of a block loads the bytes before its own instead of
 * those after them, so no load leaves the block. */
typedef struct {
    ptrdiff_t spacing, back;
    Vector words[2], masks[2];
} Picker;

INLINE Picker picker_for(ptrdiff_t spacing) {
    Picker picker = {spacing, CAST_BYTES - 1 - (FLOATS - 1) * spacing, {{0}}, {{0}}};
    U32s index;
    UNROLL
    for (uint32_t i = 0; i < FLOATS; i++)
        index[i] = i;
    UNROLL
    for (int half = 0; half < 2; half++) {
        uint32_t first = (uint32_t)(half * picker.back), apart = (uint32_t)spacing;
        U32s word = LANES > 1 ? (first + (index & ~3U) * apart) / 4 : (U32s){0};
        picker.words[half] = (Vector)(word + index % 4);
        picker.masks[half] = (Vector)((first + index * apart - 4 * word) | 0x80808000);
    }
    return picker;
}

INLINE Floats pick(const uint8_t *src, bool half, const Picker *picker) {
    Vector bytes = load(src - half * picker->back);
#if LANES > 1
    bytes = permute_words(bytes, picker->words[half]);
#endif
    return __builtin_convertvector((I32s)shuffle_bytes(bytes, (Bytes)picker->masks[half]), Floats);
}

INLINE void pick_block(Floats *v, ptrdiff_t groups, const uint8_t *src, const Picker *picker) {
    FOR_BLOCK (i, 1)
        v[i] = pick(src + i * FLOATS * picker->spacing, 2 * i >= groups * VECTORS, picker);
}

INLINE void load_block(Floats *v, ptrdiff_t groups, const uint8_t *src, Number from) {
    if (from == NUMBER_BF16 || from == NUMBER_I8) {
        FOR_BLOCK (i, 1)
            v[i] = (Floats)convert_to_words(src + i * FLOATS * number_size(from), from, NUMBER_F32);
    } else {
        FOR_BLOCK (i, VECTORS)
            load_floats(v + i, src + i * FLOATS * number_size(from), from);
    }
}

#ifndef PACKS_BFLOATS
INLINE Vector pack_bfloats(const Floats *two) {
    return pack_result(
        (Vector[]){(Vector)round_to_bfloats((U32s)two[0]), (Vector)round_to_bfloats((U32s)two[1])},
        NUMBER_F32, NUMBER_BF16);
}
#endif

INLINE void store_pair_as(uint8_t *dst, const Floats *two, Number to, bool streams) {
    Vector packed =
        to == NUMBER_BF16 ? pack_bfloats(two) : cast_vector((const uint8_t *)two, NUMBER_F32, to);
#ifdef STREAMS
    if (streams)
        store_streaming(dst, packed);
#endif
    if (!streams)
        store(dst, packed);
}

INLINE void store_block(uint8_t *dst, const Floats *v, ptrdiff_t groups, Number to, bool streams) {
    if (to == NUMBER_BF16 || to == NUMBER_I16) {
        FOR_BLOCK (i, 2)
            store_pair_as(dst + i * FLOATS * 2, v + i, to, streams);
    } else {
        FOR_BLOCK (i, VECTORS)
            store_floats(dst + i * FLOATS * number_size(to), v + i, to, streams);
    }
}

/* ---- Links ---- */

INLINE Floats apply_step(StepKind kind, Floats x, Floats c) {
    return kind == STEP_AND   ? (Floats)((U32s)x & (U32s)c)
           : kind == STEP_XOR ? (Floats)((U32s)x ^ (U32s)c)
                              : apply(kind, x, c);
}

INLINE Floats load_one(const uint8_t *at) {
    uint32_t bits;
    memcpy(&bits, at, sizeof bits);
    return (Floats)((U32s){0} + bits);
}

INLINE void apply_one(Floats *v, ptrdiff_t groups, StepKind kind, Floats operand) {
    FOR_BLOCK (i, 1)
        v[i] = apply_step(kind, v[i], operand);
}

INLINE void apply_each(Floats *v, ptrdiff_t groups, StepKind kind, const uint8_t *operand) {
    FOR_BLOCK (i, 1)
        v[i] = apply_step(kind, v[i], (Floats)load(operand + i * CAST_BYTES));
}

/* A weighted sum keeps no terms, and each has work for all the CPU's units at once. */
INLINE void add_scaled(Floats *v, ptrdiff_t groups, const uint8_t *src, Number from, Floats factor,
                       const Picker *picker) {
    FOR_BLOCK (i, 1) {
        const uint8_t *at = src + i * FLOATS * (picker ? picker->spacing : number_size(from));
        v[i] += factor * (picker               ? pick(at, 2 * i >= groups * VECTORS, picker)
                          : from == NUMBER_F32 ? (Floats)load(at)
                                               : (Floats)convert_to_words(at, from, NUMBER_F32));
    }
}

/* For the elements from `at` on. */
INLINE void run_link(Floats *v, ptrdiff_t groups, const Link *link, uint8_t *const *operands,
                     ptrdiff_t at, const Float8Reader *reader, const Picker *picker) {
    uint8_t *operand = operands[link->operand];
    /* clang-format off */
#define LOAD(FROM)                                                                                 \
    case LINK_LOAD(NUMBER_##FROM):                                                                \
        load_block(v, groups, operand + at * number_size(NUMBER_##FROM), NUMBER_##FROM); break;
#define WITH_ONE(KIND)                                                                             \
    case LINK_WITH_ONE(STEP_##KIND): apply_one(v, groups, STEP_##KIND, load_one(operand)); break;
#define WITH_EITHER(KIND) WITH_ONE(KIND)                                                           \
    case LINK_WITH_EACH(STEP_##KIND): apply_each(v, groups, STEP_##KIND, operand + at * 4); break;
    switch (link->kind) {
    LOAD(F32) LOAD(F16) LOAD(BF16) LOAD(U8) LOAD(I8) LOAD(I16)
    WITH_EITHER(ADD) WITH_EITHER(SUBTRACT) WITH_EITHER(MULTIPLY) WITH_EITHER(DIVIDE)
    WITH_ONE(AT_LEAST) WITH_ONE(AT_MOST) WITH_ONE(AND) WITH_ONE(XOR)
    case LINK_WITH_ONE(STEP_RINT):
        apply_one(v, groups, STEP_RINT, *v);
        break;
    case LINK_LOAD(NUMBER_F8):
        FOR_BLOCK (i, 2)
            load_float8s(v + i, operand + at + i * FLOATS, reader);
        break;
    case LINK_PICK:
        pick_block(v, groups, operand + at * picker->spacing, picker);
        break;
    case LINK_ADD_SCALED(LINK_LOAD(NUMBER_F32)):
        add_scaled(v, groups, operand + at * 4, NUMBER_F32, load_one(operands[link->factor]), NULL);
        break;
    case LINK_ADD_SCALED(LINK_LOAD(NUMBER_U8)):
        add_scaled(v, groups, operand + at, NUMBER_U8, load_one(operands[link->factor]), NULL);
        break;
    case LINK_ADD_SCALED(LINK_PICK):
        add_scaled(v, groups, operand + at * picker->spacing, NUMBER_U8,
                   load_one(operands[link->factor]), picker);
        break;
    case LINK_KEEP:
        store_block(operand + at * 4, v, groups, NUMBER_F32, false);
        break;
    default:
        __builtin_unreachable();
    }
    /* clang-format on */
}

/* ---- Blocks ---- */

/* The usual chain, whose constants stay in registers: a load, a scaling, a shift and a scaling. */
typedef struct {
    StepKind kinds[3]; /* STEP_CAST for none */
    Floats constants[3];
} Affine;

INLINE bool affine_init(Affine *affine, const Chain *chain, uint8_t *const *operands) {
    const Link *link = chain->links + 1, *stop = chain->links + chain->count;
    UNROLL
    for (int i = 0; i < 3; i++) {
        int kind = link < stop ? link->kind - LINK_WITH_ONE(0) : STEP_CAST;
        bool fits = i == 1 ? kind == STEP_ADD || kind == STEP_SUBTRACT
                           : kind == STEP_MULTIPLY || kind == STEP_DIVIDE;
        affine->kinds[i] = fits ? (StepKind)kind : STEP_CAST;
        affine->constants[i] = fits ? load_one(operands[link++->operand]) : (Floats){0};
    }
    return link == stop;
}

INLINE void apply_affine(Floats *v, ptrdiff_t groups, const Affine *affine) {
    UNROLL
    for (int i = 0; i < 3; i++) {
        StepKind usual = i == 1 ? STEP_SUBTRACT : STEP_MULTIPLY,
                 other = i == 1 ? STEP_ADD : STEP_DIVIDE;
        if (affine->kinds[i] == usual)
            apply_one(v, groups, usual, affine->constants[i]);
        else if (affine->kinds[i] == other)
            apply_one(v, groups, other, affine->constants[i]);
    }
}

/* For the elements [at, count), of which there are a block or more. The second block moves back to
 * align the stores, and the last moves back to fit. An affine chain loads uint8. */
INLINE void run_blocks(const Chain *chain, uint8_t *const *operands, ptrdiff_t at, ptrdiff_t count,
                       ptrdiff_t groups, Number to, const Affine *affine, bool streams,
                       Prefetcher *prefetcher) {
    const Link *first = chain->links, *stop = first + chain->count;
    const Float8Reader reader = chain->format ? float8_reader(*chain->format) : (Float8Reader){0};
    const Picker picker = chain->spacing ? picker_for(chain->spacing) : (Picker){0};
    uint8_t *dst = operands[chain->result];
    const uint8_t *src = operands[first->operand];
    bool picks = first->kind == LINK_PICK;
    ptrdiff_t block = groups * GROUP, size = number_size(to), last = count - block;
    ptrdiff_t skew = streams || count / 8 < block ? 0 : into_line(dst) % CAST_BYTES / size;
    Floats v[MAX_GROUPS * VECTORS] = {0};
    for (ptrdiff_t next = at + block - skew;; at = min64(next, last), next += block) {
        if (affine && picks)
            pick_block(v, groups, src + at * picker.spacing, &picker);
        else if (affine)
            load_block(v, groups, src + at, NUMBER_U8);
        if (affine)
            apply_affine(v, groups, affine);
        for (const Link *link = first; !affine && link < stop; link++)
            run_link(v, groups, link, operands, at, &reader, &picker);
        if (to == NUMBER_F32)
            store_block(dst + at * 4, v, groups, NUMBER_F32, streams);
        else if (to == NUMBER_F16)
            store_block(dst + at * 2, v, groups, NUMBER_F16, streams);
        else if (to == NUMBER_BF16)
            store_block(dst + at * 2, v, groups, NUMBER_BF16, streams);
        else if (to == NUMBER_I16)
            store_block(dst + at * 2, v, groups, NUMBER_I16, streams);
        else
            store_block(dst + at, v, groups, to == NUMBER_I8 ? NUMBER_I8 : NUMBER_U8, streams);
        prefetch_more(prefetcher, block * size);
        if (at == last)
            break;
    }
}

INLINE void chain_as(bool streams, const Chain *chain, uint8_t *const *operands, ptrdiff_t count,
                     Prefetcher *prefetcher) {
    assert(count >= CHAIN_ELEMENTS &&
           !(streams && (into_line(operands[chain->result]) || count % CHAIN_ELEMENTS)));
    Affine affine;
    bool is_affine =
        (chain->links->kind == LINK_LOAD(NUMBER_U8) || chain->links->kind == LINK_PICK) &&
        affine_init(&affine, chain, operands);
    if (is_affine && chain->to == NUMBER_F32) {
        run_blocks(chain, operands, 0, count, 1, NUMBER_F32, &affine, streams, prefetcher);
    } else if (is_affine && chain->to == NUMBER_F16 && !COMPACT) {
        run_blocks(chain, operands, 0, count, 1, NUMBER_F16, &affine, streams, prefetcher);
    } else {
        /* Streamed lines drain best in short bursts, and one that is streamed twice is slow, so
         * then the last block must not move back. A mere cast has no links to choose among, and
         * spreads its prefetches better in small blocks. */
        ptrdiff_t groups = streams ? (MAX_GROUPS + 1) / 2 : MAX_GROUPS, block = groups * GROUP;
        ptrdiff_t done = groups == 1 || count < block || (streams && chain->count == 1) ? 0
                         : streams ? count - count % block
                                   : count;
        if (done)
            run_blocks(chain, operands, 0, done, groups, chain->to, NULL, streams, prefetcher);
        if (done < count)
            run_blocks(chain, operands, done, count, 1, chain->to, NULL, streams, prefetcher);
    }
}

static void run_chain(const Chain *chain, uint8_t *const *operands, ptrdiff_t count,
                      Prefetcher *prefetcher) {
    chain_as(false, chain, operands, count, prefetcher);
}

#ifdef STREAMS
static void stream_chain(const Chain *chain, uint8_t *const *operands, ptrdiff_t count,
                         Prefetcher *prefetcher) {
    chain_as(true, chain, operands, count, prefetcher);
}
#endif

static void install_chains(Kernels *kernels) {
    kernels->chain = run_chain;
#ifdef STREAMS
    kernels->stream_chain = stream_chain;
#endif
}
