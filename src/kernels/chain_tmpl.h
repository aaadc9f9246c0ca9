/* A chain of float32 steps in registers: some vectors are loaded, go through every step, and are
 * stored. Choosing each step anew for them costs less than a trip through the cache. This is
 * included after what floats_tmpl.h asks of an instruction set. */
#pragma once

#include <assert.h>

#include "kernels/cast_tmpl.h"

enum { BLOCK = VECTORS * FLOATS };

/* ---- Loads and stores. The instruction sets have their own for the usual types. ---- */

INLINE void load_block(Floats *v, const uint8_t *src, Number from) {
    if (from == NUMBER_BF16) {
        FOR_VECTORS (i)
            v[i] = (Floats)convert_to_words(src + i * FLOATS * 2, NUMBER_BF16, NUMBER_F32);
    } else if (from == NUMBER_I8) {
        FOR_VECTORS (i)
            v[i] = (Floats)convert_to_words(src + i * FLOATS, NUMBER_I8, NUMBER_F32);
    } else {
        load_floats(v, src, from);
    }
}

/* Few blocks have a NaN, and the others take less work. */
INLINE void store_bfloats(uint8_t *dst, const Floats *v, bool streams) {
    I32s unusual = {0};
    Vector rounded[VECTORS];
    FOR_VECTORS (i) {
        unusual |= ~IS_NUMBER(v[i]);
        rounded[i] = (Vector)(round_for_bfloats((U32s)v[i]) >> 16);
    }
    if (!LIKELY(!any_negative((Vector)unusual))) {
        FOR_VECTORS (i)
            rounded[i] = (Vector)round_to_bfloats((U32s)v[i]);
    }
    UNROLL
    for (ptrdiff_t i = 0; i < VECTORS / 2; i++) {
        Vector packed = pack_result(rounded + 2 * i, NUMBER_F32, NUMBER_BF16);
#ifdef STREAMS
        if (streams)
            store_streaming(dst + i * CAST_BYTES, packed);
#endif
        if (!streams)
            store(dst + i * CAST_BYTES, packed);
    }
}

/* ---- Steps ---- */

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

INLINE void apply_all(Floats *v, StepKind kind, Floats constant) {
    FOR_VECTORS (i)
        v[i] = apply_step(kind, v[i], constant);
}

INLINE void apply_link(Floats *v, StepKind kind, bool each, const uint8_t *operand, ptrdiff_t at) {
    if (kind == STEP_RINT) {
        apply_all(v, kind, *v);
    } else if (!each) {
        apply_all(v, kind, load_one(operand));
    } else {
        FOR_VECTORS (i)
            v[i] = apply_step(kind, v[i], (Floats)load(operand + (at + i * FLOATS) * 4));
    }
}

INLINE void apply_links(Floats *v, const Chain *chain, const uint8_t *const *operands,
                        ptrdiff_t at) {
    for (const Link *link = chain->links; link < chain->links + chain->count; link++) {
#define TRY(KIND)                                                                                  \
    if (link->kind == (KIND))                                                                      \
        apply_link(v, KIND, link->each, operands[link->operand], at);
        /* clang-format off */
        TRY(STEP_MULTIPLY) else TRY(STEP_SUBTRACT) else TRY(STEP_ADD) else TRY(STEP_DIVIDE)
        else TRY(STEP_AT_LEAST) else TRY(STEP_AT_MOST) else TRY(STEP_RINT) else TRY(STEP_XOR)
        else TRY(STEP_AND)
        /* clang-format on */
    }
}

/* The usual chain, whose constants stay in registers: a scaling, a shift and a scaling. */
typedef struct {
    StepKind kinds[3]; /* STEP_CAST for none */
    Floats constants[3];
} Affine;

