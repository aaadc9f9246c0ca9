/* The compute shader for tiles. It is straight code: all loads, the shuffles, and all stores. On
 * aligned sides, only a tile at an edge checks anything. There a load is clamped to its binding,
 * and a store is skipped. */
#include <string.h>

#include "base/arith.h"
#include "base/bits.h"
#include "glsl/transfer.h"

/* Declares each tk, and nk where it can be less than the extent. Returns whether any can. */
static bool emit_tile_indices(ShaderWriter *writer) {
    const GroupTile *tile = writer->launch->tile;
    int outermost = 0;
    while (outermost < tile->outer && !loop_has_tiles(tile, outermost))
        outermost++;
    bool has_edges = false;
    emit(writer, "uint id = gl_LocalInvocationID.x, rest = args[0].x + gl_WorkGroupID.x;\n");
    for (int loop = tile->loops; loop--;) {
        int64_t count = tile->count[loop];
        Phrase tiles = constant_text(ceil_div(count, tile->extent[loop]));
        Phrase extent = constant_text(tile->extent[loop]);
        if (loop_has_tiles(tile, loop) && loop == outermost)
            emit(writer, "uint t%d = rest;\n", loop);
        else if (loop_has_tiles(tile, loop))
            emit(writer, "uint t%d = rest %% %s; rest /= %s;\n", loop, tiles.text, tiles.text);
        if (!loop_is_ragged(tile, loop))
            continue;
        has_edges = true;
        if (loop_has_tiles(tile, loop))
            emit(writer, "uint n%d = min(%s, %s - t%d * %s);\n", loop, extent.text,
                 (loop == outermost ? argument_text(writer, count) : constant_text(count)).text,
                 loop, extent.text);
        else
            emit(writer, "uint n%d = %s;\n", loop, constant_text(count).text);
    }
    return has_edges;
}

/* An unaligned side is addressed in bytes. */
static int address_unit(const TileSide *side) {
    return side->is_unaligned ? 1 : side->unit;
}

/* The corner of a mirrored tile at an edge lies below the binding, hence the signed shift. */
static void emit_corner(ShaderWriter *writer, int number) {
    const GroupTile *tile = writer->launch->tile;
    const TileSide *side = &tile->sides[number];
    emit(writer, "uint corner%d = uint(int(%s) >> %d)", number,
         address_text(writer, side->binding, side->base - side->corner).text,
         trailing_zeros((uint64_t)address_unit(side)));
    emit_tile_terms(writer, side->stride, address_unit(side));
    emit(writer, ";\n");
    int last = side_last_loop(side);
    if (side->is_dst && side->is_staged && run_is_ragged(tile, side))
        emit(writer, "uint run%d = n%d * %s;\n", number, last,
             constant_text(side->stride[last]).text);
    else if (side->is_dst && side->is_unaligned)
        emit(writer, "uint run%d = %s;\n", number, constant_text(side->run).text);
}

static Phrase last_unit_text(ShaderWriter *writer, const TileSide *side) {
    return phrase("%s / %du", address_text(writer, side->binding, side->high - 1).text, side->unit);
}

static void declare_registers(ShaderWriter *writer, const SideTransfer *transfer) {
    emit(writer, "%s %s[%d];\n", type_text(transfer->unit), transfer->registers.text,
         (int)transfer->walk->rounds * transfer->units.count);
}

static void emit_registers(ShaderWriter *writer, int number) {
    const GroupTile *tile = writer->launch->tile;
    const TileSide *side = &tile->sides[number];
    TileWalk walk;
    if (side->is_staged && !(side->is_dst && side->is_unaligned)) {
        SideTransfer transfer = run_transfer(tile, number, &walk);
        declare_registers(writer, &transfer);
    }
    for (int team = 0; team < tile->member_count; team += tile->team_size) {
        walk_blocks(&walk, tile, team);
        SideTransfer transfer = block_transfer(tile, team, number, &walk);
        if (transfer.units.count)
            declare_registers(writer, &transfer);
    }
}

/* ---- Unaligned sides ------------------------------------------------------------------------ */

/* The word at any address. */
static void emit_unaligned_reader(ShaderWriter *writer, int number) {
    const TileSide *side = &writer->launch->tile->sides[number];
    LaneReader reader = binding_reader(writer, side->binding);
    emit(writer, "uint get%d(uint at) {\n", number);
    emit(writer, "uint last = %s;\n", last_unit_text(writer, side).text);
    emit(writer, "return straddle(%s(min(at / 4u, last)), %s(min((at + 3u) / 4u, last)), at);\n",
         reader.name, reader.name);
    emit(writer, "}\n");
}

