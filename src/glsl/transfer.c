#include "glsl/transfer.h"

Phrase block_registers(int team, int side) {
    return phrase("block%d_%d", team, side);
}

SideTransfer block_transfer(const GroupTile *tile, int team, int side, const TileWalk *walk) {
    SideTransfer transfer = {&tile->sides[side], side, walk, .unit = tile->sides[side].slot,
                             .registers = block_registers(team, side)};
    block_slots(&transfer.units, tile, team, transfer.side);
    return transfer;
}

SideTransfer run_transfer(const GroupTile *tile, int number, TileWalk *walk) {
    const TileSide *side = &tile->sides[number];
    walk_runs(walk, tile, side, side->units);
    return (SideTransfer){side, number, walk, {.count = 1}, side->unit, phrase("runs%d", number)};
}

Phrase register_text(const SideTransfer *transfer, int64_t round, int unit) {
    return phrase("%s[%d]", transfer->registers.text, (int)round * transfer->units.count + unit);
}

void open_walk(ShaderWriter *writer, const TileWalk *walk) {
    if (walk->lanes < writer->launch->tile->invocations)
        emit(writer, "if (id < %s) ", constant_text(walk->lanes).text);
    emit(writer, "{\n");
    for (const WalkAxis *axis = walk->axes; axis < walk->axes + walk->rank; axis++) {
        if (axis->lanes == 1)
            continue;
        emit(writer, "uint j%d = id", axis->loop);
        if (axis->lane_weight > 1)
            emit(writer, " / %s", constant_text(axis->lane_weight).text);
        if (axis->lane_weight * axis->lanes < walk->lanes)
            emit(writer, " %% %s", constant_text(axis->lanes).text);
        emit(writer, ";\n");
    }
}

Phrase index_text(const WalkAxis *axis, int64_t round) {
    int64_t first = walk_round_index(axis, round);
    return axis->lanes == 1 ? constant_text(first)
                            : phrase("j%d%s", axis->loop, offset_text(first).text);
}

void emit_tile_terms(ShaderWriter *writer, const int64_t *stride, int unit) {
    const GroupTile *tile = writer->launch->tile;
    for (int loop = 0; loop < tile->outer; loop++)
        if (loop_has_tiles(tile, loop))
            emit_term(writer, 't', loop, tile->extent[loop] * stride[loop] / unit);
}

void emit_lane_terms(ShaderWriter *writer, const TileWalk *walk, const int64_t *stride, int unit) {
    for (const WalkAxis *axis = walk->axes; axis < walk->axes + walk->rank; axis++)
        if (axis->lanes > 1)
            emit_term(writer, 'j', axis->loop, axis->step * stride[axis->loop] / unit);
}

void emit_lane_address(ShaderWriter *writer, const TileWalk *walk, const char *name,
                       const char *start, const int64_t *stride, int unit) {
    emit(writer, "uint %s = %s", name, start);
    emit_lane_terms(writer, walk, stride, unit);
    emit(writer, ";\n");
}

bool run_is_ragged(const GroupTile *tile, const TileSide *side) {
    return side->in_run && loop_is_ragged(tile, side_last_loop(side));
}

bool open_round(ShaderWriter *writer, const TileWalk *walk, int64_t round, const TileSide *edge) {
    const GroupTile *tile = writer->launch->tile;
    bool opened = false;
    for (const WalkAxis *axis = walk->axes; axis < walk->axes + walk->rank; axis++) {
        bool is_run = axis->loop == tile->loops;
        Phrase bound = constant_text(axis->count);
        if (edge && is_run && !edge->is_unaligned && run_is_ragged(tile, edge))
            bound = phrase("run%d / %du", (int)(edge - tile->sides), edge->unit);
        else if (edge && !is_run && loop_is_ragged(tile, axis->loop))
            bound = axis->step > 1 ? phrase("n%d / %s", axis->loop, constant_text(axis->step).text)
                                   : phrase("n%d", axis->loop);
        else if (walk_round_index(axis, round) + axis->lanes <= axis->count)
            continue;
        emit(writer, "%s%s < %s", opened ? " && " : "if (", index_text(axis, round).text,
             bound.text);
        opened = true;
    }
    if (opened)
        emit(writer, ") {\n");
    return opened;
}

void close_round(ShaderWriter *writer, bool opened) {
    if (opened)
        emit(writer, "}\n");
}