INLINE bool affine_init(Affine *affine, const Chain *chain, const uint8_t *const *operands) {
    const Link *link = chain->links, *stop = link + chain->count;
    UNROLL
    for (int i = 0; i < 3; i++) {
        StepKind kind = link < stop && !link->each ? link->kind : STEP_CAST;
        bool fits = i == 1 ? kind == STEP_ADD || kind == STEP_SUBTRACT
                           : kind == STEP_MULTIPLY || kind == STEP_DIVIDE;
        affine->kinds[i] = fits ? kind : STEP_CAST;
        affine->constants[i] = fits ? load_one(operands[link++->operand]) : (Floats){0};
    }
    return link == stop;
}

INLINE void apply_affine(Floats *v, const Affine *affine) {
    UNROLL
    for (int i = 0; i < 3; i++) {
        StepKind usual = i == 1 ? STEP_SUBTRACT : STEP_MULTIPLY,
                 other = i == 1 ? STEP_ADD : STEP_DIVIDE;
        if (affine->kinds[i] == usual)
            apply_all(v, usual, affine->constants[i]);
        else if (affine->kinds[i] == other)
            apply_all(v, other, affine->constants[i]);
    }
}

/* The second block moves back to align the stores, and the last moves back to fit. */
INLINE void run_blocks(uint8_t *dst, const uint8_t *src, const Chain *chain,
                       const uint8_t *const *operands, ptrdiff_t count, Number from, Number to,
                       const Affine *affine, bool streams, Prefetcher *shared) {
    ptrdiff_t from_size = number_size(from), to_size = number_size(to), last = count - BLOCK;
    Prefetcher prefetcher = *shared;
    ptrdiff_t skew =
        streams || count / 8 < BLOCK ? 0 : into_line(dst) % (ptrdiff_t)sizeof(Floats) / to_size;
    for (ptrdiff_t at = 0, next = BLOCK - skew;; at = min64(next, last), next += BLOCK) {
        Floats v[VECTORS];
        load_block(v, src + at * from_size, from);
        if (affine)
            apply_affine(v, affine);
        else
            apply_links(v, chain, operands, at);
        if (to == NUMBER_BF16)
            store_bfloats(dst + at * to_size, v, streams);
        else
            store_floats(dst + at * to_size, v, to, streams);
        prefetch_more(&prefetcher, BLOCK * to_size);
        if (at == last)
            break;
    }
    prefetcher_update(shared, &prefetcher);
}

INLINE void chain_as(bool streams, uint8_t *dst, const uint8_t *src, const Chain *chain,
                     const uint8_t *const *operands, ptrdiff_t count, Prefetcher *prefetcher) {
    assert(count >= CHAIN_ELEMENTS && !(streams && (into_line(dst) || count % CHAIN_ELEMENTS)));
    Affine affine;
    if (!affine_init(&affine, chain, operands) ||
        (COMPACT && (chain->from != NUMBER_U8 || chain->to != NUMBER_F32)))
        run_blocks(dst, src, chain, operands, count, chain->from, chain->to, NULL, streams,
                   prefetcher);
    else if (chain->from == NUMBER_U8 && chain->to == NUMBER_F32)
        run_blocks(dst, src, chain, operands, count, NUMBER_U8, NUMBER_F32, &affine, streams,
                   prefetcher);
    else if (chain->from == NUMBER_U8 && chain->to == NUMBER_F16)
        run_blocks(dst, src, chain, operands, count, NUMBER_U8, NUMBER_F16, &affine, streams,
                   prefetcher);
    else
        run_blocks(dst, src, chain, operands, count, chain->from, chain->to, &affine, streams,
                   prefetcher);
}

static void run_chain(uint8_t *dst, const uint8_t *src, const Chain *chain,
                      const uint8_t *const *operands, ptrdiff_t count, Prefetcher *prefetcher) {
    chain_as(false, dst, src, chain, operands, count, prefetcher);
}

#ifdef STREAMS
static void stream_chain(uint8_t *dst, const uint8_t *src, const Chain *chain,
                         const uint8_t *const *operands, ptrdiff_t count, Prefetcher *prefetcher) {
    chain_as(true, dst, src, chain, operands, count, prefetcher);
}
#endif

static void install_chains(Kernels *kernels) {
    kernels->chain = run_chain;
#ifdef STREAMS
    kernels->stream_chain = stream_chain;
#endif
}