/* For the run at the address `start` and the slot `row`: its whole word number `part`, and the
 * bytes before or after those words. Other work groups own the rest of such a word, so it is
 * changed by atomic operations. */
static void emit_unaligned_writers(ShaderWriter *writer, int number) {
    const GroupTile *tile = writer->launch->tile;
    int slot = writer->launch->batch.bindings[tile->sides[number].binding].slot;
    emit(writer, "uint staged%d(uint row, uint at) {\n", number);
    emit(writer, "return straddle(%s, %s, at);\n", slot_text(tile, number, "row + at / 4u", 0).text,
         slot_text(tile, number, "row + at / 4u", 1).text);
    emit(writer, "}\n");

    emit(writer, "void put%d(uint start, uint row, uint part, uint run) {\n", number);
    emit(writer, "uint at = (0u - start) %% 4u + part * 4u, value = staged%d(row, at);\n", number);
    emit(writer, "if (at + 4u <= run) buffer%d[(start + at) / 4u] = value;\n", slot);
    emit(writer, "}\n");

    emit(writer, "void put_end%d(uint start, uint row, uint part, uint run) {\n", number);
    emit(writer, "uint head = min((0u - start) %% 4u, run), tail = (run - head) %% 4u;\n");
    emit(writer, "uint at = part * (run - tail), bytes = part == 0u ? head : tail;\n");
    emit(writer,
         "uint shift = (start + at) %% 4u * 8u, mask = (1u << bytes * 8u) - 1u << shift;\n");
    emit(writer, "if (bytes == 0u) return;\n");
    emit(writer, "atomicAnd(buffer%d[(start + at) / 4u], ~mask);\n", slot);
    emit(writer, "atomicOr(buffer%d[(start + at) / 4u], staged%d(row, at) << shift & mask);\n",
         slot, number);
    emit(writer, "}\n");
}

static void emit_unaligned_stores(ShaderWriter *writer, int number, const char *function,
                                  int64_t parts) {
    const GroupTile *tile = writer->launch->tile;
    const TileSide *side = &tile->sides[number];
    ByLoop stride, staged;
    memcpy(stride, side->stride, sizeof stride);
    memcpy(staged, side->staged, sizeof staged);
    stride[tile->loops] = staged[tile->loops] = 0;
    TileWalk walk;
    walk_runs(&walk, tile, side, parts);
    open_walk(writer, &walk);
    emit_lane_address(writer, &walk, "start", phrase("corner%d", number).text, stride, 1);
    emit_lane_address(writer, &walk, "row", "0u", staged, WORD);
    for (int64_t round = 0; round < walk.rounds; round++) {
        bool opened = open_round(writer, &walk, round, side);
        emit(writer, "%s%d(start%s, row%s, %s, run%d);\n", function, number,
             offset_text(walk_offset(&walk, stride, 0, round)).text,
             offset_text(walk_offset(&walk, staged, 0, round) / WORD).text,
             index_text(walk.axes, round).text, number);
        close_round(writer, opened);
    }
    emit(writer, "}\n");
}

/* ---- Loads and stores ----------------------------------------------------------------------- */

static void emit_access(ShaderWriter *writer, const SideTransfer *transfer, const char *held,
                        int64_t offset, bool is_edge) {
    const TileSide *side = transfer->side;
    Phrase at = phrase("at%s", offset_text(offset).text);
    if (side->is_dst)
        emit(writer, "buffer%d[%s] = %s;\n", writer->launch->batch.bindings[side->binding].slot,
             at.text, held);
    else if (side->is_unaligned)
        emit(writer, "%s = get%d(%s);\n", held, transfer->number, at.text);
    else
        emit(writer, "%s = %s(%s);\n", held, binding_reader(writer, side->binding).name,
             is_edge ? phrase("min(%s, last)", at.text).text : at.text);
}

