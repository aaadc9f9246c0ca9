/* A block, from the registers that hold its source to those that hold its destination. */
#include "base/arith.h"
#include "base/numbers/element.h"
#include "glsl/transfer.h"

/* Where a byte is: in a register of a side, or in the result of a conversion. */
typedef struct {
    int16_t side, number, byte;
} ByteOrigin;

enum { CONVERTED = -1, NOWHERE = -2 };

typedef struct {
    ShaderWriter *writer;
    const GroupTile *tile;
    const TileWalk *walk;
    int team;
    int64_t round;
    int converted;          /* elements, so far */
    int64_t converted_size; /* of an element in the destination that is in hand */
} BlockShuffle;

void emit_conversions(ShaderWriter *writer) {
    const GroupTile *tile = writer->launch->tile;
    for (int i = 0; i < tile->member_count; i++) {
        const Piece *piece = tile->members[i].piece;
        if (piece_only_moves(piece))
            continue;
        emit(writer, "\n%s convert%d(%s x0", type_text(piece_size(piece)), i,
             type_text(piece->source_size));
        for (int form = FORM_TABLES; form < piece_source_form(piece); form++)
            if (table_start(writer, piece, form) >= 0)
                emit(writer, ", uint table%d", form);
        emit(writer, ") {\n");
        emit_steps(writer, piece);
        if (piece->lut) {
            Phrase address = emit_lut(writer, piece);
            emit(writer, "return ");
            emit_read(writer, constants_reader(writer), address.text, (int)piece_size(piece),
                      piece_size(piece));
            emit(writer, ";\n");
        } else {
            emit(writer, "return x%d;\n", piece->steps);
        }
        emit(writer, "}\n");
    }
}

/* A block past an edge is converted too, from a table's last entry. */
static bool can_overrun(const GroupTile *tile, const int64_t *stride) {
    for (int loop = 0; loop < tile->loops; loop++)
        if (stride[loop] && loop_is_ragged(tile, loop))
            return true;
    return false;
}

/* Declares where the first blocks of a team's members are in their tables. */
static void emit_table_addresses(ShaderWriter *writer, int team, const TileWalk *walk) {
    const GroupTile *tile = writer->launch->tile;
    for (int i = team; i < team + tile->team_size; i++) {
        const Piece *piece = tile->members[i].piece;
        for (int form = FORM_TABLES; form < piece_source_form(piece); form++) {
            int64_t start = table_start(writer, piece, form);
            if (start < 0)
                continue;
            ByLoop stride = {0};
            member_strides(stride, &tile->members[i], form);
            emit(writer, "uint table%d_%d = %s", i, form,
                 argument_text(writer, start + region_base(piece->region)[form]).text);
            emit_tile_terms(writer, stride, 1);
            emit_lane_terms(writer, walk, stride, 1);
            int64_t low, high;
            region_range(piece->region, form, &low, &high);
            if (can_overrun(tile, stride))
                emit(writer, ", last%d_%d = %s", i, form, argument_text(writer, start + high).text);
            emit(writer, ";\n");
        }
    }
}

static void emit_origin(const BlockShuffle *shuffle, ByteOrigin origin) {
    bool converted = origin.side == CONVERTED;
    if (converted)
        emit(shuffle->writer, "y%d", origin.number);
    else
        emit(shuffle->writer, "%s[%d]", block_registers(shuffle->team, origin.side).text,
             origin.number);
    if ((converted ? shuffle->converted_size : shuffle->tile->sides[origin.side].slot) > WORD)
        emit(shuffle->writer, ".%c", "xyzw"[origin.byte / WORD]);
}

static bool move_together(ByteOrigin a, ByteOrigin b, int distance) {
    return a.side == b.side && a.number == b.number && a.byte / WORD == b.byte / WORD &&
           b.byte - a.byte == distance;
}

/* Bytes that come from one word by one shift make one term. */
static void emit_word(const BlockShuffle *shuffle, const ByteOrigin *bytes, int64_t count) {
    ShaderWriter *writer = shuffle->writer;
    uint32_t done = 0;
    for (int i = 0; i < count; i++) {
        if (done >> 8 * i & 1 || bytes[i].side == NOWHERE)
            continue;
        uint32_t mask = 0;
        for (int other = i; other < count; other++)
            mask |= move_together(bytes[i], bytes[other], other - i) ? 0xFFU << 8 * other : 0;
        int shift = 8 * (bytes[i].byte % WORD - i);
        uint32_t kept = bytes[i].side == CONVERTED && shuffle->converted_size < WORD
                            ? (1U << 8 * shuffle->converted_size) - 1
                            : ~0U;
        emit(writer, "%s", done ? " | " : "");
        emit_origin(shuffle, bytes[i]);
        if (shift)
            emit(writer, shift > 0 ? " >> %d" : " << %d", (int)abs64(shift));
        if (mask != (shift > 0 ? kept >> shift : kept << -shift))
            emit(writer, " & 0x%Xu", mask);
        done |= mask;
    }
    emit(writer, "%s", done ? "" : "0u");
}

