#include "gpu/plan/pieces/piece.h"

#include "base/arith.h"
#include "base/bits.h"
#include "base/sort.h"
#include "gpu/plan/pieces/device_tensor.h"

enum {
    MAX_PIECES = 1 << 20,
    ROUND_COUNT = 64, /* long loops are cut at a multiple, which keeps their alignment */
};

static int compare_loops(const void *a, const void *b, const void *context) {
    (void)context;
    return compare64(((const Loop *)b)->stride[FORM_DST], ((const Loop *)a)->stride[FORM_DST]);
}

void piece_order(Piece *piece) {
    Region *region = piece->region;
    int first = region->route.lookups;
    for (int i = first; i < region->loops; i++) {
        Loop *loop = region_loop(region, i);
        for (int form = region->forms; loop->stride[FORM_DST] < 0 && form--;) {
            region_base(region)[form] += (loop->count - 1) * loop->stride[form];
            loop->stride[form] = -loop->stride[form];
        }
    }
    sort(region_loop(region, first), region->loops - first,
         sizeof(Loop) + (size_t)region->forms * sizeof(int64_t), compare_loops, NULL);
    region_simplify(region);
}

bool piece_deepen(Piece *piece, int loops, RegionPool *pool) {
    while (piece_loops(piece) < loops) {
        int last = piece->region->loops;
        if (!(piece->region = region_add_loop(pool, piece->region, last, 1)))
            return false;
        region_loop(piece->region, last)->stride[FORM_DST] = piece_size(piece);
    }
    return true;
}

void piece_range(const Piece *piece, int form, int64_t *low, int64_t *high) {
    region_range(piece->region, form, low, high);
    *high += form == FORM_DST ? piece_size(piece) : piece->source_size;
}

void piece_columns(const Piece *piece, int64_t origin, int64_t pitch, int64_t *left,
                   int64_t *right) {
    int64_t first = (region_base(piece->region)[FORM_DST] - origin) % pitch;
    int64_t stop = first + piece_size(piece);
    for (int i = 0; i < piece->region->loops; i++) {
        const Loop *loop = region_loop(piece->region, i);
        stop += loop->stride[FORM_DST] % pitch * (loop->count - 1);
    }
    *left = stop > pitch ? 0 : first;
    *right = min64(stop, pitch);
}

/* The innermost loop, if it goes through neighbours in the destination and moves no table. */
static const Loop *plain_row(const Piece *piece) {
    const Region *region = piece->region;
    if (!piece_only_moves(piece) || region->loops == region->route.lookups)
        return NULL;
    const Loop *row = region_loop(region, region->loops - 1);
    for (int form = FORM_TABLES; form < piece_source_form(piece); form++)
        if (row->stride[form])
            return NULL;
    return row->stride[FORM_DST] == piece_size(piece) ? row : NULL;
}

/* A run that is contiguous at both ends becomes one element. */
static void fold(Piece *piece) {
    const Loop *row = plain_row(piece);
    if (row && row->stride[piece_source_form(piece)] == piece_size(piece)) {
        piece->source_size = piece->region->route.size *= row->count;
        piece->region->loops--;
    }
}

bool piece_unfold(Piece *piece, RegionPool *pool) {
    int last = piece->region->loops;
    int64_t part = gcd64(piece_size(piece), WORD);
    if (!(piece->region = region_add_loop(pool, piece->region, last, piece_size(piece) / part)))
        return false;
    Loop *row = region_loop(piece->region, last);
    row->stride[FORM_DST] = row->stride[piece_source_form(piece)] = part;
    piece->source_size = piece->region->route.size = part;
    region_simplify(piece->region);
    return true;
}

/* The loop that takes a form furthest, if the form spans more than `reach`; otherwise -1. */
static int overreaching_loop(const Piece *piece, int form, int64_t reach) {
    int64_t low, high, furthest = 0;
    piece_range(piece, form, &low, &high);
    int found = -1;
    for (int i = 0; high - low > reach && i < piece->region->loops; i++) {
        const Loop *loop = region_loop(piece->region, i);
        int64_t way = abs64(loop->stride[form]) * (loop->count - 1);
        if (way > furthest) {
            furthest = way;
            found = i;
        }
    }
    return found;
}

