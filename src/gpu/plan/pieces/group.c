#include "gpu/plan/pieces/group.h"

#include "base/arith.h"
#include "base/sort.h"

enum { MAX_GAP = 32, MAX_SPAN = 16 << 10 }; /* bytes: between two members, and of them all */

/* The bytes that a piece's inner loops fill in a tensor, in the first round of its outer ones. */
typedef struct {
    int tensor, outer;
    int64_t low, high;
} MemberPart;

static MemberPart find_part(const Piece *piece, bool is_dst) {
    const Region *region = piece->region;
    int form = piece_form(piece, is_dst);
    int64_t bytes = is_dst ? piece_size(piece) : piece->source_size;
    int64_t low = region_base(region)[form], high = low + bytes;
    MemberPart part = {piece_tensor(piece, is_dst), region->loops, low, high};
    for (int i = region->loops; i-- > region->route.lookups;) {
        const Loop *loop = region_loop(region, i);
        *(loop->stride[form] < 0 ? &low : &high) += (loop->count - 1) * loop->stride[form];
        bytes *= loop->count;
        if (high - low == bytes)
            part = (MemberPart){part.tensor, i, low, high};
    }
    return part;
}

static int compare_parts(const void *first, const void *second, const void *is_dst) {
    MemberPart a = find_part(first, *(const bool *)is_dst),
               b = find_part(second, *(const bool *)is_dst);
    return a.tensor != b.tensor ? compare64(a.tensor, b.tensor) : compare64(a.low, b.low);
}

void pieces_sort(Piece *pieces, int64_t count, bool by_destination) {
    sort(pieces, count, sizeof *pieces, compare_parts, &by_destination);
}

static bool share_outer_loops(const Piece *a, const Piece *b, int outer, bool is_dst) {
    for (int i = 0; i < outer; i++) {
        const Loop *ours = region_loop(a->region, i), *theirs = region_loop(b->region, i);
        if (ours->count != theirs->count ||
            ours->stride[piece_form(a, is_dst)] != theirs->stride[piece_form(b, is_dst)])
            return false;
    }
    return outer && !a->region->route.lookups && !b->region->route.lookups;
}

PieceGroup group_take(Piece *pieces, int64_t limit, bool joins) {
    MemberPart all = find_part(pieces, joins);
    PieceGroup group = {pieces, 1, joins, all.outer};
    for (; group.count < min64(limit, MAX_MEMBERS); group.count++) {
        MemberPart part = find_part(&pieces[group.count], joins);
        if (part.tensor != all.tensor || part.outer != all.outer ||
            part.low > all.high + (joins ? 0 : MAX_GAP) || part.high - all.low > MAX_SPAN ||
            !share_outer_loops(pieces, &pieces[group.count], all.outer, joins))
            break;
        all.high = max64(all.high, part.high);
    }
    return group;
}