static void emit_transfer(ShaderWriter *writer, const SideTransfer *transfer, bool is_edge) {
    const TileSide *side = transfer->side;
    const TileWalk *walk = transfer->walk;
    open_walk(writer, walk);
    emit_lane_address(writer, walk, "at", phrase("corner%d", transfer->number).text, side->stride,
                      address_unit(side));
    if (is_edge && !side->is_dst)
        emit(writer, "uint last = %s;\n", last_unit_text(writer, side).text);
    for (int64_t round = 0; round < walk->rounds; round++) {
        bool opened = open_round(writer, walk, round, is_edge && side->is_dst ? side : NULL);
        int64_t first = walk_offset(walk, side->stride, 0, round) / address_unit(side);
        for (int i = 0; i < transfer->units.count; i++)
            emit_access(writer, transfer, register_text(transfer, round, i).text,
                        first + transfer->units.slots[i], is_edge);
        close_round(writer, opened);
    }
    emit(writer, "}\n");
}

static void emit_side(ShaderWriter *writer, int number, bool is_edge) {
    const GroupTile *tile = writer->launch->tile;
    const TileSide *side = &tile->sides[number];
    TileWalk walk;
    if (side->is_dst && side->is_unaligned) {
        emit_unaligned_stores(writer, number, "put", side->run / WORD);
        emit_unaligned_stores(writer, number, "put_end", 2);
    } else if (side->is_staged) {
        SideTransfer transfer = run_transfer(tile, number, &walk);
        emit_transfer(writer, &transfer, is_edge);
    }
    for (int team = 0; !side->is_staged && team < tile->member_count; team += tile->team_size) {
        walk_blocks(&walk, tile, team);
        SideTransfer transfer = block_transfer(tile, team, number, &walk);
        if (transfer.units.count)
            emit_transfer(writer, &transfer, is_edge);
    }
}

static void emit_aligned_sides(ShaderWriter *writer, bool is_dst, bool is_edge) {
    const GroupTile *tile = writer->launch->tile;
    for (int i = 0; i < tile->side_count; i++)
        if (tile->sides[i].is_dst == is_dst && !tile->sides[i].is_unaligned)
            emit_side(writer, i, is_edge);
}

/* All loads, or all stores. An unaligned side makes its own checks, in every tile. */
static void emit_sides(ShaderWriter *writer, bool is_dst, bool has_edges) {
    const GroupTile *tile = writer->launch->tile;
    bool has_aligned = false, has_whole = true;
    for (int i = 0; i < tile->side_count; i++) {
        if (tile->sides[i].is_dst == is_dst && tile->sides[i].is_unaligned)
            emit_side(writer, i, false);
        else
            has_aligned |= tile->sides[i].is_dst == is_dst;
    }
    for (int loop = 0; loop < tile->loops; loop++)
        has_whole &= tile->extent[loop] <= tile->count[loop];
    if (!has_aligned || !has_edges || !has_whole) {
        emit_aligned_sides(writer, is_dst, has_edges);
        return;
    }
    const char *before = "if (";
    for (int loop = 0; loop < tile->loops; loop++) {
        if (loop_is_ragged(tile, loop)) {
            emit(writer, "%sn%d == %s", before, loop, constant_text(tile->extent[loop]).text);
            before = " && ";
        }
    }
    emit(writer, ") {\n");
    emit_aligned_sides(writer, is_dst, false);
    emit(writer, "} else {\n");
    emit_aligned_sides(writer, is_dst, true);
    emit(writer, "}\n");
}

void emit_tiles(ShaderWriter *writer) {
    const GroupTile *tile = writer->launch->tile;
    emit(writer, "layout(local_size_x = %" PRId64 ") in;\n", tile->invocations);
    emit_bindings(writer);
    for (int i = 0; i < tile->side_count; i++) {
        if (tile->sides[i].is_staged)
            emit_shared_array(writer, i);
        if (tile->sides[i].is_unaligned)
            (tile->sides[i].is_dst ? emit_unaligned_writers : emit_unaligned_reader)(writer, i);
    }
    emit_shared_constants(writer);
    emit_conversions(writer);

    emit(writer, "\nvoid main() {\n");
    bool has_edges = emit_tile_indices(writer);
    for (int i = 0; i < tile->side_count; i++) {
        emit_corner(writer, i);
        emit_registers(writer, i);
    }
    emit_sides(writer, false, has_edges);
    emit_staging(writer, false);
    for (int team = 0; team < tile->member_count; team += tile->team_size)
        emit_blocks(writer, team);
    emit_staging(writer, true);
    emit_sides(writer, true, has_edges);
    emit(writer, "}\n");
}
