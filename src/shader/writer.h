/* Writes the shader of one launch. Only numbers go into it, never a name that a user chose. */
#pragma once

#include "shader/launch_plan.h"

typedef struct {
    const LaunchPlan *plan;
    Launch *launch;
    Text text;
    int depth; /* of open braces */

    /* Numbers are constants, which helps the compiler. But for many pieces, or many steps, they are
     * arguments, and all pieces have equally many loops. Then one function serves all pieces that
     * are alike, and one program all batches. */
    bool generic;
    int piece_args; /* within such a function: where the arguments of its piece start; otherwise 0
                     */

    int grain;     /* the bytes that `fetch` gives: 1, 2, 4 or 16 */
    int arg_count; /* may pass MAX_ARGS, and then they are not kept */
    Arg args[MAX_ARGS];
} Writer;

/* A line that starts with } or ends with { changes the indentation. Lines may come in parts. */
void emit(Writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);

/* These give GLSL for a number, modulo 2^32. */
Phrase constant_text(int64_t value);
Phrase number_text(Writer *writer, int64_t value); /* a constant, unless the writer is generic */
Phrase argument_text(Writer *writer, int64_t value);
Phrase address_text(Writer *writer, int binding, int64_t address);

/* Whether the batch's `fetch` is so long that several copies of it would compile slowly. */
bool fetch_is_long(const Writer *writer);

/* The bound of a loop around `fetch`. A compiler cannot unroll a loop whose bound is an argument.
 */
Phrase rounds_text(Writer *writer, int64_t rounds);

/* " + i0 * 8u - i1 * 4u", for the loops in the set `loops`. */
void emit_terms(Writer *writer, const Region *region, int form, char index, uint64_t loops);

/* uint, uvec2 or uvec4. */
const char *type_text(int64_t size);

/* A function of GLSL that gives the lanes of a device tensor by their number. */
typedef struct {
    char name[24];
    int lane;
} Reader;

Reader binding_reader(const Writer *writer, int binding);

/* For a generic writer: the same, for the binding that the variable `source` names. */
Reader chosen_reader(const Writer *writer, int binding);

/* Declares every binding, and the readers of all but the destination. */
void emit_bindings(Writer *writer);

/* An expression for 1, 2, 4, 8 or 16 bytes at an address that is a multiple of `alignment`. */
void emit_read(Writer *writer, Reader reader, const char *address, int alignment, int64_t size);

/* Declares x<number>, the result of a step on x<number - 1> and, if it has one, on c<number>. */
void emit_step(Writer *writer, const Node *step, int number);

/* Sets `value` to a grain of the element whose loop indices are i0, i1, ..., whose source is at
 * `from`, and in which the grain starts at byte `at`. */
void emit_value(Writer *writer, const Piece *piece, Reader source, int alignment);

/* `bool fetch(uint at, inout T value)`: the grain that the batch writes at an address, if any. */
void emit_fetch(Writer *writer);

/* These write all but the preamble, and fill in the rest of the launch. */
void emit_gather(Writer *writer);
void emit_tiles(Writer *writer);
void emit_fragment(Writer *writer);

/* The version, the arguments, the functions of library.glsl that the writer's text calls, and it.
 */
void emit_whole(const Writer *writer, Text *whole);

/* The invocations in a work group. */
static inline int64_t group_size(const Writer *writer) {
    return writer->plan->limits->invocations < 256 ? writer->plan->limits->invocations : 256;
}

/* Covers a texture with one triangle. */
extern const char vertex_shader[];