static void emit_bytes(const BlockShuffle *shuffle, const ByteOrigin *bytes, int64_t count) {
    emit(shuffle->writer, "%s%s", count > WORD ? type_text(count) : "", count > WORD ? "(" : "");
    for (int64_t done = 0; done < count; done += WORD) {
        emit(shuffle->writer, "%s", done ? ", " : "");
        emit_word(shuffle, bytes + done, min64(count, WORD));
    }
    emit(shuffle->writer, "%s", count > WORD ? ")" : "");
}

static void find_source(ByteOrigin *bytes, const BlockShuffle *shuffle, const TileMember *member,
                        const BlockSlots *slots, int64_t element) {
    int slot = member_side(shuffle->tile, member, false)->slot;
    int64_t place = block_place(shuffle->tile, member, false, element);
    for (int i = 0; i < member->sizes[0]; i++, place++)
        bytes[i] = (ByteOrigin){
            (int16_t)member->sides[0],
            (int16_t)(shuffle->round * slots->count + slots_find(slots, floor_div(place, slot))),
            (int16_t)floor_mod(place, slot)};
}

/* Declares y<number> from the element's bytes, and points them at that instead. */
static void emit_conversion(const BlockShuffle *shuffle, const TileMember *member, int64_t element,
                            int number, ByteOrigin *bytes) {
    ShaderWriter *writer = shuffle->writer;
    int index = (int)(member - shuffle->tile->members);
    emit(writer, "%s y%d = convert%d(", type_text(member->sizes[1]), number, index);
    emit_bytes(shuffle, bytes, member->sizes[0]);
    for (int form = FORM_TABLES; form < piece_source_form(member->piece); form++) {
        if (table_start(writer, member->piece, form) < 0)
            continue;
        ByLoop stride = {0};
        member_strides(stride, member, form);
        int64_t offset = walk_offset(shuffle->walk, stride, 0, shuffle->round) +
                         block_offset(shuffle->tile, member, stride, element);
        Phrase address = phrase("table%d_%d%s", index, form, offset_text(offset).text);
        if (can_overrun(shuffle->tile, stride))
            emit(writer, ", min(%s, last%d_%d)", address.text, index, form);
        else
            emit(writer, ", %s", address.text);
    }
    emit(writer, ");\n");
    for (int i = 0; i < member->sizes[1]; i++)
        bytes[i] = (ByteOrigin){CONVERTED, (int16_t)number, (int16_t)i};
}

/* `results` has a byte for each of the destination's slots. */
static void place_member(BlockShuffle *shuffle, const TileMember *member, const BlockSlots *written,
                         ByteOrigin *results) {
    const GroupTile *tile = shuffle->tile;
    int64_t slot = member_side(tile, member, true)->slot;
    BlockSlots read;
    block_slots(&read, tile, shuffle->team, member_side(tile, member, false));
    for (int64_t n = 0, count = member_elements(member, tile->block); n < count; n++) {
        ByteOrigin bytes[LARGEST_NUMBER];
        find_source(bytes, shuffle, member, &read, n);
        if (!piece_only_moves(member->piece)) {
            shuffle->converted_size = member->sizes[1];
            emit_conversion(shuffle, member, n, shuffle->converted++, bytes);
        }
        int64_t place = block_place(tile, member, true, n);
        for (int i = 0; i < member->sizes[1]; i++, place++)
            results[slots_find(written, place / slot) * slot + place % slot] = bytes[i];
    }
}

static void emit_round(BlockShuffle *shuffle) {
    ShaderWriter *writer = shuffle->writer;
    const GroupTile *tile = shuffle->tile;
    int team = shuffle->team;
    for (int index = 0; index < tile->side_count; index++) {
        const TileSide *side = &tile->sides[index];
        if (!side->is_dst || !team_uses(tile, team, side))
            continue;
        BlockSlots written;
        block_slots(&written, tile, team, side);
        ByteOrigin results[MAX_BLOCK_BYTES];
        for (int i = 0; i < MAX_BLOCK_BYTES; i++)
            results[i] = (ByteOrigin){.side = NOWHERE};
        for (int i = team; i < team + tile->team_size; i++)
            if (tile->members[i].sides[1] == index)
                place_member(shuffle, &tile->members[i], &written, results);
        for (int i = 0; i < written.count; i++) {
            emit(writer, "%s[%d] = ", block_registers(team, index).text,
                 (int)shuffle->round * written.count + i);
            emit_bytes(shuffle, results + (ptrdiff_t)i * side->slot, side->slot);
            emit(writer, ";\n");
        }
    }
}

void emit_blocks(ShaderWriter *writer, int team) {
    TileWalk walk;
    BlockShuffle shuffle = {
        .writer = writer, .tile = writer->launch->tile, .walk = &walk, .team = team};
    walk_blocks(&walk, shuffle.tile, team);
    open_walk(writer, &walk);
    emit_table_addresses(writer, team, &walk);
    for (; shuffle.round < walk.rounds; shuffle.round++) {
        bool opened = open_round(writer, &walk, shuffle.round, NULL);
        emit_blocks_staging(writer, team, &walk, shuffle.round, false);
        emit_round(&shuffle);
        emit_blocks_staging(writer, team, &walk, shuffle.round, true);
        close_round(writer, opened);
    }
    emit(writer, "}\n");
}
