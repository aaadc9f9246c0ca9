/* A piece is a region as a shader takes it. Its forms are addresses in device tensors. Its loops go
 * up through the destination and nest, so that dividing an address by their strides gives their
 * indices. And all that it touches is within reach of one binding. */
#pragma once

#include "lower/lower.h"

typedef struct {
    Region *region;
    int dst, src;        /* device tensors */
    int64_t source_size; /* of an element */
    int steps; /* how many of the route's the shader computes; a lookup table does the rest */
    int lut;   /* the form that holds its address, or 0 */
    int first_indices; /* from this form on: the least index that each lookup loop serves */
    bool serves_some;  /* a lookup loop was cut, so other pieces serve the rest of its indices */
    int binding;       /* of the source, once the piece is in a batch */
} Piece;

typedef struct {
    Piece *items;
    int64_t count;
} PieceList;

/* Sorts the loops by the destination, merges them, and turns them to go up through it. */
void piece_order(Piece *piece);

bool piece_append(PieceList *list, Piece piece, Arena *arena);
int64_t pieces_bytes(const Piece *pieces, int64_t count);

/* Adds the piece to the list, in as many parts as it takes for none to span more bytes than these
 * of its destination and of its source. */
bool piece_divide(PieceList *list, Piece piece, int64_t dst_reach, int64_t src_reach,
                  RegionPool *pool);

static inline int piece_source_form(const Piece *piece) {
    return region_source_form(piece->region);
}

static inline int piece_tensor(const Piece *piece, bool is_dst) {
    return is_dst ? piece->dst : piece->src;
}

static inline int piece_form(const Piece *piece, bool is_dst) {
    return is_dst ? FORM_DST : piece_source_form(piece);
}

static inline int64_t piece_size(const Piece *piece) {
    return piece->region->route.size;
}

static inline int64_t piece_bytes(const Piece *piece) {
    return region_elements(piece->region) * piece_size(piece);
}

static inline bool piece_only_moves(const Piece *piece) {
    return !piece->steps && !piece->lut;
}

/* Without its lookups. */
static inline int piece_loops(const Piece *piece) {
    return piece->region->loops - piece->region->route.lookups;
}

/* Turns an element that is only moved into a loop over parts of up to a word. */
bool piece_unfold(Piece *piece, RegionPool *pool);

/* Adds inner loops that count 1, until it has that many. */
bool piece_deepen(Piece *piece, int loops, RegionPool *pool);

/* The addresses [low, high) of the destination or the source. */
void piece_range(const Piece *piece, int form, int64_t *low, int64_t *high);

/* With the destination laid out from `origin` in rows of `pitch` bytes, the columns [left, right)
 * that it writes. */
void piece_columns(const Piece *piece, int64_t origin, int64_t pitch, int64_t *left,
                   int64_t *right);

/* The greatest power of two, up to 16, that divides a number, or every value of a form. */
int alignment_of(int64_t number);
int piece_alignment(const Piece *piece, int form);

/* The most bytes, up to `widest`, that a shader can write at a time: a power of two. This is more
 * than an element only if the innermost loop mirrors a row. */
int piece_grain(const Piece *piece, int widest);

/* Whether its source and its destination part ways within the bytes that a warp moves at once. */
bool piece_transposes(const Piece *piece);
