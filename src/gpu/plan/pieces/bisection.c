#include "gpu/plan/pieces/bisection.h"

#include "base/arith.h"
#include "base/sort.h"

typedef struct {
    Bisection *tree;
    Piece *pieces;
    int64_t first, low; /* the lowest address of the destination, and of the pieces */
} Bisector;

/* Some pieces, sorted by a key, are split before the one numbered `at`. */
typedef struct {
    BisectionKey key;
    int at, merit;
    int64_t bound;
} BisectionSplit;

static void key_range(const Piece *piece, BisectionKey key, int64_t *low, int64_t *high) {
    if (key.period) {
        piece_columns(piece, key.origin, key.period, low, high);
        return;
    }
    piece_range(piece, FORM_DST, low, high);
    *low -= key.origin;
    *high -= key.origin;
}

static int compare_keys(const void *a, const void *b, const void *key) {
    int64_t first, second, ignored;
    key_range(a, *(const BisectionKey *)key, &first, &ignored);
    key_range(b, *(const BisectionKey *)key, &second, &ignored);
    return compare64(first, second);
}

static int find_key(const Bisection *tree, int64_t period) {
    int key = 0;
    while (key < tree->key_count && tree->keys[key].period != period)
        key++;
    return key;
}

/* The most even split is the best. Of equal ones, that which needs no new key. */
static void try_period(const Bisector *bisector, Piece *pieces, int count, int64_t period,
                       BisectionSplit *best) {
    int number = find_key(bisector->tree, period);
    if (number == MAX_KEYS)
        return;
    BisectionKey key = {bisector->low - (period ? (bisector->low - bisector->first) % period : 0),
                        period};
    sort(pieces, count, sizeof *pieces, compare_keys, &key);
    int64_t reached = 0;
    for (int at = 0; at < count; at++) {
        int64_t low, high;
        key_range(&pieces[at], key, &low, &high);
        int merit = 2 * (int)min64(at, count - at) + (number < bisector->tree->key_count);
        if (at && low >= reached && merit > best->merit)
            *best = (BisectionSplit){key, at, merit, low};
        reached = max64(reached, high);
    }
}

/* The periods that are tried are the strides of the piece with the most loops. */
static BisectionSplit find_split(const Bisector *bisector, Piece *pieces, int count) {
    const Piece *deepest = pieces;
    for (int i = 1; i < count; i++)
        deepest = piece_loops(&pieces[i]) > piece_loops(deepest) ? &pieces[i] : deepest;
    const Region *model = deepest->region;
    BisectionSplit best = {.at = 0};
    try_period(bisector, pieces, count, 0, &best);
    for (int i = model->route.lookups; i < model->loops; i++)
        try_period(bisector, pieces, count, region_loop(model, i)->stride[FORM_DST], &best);
    return best;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most 32 deep */
static int add_branch(const Bisector *bisector, int first, int count) {
    Bisection *tree = bisector->tree;
    Piece *pieces = bisector->pieces + first;
    BisectionSplit split =
        count > 1 ? find_split(bisector, pieces, count) : (BisectionSplit){.at = 0};
    if (!split.at) {
        tree->chained |= ((UINT32_C(1) << (count - 1)) - 1) << first;
        return ~first;
    }
    sort(pieces, count, sizeof *pieces, compare_keys, &split.key);
    int key = find_key(tree, split.key.period), number = tree->node_count++;
    tree->keys[key] = split.key;
    tree->key_count += key == tree->key_count;
    int below = add_branch(bisector, first, split.at);
    int above = add_branch(bisector, first + split.at, count - split.at);
    tree->nodes[number] = (BisectionNode){key, below, above, split.bound};
    return number;
}

bool bisection_init(Bisection *tree, Piece *pieces, int count, int64_t first, Arena *arena) {
    *tree = (Bisection){.nodes = ARENA_NEW(arena, BisectionNode, count - 1)};
    Bisector bisector = {tree, pieces, first, INT64_MAX};
    for (int i = 0; i < count; i++)
        bisector.low = min64(bisector.low, region_base(pieces[i].region)[FORM_DST]);
    if (tree->nodes)
        tree->root = add_branch(&bisector, 0, count);
    return tree->nodes != NULL;
}