/* Only strides that no slicing makes, such as (3, 2), interleave their loops. */
static int interleaved_loop(const Piece *piece) {
    int64_t span = piece_size(piece);
    for (int i = piece->region->loops; i-- > piece->region->route.lookups;) {
        const Loop *loop = region_loop(piece->region, i);
        if (loop->stride[FORM_DST] < span)
            return loop->count <= region_loop(piece->region, i + 1)->count ? i : i + 1;
        span += loop->stride[FORM_DST] * (loop->count - 1);
    }
    return -1;
}

bool piece_append(PieceList *list, Piece piece, Arena *arena) {
    if (list->count == MAX_PIECES)
        return fail(arena->error, RST_ERROR_LIMIT,
                    "plan: within this device's limits, a pass takes more than %d windows",
                    MAX_PIECES);
    if (!(list->items = arena_grow(arena, list->items, list->count, sizeof piece)))
        return false;
    list->items[list->count++] = piece;
    return true;
}

int64_t pieces_bytes(const Piece *pieces, int64_t count) {
    int64_t bytes = 0;
    for (int64_t i = 0; i < count; i++)
        bytes += piece_bytes(&pieces[i]);
    return bytes;
}

bool piece_divide(PieceList *list, Piece piece, int64_t dst_reach, int64_t src_reach,
                  RegionPool *pool) {
    /* One element may be too large to bind. */
    if (piece_only_moves(&piece) && piece_size(&piece) > min64(dst_reach, src_reach) / 2 &&
        !piece_unfold(&piece, pool))
        return false;
    RegionList waiting = {0};
    region_push(&waiting, piece.region);
    while ((piece.region = region_pop(&waiting))) {
        int loop = overreaching_loop(&piece, FORM_DST, dst_reach);
        loop = loop < 0 ? overreaching_loop(&piece, piece_source_form(&piece), src_reach) : loop;
        loop = loop < 0 ? interleaved_loop(&piece) : loop;
        if (loop < 0) {
            Piece part = piece;
            fold(&part);
            if (!piece_append(list, part, pool->arena))
                return false;
            continue;
        }
        piece.serves_some |= loop < piece.region->route.lookups;
        int64_t half = region_loop(piece.region, loop)->count / 2;
        Region *rest = region_cut(pool, piece.region, loop,
                                  half - (half > ROUND_COUNT ? half % ROUND_COUNT : 0));
        if (!rest)
            return false;
        region_push(&waiting, rest);
        region_push(&waiting, piece.region);
    }
    return true;
}

int alignment_of(int64_t number) {
    return 1 << trailing_zeros((uint64_t)number | VECTOR);
}

/* Of the base and the first `loops` loops. */
static int64_t stride_bits(const Piece *piece, int form, int loops, int64_t base) {
    for (int i = 0; i < loops; i++)
        base |= region_loop(piece->region, i)->stride[form];
    return base;
}

int piece_alignment(const Piece *piece, int form) {
    return alignment_of(
        stride_bits(piece, form, piece->region->loops, region_base(piece->region)[form]));
}

int piece_grain(const Piece *piece, int widest) {
    const int64_t *base = region_base(piece->region), size = piece_size(piece);
    int source = piece_source_form(piece), outer = piece->region->loops - 1;
    int grain = alignment_of(piece_alignment(piece, FORM_DST) | size | widest);
    if (grain > 4 &&
        (grain < VECTOR || !piece_only_moves(piece) || piece_alignment(piece, source) < VECTOR))
        grain = 4;

    const Loop *row = plain_row(piece);
    if (row && row->stride[source] == -size && size < VECTOR && size == alignment_of(size)) {
        int mirrored = alignment_of(stride_bits(piece, FORM_DST, outer, base[FORM_DST]) |
                                    stride_bits(piece, source, outer, base[source] + size) |
                                    row->count * size | widest);
        grain = (int)max64(grain, mirrored == VECTOR ? VECTOR : mirrored >= 4 ? 4 : 1);
    }
    return grain;
}

bool piece_transposes(const Piece *piece) {
    const Region *region = piece->region;
    int source = piece_source_form(piece);
    int64_t bytes = piece_size(piece), widest = 0;
    for (int i = region->loops; i-- > region->route.lookups;) {
        const Loop *loop = region_loop(region, i);
        int64_t stride = abs64(loop->stride[source]);
        if (stride && stride < widest)
            return true;
        if (bytes < COALESCED) {
            widest = max64(widest, stride);
            bytes *= loop->count;
        }
    }
    return false;
}
