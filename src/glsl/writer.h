/* Writes the shader of one launch. */
#pragma once

#include "gpu/plan/launch_plan.h"

typedef struct {
    const LaunchPlan *plan;
    const Launch *launch;
    Text text;
    int depth;      /* of open braces */
    int piece_args; /* within a generic function: where the arguments of its piece start; or 0 */
    int arg_count;  /* may pass MAX_ARGS, and then they are not kept */
    Arg args[MAX_ARGS];
} ShaderWriter;

static inline bool is_generic(const ShaderWriter *writer) {
    return writer->launch->fetch.is_generic;
}

static inline const DeviceTensor *bound_tensor(const ShaderWriter *writer, int binding) {
    return &writer->plan->tensors[writer->launch->batch.bindings[binding].tensor];
}

/* A line that starts with } or ends with { changes the indentation. Lines may come in parts. */
void emit(ShaderWriter *writer, const char *format, ...) PRINTF_LIKE(2, 3);

/* These give GLSL for a number, modulo 2^32. The second is a constant unless the fetch is generic.
 */
Phrase constant_text(int64_t value);
Phrase number_text(ShaderWriter *writer, int64_t value);
Phrase argument_text(ShaderWriter *writer, int64_t value);
Phrase address_text(ShaderWriter *writer, int binding, int64_t address);

/* The bound of a loop around `fetch`. If that is long, this is an argument, so that no compiler
 * unrolls the loop. */
Phrase rounds_text(ShaderWriter *writer, int64_t rounds);

/* " + 8u", " - 4u" or "". */
Phrase offset_text(int64_t offset);

/* " + i0 * 8u", " - i1 * 4u" or nothing. */
void emit_term(ShaderWriter *writer, char index, int loop, int64_t stride);

/* The same for each loop of a region, with the indices i0, i1, ... */
void emit_terms(ShaderWriter *writer, const Region *region, int form);

/* uint, uvec2 or uvec4. */
const char *type_text(int64_t size);

/* ---- Bindings ------------------------------------------------------------------------------- */

/* A function of GLSL that gives the lanes of a tensor by their number. */
typedef struct {
    char name[24];
    int lane;
} LaneReader;

LaneReader binding_reader(const ShaderWriter *writer, int binding);
LaneReader texture_reader(const ShaderWriter *writer, int tensor);

/* Of the constants, from shared memory if the launch copies them there. */
LaneReader constants_reader(const ShaderWriter *writer);

/* In a generic fetch: the reader for the binding that the variable `source` names. */
LaneReader chosen_reader(const ShaderWriter *writer, int binding);

/* Declares every binding, and the readers of all but the destinations. */
void emit_bindings(ShaderWriter *writer);

/* An expression for 1, 2, 4, 8 or 16 bytes at an address that is a multiple of `alignment`. */
void emit_read(ShaderWriter *writer, LaneReader reader, const char *address, int alignment,
               int64_t size);

/* ---- Steps ---------------------------------------------------------------------------------- */

/* What to add to a form to get an address among the constants; -1 if no step or lookup table reads
 * it.
 */
int64_t table_start(const ShaderWriter *writer, const Piece *piece, int form);

/* From the element x0, declares x1, x2, ... for the piece's steps. For each form that table_start
 * knows, a variable table<form> holds the address. */
void emit_steps(ShaderWriter *writer, const Piece *piece);

/* After those, moves the lookup table's address on to the result, and returns its name. */
Phrase emit_lut(ShaderWriter *writer, const Piece *piece);

/* ---- Shaders -------------------------------------------------------------------------------- */

/* `bool fetch(uint at, inout T value)`: the grain that the batch writes at an address, if any. */
void emit_fetch(ShaderWriter *writer);

/* These write all but the preamble. */
void emit_gather(ShaderWriter *writer);
void emit_tiles(ShaderWriter *writer);
void emit_fragment(ShaderWriter *writer);

/* The version, the functions of library.glsl that the text calls, the arguments, and the text. */
void emit_whole(const ShaderWriter *writer, Text *whole);
