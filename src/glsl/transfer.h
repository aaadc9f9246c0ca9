/* What the parts of a shader for tiles share. Along loop k, a work group has tile tk, which holds
 * nk indices, and in a walk an invocation starts at jk. */
#pragma once

#include "glsl/writer.h"
#include "gpu/plan/tiles/walk.h"

/* Some units of a side for each index of a walk, and the array of registers that holds them. */
typedef struct {
    const TileSide *side;
    int number; /* of the side */
    const TileWalk *walk;
    BlockSlots units;
    int unit;
    Phrase registers;
} SideTransfer;

/* The array that holds a side's slots for a team's blocks, round after round. */
Phrase block_registers(int team, int side);

SideTransfer block_transfer(const GroupTile *tile, int team, int side, const TileWalk *walk);

/* Of a staged side that is not an unaligned destination. It sets the walk. */
SideTransfer run_transfer(const GroupTile *tile, int number, TileWalk *walk);

Phrase register_text(const SideTransfer *transfer, int64_t round, int unit);

/* Opens a block for the invocations that take part, and declares their indices. */
void open_walk(ShaderWriter *writer, const TileWalk *walk);

Phrase index_text(const WalkAxis *axis, int64_t round);

/* The work group's part of an address, and the invocation's, in units of `unit` bytes. */
void emit_tile_terms(ShaderWriter *writer, const int64_t *stride, int unit);
void emit_lane_terms(ShaderWriter *writer, const TileWalk *walk, const int64_t *stride, int unit);

/* Declares `name` as `start` plus the invocation's part. */
void emit_lane_address(ShaderWriter *writer, const TileWalk *walk, const char *name,
                       const char *start, const int64_t *stride, int unit);

/* Whether a side's runs are shorter in some tiles. For a destination, run<side> has their bytes. */
bool run_is_ragged(const GroupTile *tile, const TileSide *side);

/* Skips what the last round along an axis has too much, and if `edge` is a destination, what lies
 * outside it. Returns whether it opened a block. */
bool open_round(ShaderWriter *writer, const TileWalk *walk, int64_t round, const TileSide *edge);
void close_round(ShaderWriter *writer, bool opened);

/* ---- Shared memory -------------------------------------------------------------------------- */

void emit_shared_array(ShaderWriter *writer, int number);

/* Declares the launch's copy of the constants, if it has one, and the reader for it. */
void emit_shared_constants(ShaderWriter *writer);

/* A slot of a staged side. */
Phrase slot_text(const GroupTile *tile, int number, const char *index, int64_t offset);

/* Moves the constants and the runs of the staged sources into shared memory, or the runs of the
 * destinations out of it. It brings the barrier. */
void emit_staging(ShaderWriter *writer, bool is_dst);

/* The same for one round of a team's blocks, the other way. */
void emit_blocks_staging(ShaderWriter *writer, int team, const TileWalk *walk, int64_t round,
                         bool is_dst);

/* ---- Blocks --------------------------------------------------------------------------------- */

/* For each member with steps, a function from an element to its result. */
void emit_conversions(ShaderWriter *writer);

/* Fills the registers of a team's destinations from those of its sources. */
void emit_blocks(ShaderWriter *writer, int team);
