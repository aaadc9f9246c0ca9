/* The compute shader for a transpose. A work group copies the source's runs of a tile into shared
 * memory, word for word, and then gathers the destination's runs from there. For loop k, the tile
 * starts at index ok and has nk indices, jk counts within it, and ik is ok + jk. */
#include "base/arith.h"
#include "shader/tile.h"
#include "shader/writer.h"

typedef struct {
    Writer *writer;
    const Piece *piece;
    const Region *region;
    Tile tile;
} Tiling;

/* The loops along which a side has rows. */
static uint32_t row_loops(const Tiling *tiling, const TileSide *side) {
    uint32_t loops = 0;
    for (int i = 0; i < tiling->region->loops; i++)
        loops |= (uint32_t)(tiling->tile.extent[i] > 1) << i;
    return loops & ~side->in_run;
}

/* Counts the tiles. */
static int64_t emit_corner(const Tiling *tiling) {
    Writer *writer = tiling->writer;
    int64_t tiles = 1;
    emit(writer, "uint rest = args[0].x + gl_WorkGroupID.x;\n");
    for (int i = tiling->region->loops; i--;) {
        int64_t count = region_loop(tiling->region, i)->count, extent = tiling->tile.extent[i];
        Phrase along = constant_text(ceil_div(count, extent)), size = constant_text(extent);
        if (i)
            emit(writer, "uint o%d = rest %% %s * %s; rest /= %s;\n", i, along.text, size.text,
                 along.text);
        else
            emit(writer, "uint o0 = rest * %s;\n", size.text);
        if (i ? count % extent == 0 : extent == 1)
            emit(writer, "const uint n%d = %s;\n", i, size.text);
        else
            emit(writer, "uint n%d = min(%s, %s - o%d);\n", i, size.text,
                 (i ? constant_text(count) : argument_text(writer, count)).text, i);
        tiles *= ceil_div(count, extent);
    }
    return tiles;
}

/* " + (n1 - 1u) * 4u", for the loops of a run; or only for those that go down. */
static void emit_reach(const Tiling *tiling, const TileSide *side, bool only_down) {
    for (int i = 0; i < side->length; i++) {
        int64_t stride = region_loop(tiling->region, side->order[i])->stride[side->form];
        if (stride < 0 || !only_down)
            emit(tiling->writer, " + (n%d - 1u) * %s", side->order[i],
                 constant_text(abs64(stride)).text);
    }
    emit(tiling->writer, ";\n");
}

/* Declares the address of the lowest byte in the tile's first run, and the bytes in a run. */
static void emit_side(const Tiling *tiling, const TileSide *side) {
    Writer *writer = tiling->writer;
    bool is_dst = side->form == FORM_DST;
    const char *name = is_dst ? "dst" : "src";
    emit(writer, "uint %s_corner = %s", name,
         address_text(writer, is_dst ? 0 : tiling->piece->binding,
                      region_base(tiling->region)[side->form])
             .text);
    emit_terms(writer, tiling->region, side->form, 'o', UINT64_MAX);
    emit(writer, "%s;\n", is_dst ? "" : " - lead");
    emit(writer, "uint %s_run = %s", name,
         constant_text(is_dst ? piece_size(tiling->piece) : tiling->piece->source_size).text);
    emit_reach(tiling, side, false);
}

/* Opens a loop over a side's words. Declares `row` and `word`, the row's j, the address `start` of
 * its run, and the number `place` of the word in the buffer. */
static void emit_words(const Tiling *tiling, const TileSide *side) {
    Writer *writer = tiling->writer;
    const char *name = side->form == FORM_DST ? "dst" : "src";
    int64_t group = group_size(writer), total = side->rows * side->words;
    uint32_t loops = row_loops(tiling, side);
    Phrase words = constant_text(side->words);
    emit(writer, "for (uint k = 0u; k < %s; k++) {\n",
         rounds_text(writer, ceil_div(total, group)).text);
    emit(writer, "uint n = k * %s + gl_LocalInvocationID.x, row = n / %s, word = n %% %s;\n",
         constant_text(group).text, words.text, words.text);
    if (total % group)
        emit(writer, "if (n >= %s) continue;\n", constant_text(total).text);
    int64_t weight = 1;
    for (int i = tiling->region->loops; i--;) {
        if (loops >> i & 1) {
            emit(writer, "uint j%d = row / %s %% %s; if (j%d >= n%d) continue;\n", i,
                 constant_text(weight).text, constant_text(tiling->tile.extent[i]).text, i, i);
            weight *= tiling->tile.extent[i];
        }
    }
    emit(writer, "uint start = %s_corner", name);
    emit_terms(writer, tiling->region, side->form, 'j', loops);
    emit(writer, ", place = start / 4u + word;\n");
    emit(writer, "if (place * 4u >= start + %s_run) continue;\n", name);
}

