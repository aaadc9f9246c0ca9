/* Staging a tile's sides in shared memory. */
#include "glsl/transfer.h"

void emit_shared_array(ShaderWriter *writer, int number) {
    const TileSide *side = &writer->launch->tile->sides[number];
    emit(writer, "shared %s tile%d[%" PRId64 "];\n", type_text(side->slot), number,
         side->staged_bytes / side->slot);
    if (!side->swizzle[0])
        return;
    emit(writer, "uint swizzle%d(uint i) { return i ^ (i >> %d", number, side->swizzle[0]);
    if (side->swizzle[1])
        emit(writer, " ^ i >> %d", side->swizzle[1]);
    emit(writer, ") & %du; }\n", BANK_ROW / side->slot - 1);
}

/* The reader clamps, since a block beyond a tile's edge may look up a channel that is not there. */
void emit_shared_constants(ShaderWriter *writer) {
    int64_t words = writer->launch->shared_constants;
    if (!words)
        return;
    emit(writer, "shared uint constants[%" PRId64 "];\n", words);
    emit(writer, "uint %s(uint lane) { return constants[min(lane, %s)]; }\n",
         constants_reader(writer).name, constant_text(words - 1).text);
}

/* Returns whether there are any. */
static bool emit_constants_copy(ShaderWriter *writer) {
    int64_t words = writer->launch->shared_constants, lanes = writer->launch->tile->invocations;
    if (!words)
        return false;
    emit(writer, "for (uint i = 0u; i < %s; i += %s) {\n", constant_text(words).text,
         constant_text(lanes).text);
    emit(writer, "if (i + id < %s) constants[i + id] = %s(i + id);\n", constant_text(words).text,
         texture_reader(writer, constants_tensor(writer->plan)).name);
    emit(writer, "}\n");
    return true;
}

Phrase slot_text(const GroupTile *tile, int number, const char *index, int64_t offset) {
    Phrase slot = phrase("%s%s", index, offset_text(offset).text);
    return tile->sides[number].swizzle[0]
               ? phrase("tile%d[swizzle%d(%s)]", number, number, slot.text)
               : phrase("tile%d[%s]", number, slot.text);
}

static void emit_shared_address(ShaderWriter *writer, const SideTransfer *transfer) {
    Phrase name = phrase("slot%d", transfer->number);
    emit_lane_address(writer, transfer->walk, name.text, "0u", transfer->side->staged,
                      transfer->side->slot);
}

static void emit_shared_round(ShaderWriter *writer, const SideTransfer *transfer, int64_t round,
                              bool stores) {
    const TileSide *side = transfer->side;
    int parts = transfer->unit / side->slot, words = side->slot / WORD;
    int64_t first = walk_offset(transfer->walk, side->staged, 0, round) / side->slot;
    for (int i = 0; i < transfer->units.count * parts; i++) {
        Phrase slot = slot_text(writer->launch->tile, transfer->number,
                                phrase("slot%d", transfer->number).text,
                                first + transfer->units.slots[i / parts] + i % parts);
        Phrase held = register_text(transfer, round, i / parts);
        if (parts > 1)
            held = phrase("%s.%.*s", held.text, words, &"xyzw"[(ptrdiff_t)(i % parts) * words]);
        emit(writer, "%s = %s;\n", stores ? slot.text : held.text, stores ? held.text : slot.text);
    }
}

/* In one revision of GLSL ES, barrier() alone did not order memory. */
static void emit_barrier(ShaderWriter *writer) {
    emit(writer, "memoryBarrierShared();\n");
    emit(writer, "barrier();\n");
}

void emit_staging(ShaderWriter *writer, bool is_dst) {
    const GroupTile *tile = writer->launch->tile;
    bool any = !is_dst && emit_constants_copy(writer);
    for (int i = 0; i < tile->side_count; i++) {
        const TileSide *side = &tile->sides[i];
        if (!side->is_staged || side->is_dst != is_dst)
            continue;
        if (is_dst && !any)
            emit_barrier(writer);
        any = true;
        if (is_dst && side->is_unaligned)
            continue;
        TileWalk walk;
        SideTransfer transfer = run_transfer(tile, i, &walk);
        open_walk(writer, &walk);
        emit_shared_address(writer, &transfer);
        for (int64_t round = 0; round < walk.rounds; round++) {
            bool opened = open_round(writer, &walk, round, NULL);
            emit_shared_round(writer, &transfer, round, !is_dst);
            close_round(writer, opened);
        }
        emit(writer, "}\n");
    }
    if (any && !is_dst)
        emit_barrier(writer);
}

void emit_blocks_staging(ShaderWriter *writer, int team, const TileWalk *walk, int64_t round,
                         bool is_dst) {
    const GroupTile *tile = writer->launch->tile;
    for (int i = 0; i < tile->side_count; i++) {
        const TileSide *side = &tile->sides[i];
        if (side->is_staged && side->is_dst == is_dst && team_uses(tile, team, side)) {
            SideTransfer transfer = block_transfer(tile, team, i, walk);
            if (!round)
                emit_shared_address(writer, &transfer);
            emit_shared_round(writer, &transfer, round, is_dst);
        }
    }
}