/* Sets `value` to the grain that is `at` bytes into a run of the destination. */
static void emit_from_tile(const Tiling *tiling) {
    Writer *writer = tiling->writer;
    const Tile *tile = &tiling->tile;
    const Region *region = tiling->region;
    for (int i = tile->dst.length; i--;) {
        int loop = tile->dst.order[i];
        Phrase stride = constant_text(region_loop(region, loop)->stride[FORM_DST]);
        emit(writer, "uint j%d = at / %s; at %%= %s;\n", loop, stride.text, stride.text);
    }
    uint32_t known = row_loops(tiling, &tile->dst) | tile->dst.in_run,
             rows = row_loops(tiling, &tile->src);
    for (int i = 0; region->route.tables && i < region->loops; i++)
        emit(writer, "uint i%d = o%d%s;\n", i, i, known >> i & 1 ? phrase(" + j%d", i).text : "");

    emit(writer, "uint from = lead");
    emit_terms(writer, region, tile->src.form, 'j', tile->src.in_run & known);
    int64_t weight = tile_pitch(tile) * WORD;
    for (int i = region->loops; i--;) {
        if (rows >> i & 1) {
            emit(writer, " + j%d * %s", i, constant_text(weight).text);
            weight *= tile->extent[i];
        }
    }
    if (!tile->src.aligned) {
        emit(writer, " + (src_corner");
        emit_terms(writer, region, tile->src.form, 'j', rows);
        emit(writer, ") %% 4u");
    }
    emit(writer, ";\n");
    emit_value(writer, tiling->piece, (Reader){"read_tile", WORD},
               (int)min64(piece_alignment(tiling->piece, tile->src.form), WORD));
}

/* A word that two runs share belongs to the first, which fetches the rest past the tile. */
static void emit_word(const Tiling *tiling) {
    Writer *writer = tiling->writer;
    bool ragged = !tiling->tile.dst.aligned;
    emit(writer, "uint result = 0u%s;\n", ragged ? ", kept = 0u; bool ours = true" : "");
    emit(writer, "for (uint part = 0u; part < %s; part += %du) {\n",
         (writer->grain < WORD ? rounds_text(writer, WORD) : constant_text(WORD)).text,
         writer->grain);
    emit(writer, "uint address = place * 4u + part, at = address - start, value = 0u;\n");
    if (ragged)
        emit(writer, "if (at < dst_run) {\n");
    emit_from_tile(tiling);
    if (ragged) {
        emit(writer, "} else if (fetch(address, value)) {\n");
        emit(writer, "ours = ours && address > start;\n");
        emit(writer, "} else {\n");
        emit(writer, "kept |= 0x%Xu << part * 8u;\n", ~0U >> (32 - 8 * writer->grain));
        emit(writer, "}\n");
    }
    emit(writer, "result |= value << part * 8u;\n");
    emit(writer, "}\n");
    if (ragged) {
        emit(writer, "if (!ours) continue;\n");
        emit(writer, "if (kept != 0u) result |= buffer0[place] & kept;\n");
    }
    emit(writer, "buffer0[place] = result;\n");
}

void emit_tiles(Writer *writer) {
    Launch *launch = writer->launch;
    const Piece *piece = launch->batch.pieces;
    Tiling tiling = {.writer = writer, .piece = piece, .region = piece->region};
    const Tile *tile = &tiling.tile;
    tile_choose(&tiling.tile, piece, writer->plan->limits);
    writer->grain = (int)gcd64(gcd64(piece_alignment(piece, FORM_DST), piece_size(piece)), WORD);

    emit(writer, "layout(local_size_x = %" PRId64 ") in;\n", group_size(writer));
    emit_bindings(writer);
    emit(writer, "shared uint tile[%" PRId64 "];\n", tile->src.rows * tile_pitch(tile));
    emit(writer, "uint read_tile(uint lane) { return tile[lane]; }\n");
    if (!tile->dst.aligned)
        emit_fetch(writer);

    emit(writer, "\nvoid main() {\n");
    launch->groups = emit_corner(&tiling);
    emit(writer, "uint lead = 0u");
    emit_reach(&tiling, &tile->src, true);
    emit_side(&tiling, &tile->src);
    emit_side(&tiling, &tile->dst);

    emit_words(&tiling, &tile->src);
    emit(writer, "tile[row * %s + word] = %s(place);\n", constant_text(tile_pitch(tile)).text,
         binding_reader(writer, piece->binding).name);
    emit(writer, "}\n");
    emit(writer, "memoryBarrierShared();\n");
    emit(writer, "barrier();\n");
    emit_words(&tiling, &tile->dst);
    emit_word(&tiling);
    emit(writer, "}\n");
    emit(writer, "}\n");

    launch->method =
        tile->dst.aligned ? "tiles in shared memory" : "tiles in shared memory, with ragged rows";
    launch->merges = !tile->dst.aligned;
}
