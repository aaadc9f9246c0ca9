/* From an address in the destination to its value. Both back ends are this, and a `main` that says
 * which addresses an invocation owns. */
#include <string.h>

#include "base/arith.h"
#include "shader/batch.h"
#include "shader/writer.h"

/* Declares `name` as an address in a texture of tables: its start, plus a form if there is one. */
static void emit_table_address(Writer *writer, const Region *region, int form, int64_t start,
                               int64_t unit, const char *name) {
    emit(writer, "uint %s = %s", name,
         argument_text(writer, start / unit + (form ? region_base(region)[form] : 0)).text);
    if (form)
        emit_terms(writer, region, form, 'i', UINT64_MAX);
    emit(writer, ";\n");
}

static Reader table_reader(const Writer *writer, int tensor) {
    return binding_reader(writer, batch_binding(&writer->launch->batch, tensor));
}

static void emit_step_constant(Writer *writer, const Piece *piece, const Visit *visit, int number) {
    const LaunchPlan *plan = writer->plan;
    int64_t size = dtype_size(visit->node->dtype);
    if (visit->form) {
        Phrase address = phrase("table%d", number);
        emit_table_address(writer, piece->region, visit->form,
                           constants_address(&plan->constants, visit->node), 1, address.text);
        emit(writer, "%s c%d = ", type_text(size), number);
        emit_read(writer, table_reader(writer, constants_tensor(plan)), address.text, (int)size,
                  size);
        emit(writer, ";\n");
        return;
    }
    uint32_t words[2] = {0};
    memcpy(words, visit->node->table.data, (size_t)size);
    emit(writer, "%s c%d = %s", type_text(size), number, size > WORD ? "uvec2(" : "");
    for (int i = 0; i < ceil_div(size, WORD); i++)
        emit(
            writer, "%s%s", i ? ", " : "",
            (writer->generic ? argument_text(writer, words[i]) : phrase("0x%" PRIX32 "u", words[i]))
                .text);
    emit(writer, "%s;\n", size > WORD ? ")" : "");
}

static void emit_move(Writer *writer, const Piece *piece, Reader source, int alignment) {
    int grain = writer->grain;
    int64_t size = piece_size(piece);
    emit(writer, "value = ");
    if (grain > size) {
        emit(writer, "mirror%d(", grain);
        emit_read(writer, source, phrase("(from - %" PRId64 "u)", grain - size).text, grain, grain);
        emit(writer, ", %" PRId64 "u)", size);
    } else if (grain == size && !writer->generic) {
        emit_read(writer, source, "from", alignment, grain);
    } else {
        emit_read(writer, source, "(from + at)", (int)min64(alignment, grain), grain);
    }
    emit(writer, ";\n");
}

void emit_value(Writer *writer, const Piece *piece, Reader source, int alignment) {
    if (piece_only_moves(piece)) {
        emit_move(writer, piece, source, alignment);
        return;
    }
    emit(writer, "%s x0 = ", type_text(piece->source_size));
    emit_read(writer, source, "from", alignment, piece->source_size);
    emit(writer, ";\n");
    const Visit *visit = piece->region->route.steps;
    for (int number = 1; number <= piece->steps; number++, visit = visit->next) {
        if (visit->node->table.data)
            emit_step_constant(writer, piece, visit, number);
        emit_step(writer, visit->node, number);
    }

    int grain = writer->grain, last = piece->steps;
    int64_t size = piece_size(piece);
    if (piece->palette) {
        emit_table_address(writer, piece->region, piece->palette, 0, 1, "palette");
        emit(writer, "palette += x%d * %" PRId64 "u + at;\n", last, size);
        emit(writer, "value = ");
        emit_read(writer, table_reader(writer, constants_tensor(writer->plan)), "palette", grain,
                  grain);
    } else {
        emit(writer, "value = x%d%s", last, size > WORD ? "[at / 4u]" : "");
        if (grain < min64(size, WORD))
            emit(writer, " >> at %% 4u * 8u & 0x%Xu", (1U << 8 * grain) - 1);
    }
    emit(writer, ";\n");
}

/* Dividing by a constant is much faster, so even a generic writer does if all pieces agree on it.
 */
static Phrase divisor_text(Writer *writer, int depth, int64_t stride) {
    const Batch *batch = &writer->launch->batch;
    for (int i = 0; writer->generic && i < batch->piece_count; i++) {
        const Region *region = batch->pieces[i].region;
        if (region_loop(region, region->loops - depth)->stride[FORM_DST] != stride)
            return argument_text(writer, stride);
    }
    return constant_text(stride);
}

/* The outermost count is always an argument: windows and batch sizes differ in little else. */
static void emit_inversion(Writer *writer, const Piece *piece) {
    const Region *region = piece->region;
    emit(writer, "at -= %s;\n", address_text(writer, 0, region_base(region)[FORM_DST]).text);
    int64_t room = 0; /* `at` is below it, if it is not 0 */
    for (int i = region->route.lookups; i <= region->loops; i++) {
        bool is_element = i == region->loops;
        int64_t stride = is_element ? 1 : region_loop(region, i)->stride[FORM_DST];
        int64_t span = is_element ? piece_size(piece) : stride * region_loop(region, i)->count;
        if (!room)
            emit(writer, "if (at >= %s) return false;\n",
                 argument_text(writer, min64(span, MAX_ADDRESSED)).text);
        else if (span < room || writer->generic)
            emit(writer, "if (at >= %s) return false;\n", number_text(writer, span).text);
        if (!is_element) {
            Phrase divisor = divisor_text(writer, region->loops - i, stride);
            emit(writer, "uint i%d = at / %s; at %%= %s;\n", i, divisor.text, divisor.text);
        }
        room = stride;
    }
}

/* Where a source is too large for one binding, each piece serves a range of the indices. */
static void emit_lookups(Writer *writer, const Piece *piece) {
    const LaunchPlan *plan = writer->plan;
    const Region *region = piece->region;
    int loop = region->route.lookups;
    for (const Visit *visit = region->route.takes; loop--; visit = visit->next) {
        const Node *take = visit->node;
        bool is_constant = take->table.data != NULL;
        Phrase entry = phrase("entry%d", loop);
        emit_table_address(writer, region, visit->form,
                           is_constant ? constants_address(&plan->constants, take)
                                       : plan->index_addresses[take->take.slot],
                           WORD, entry.text);
        Reader table =
            table_reader(writer, is_constant ? constants_tensor(plan) : indices_tensor(plan));
        emit(writer, "uint i%d = %s(%s) - %s;\n", loop, table.name, entry.text,
             argument_text(writer, region_base(region)[piece->first_indices + loop]).text);
        emit(writer, "if (i%d >= %s) return false;\n", loop,
             argument_text(writer, region_loop(region, loop)->count).text);
    }
}

/* The body of a function of `at` and `value`. */
static void emit_piece(Writer *writer, const Piece *piece) {
    int source = piece_source_form(piece);
    emit_inversion(writer, piece);
    emit_lookups(writer, piece);
    if (writer->generic)
        emit(writer, "source = %s;\n", argument_text(writer, piece->binding).text);
    emit(writer, "uint from = %s",
         address_text(writer, piece->binding, region_base(piece->region)[source]).text);
    emit_terms(writer, piece->region, source, 'i', UINT64_MAX);
    emit(writer, ";\n");
    emit_value(writer, piece,
               (writer->generic ? chosen_reader : binding_reader)(writer, piece->binding),
               piece_alignment(piece, source));
    emit(writer, "return true;\n");
}

static void emit_each_piece(Writer *writer) {
    const Batch *batch = &writer->launch->batch;
    const char *type = type_text(writer->grain);
    for (int i = 0; i < batch->piece_count; i++) {
        emit(writer, "\nbool %s(uint at, inout %s value) {\n",
             batch->piece_count > 1 ? phrase("region%d", i).text : "fetch", type);
        emit_piece(writer, &batch->pieces[i]);
        emit(writer, "}\n");
    }
    if (batch->piece_count == 1)
        return;
    emit(writer, "\nbool fetch(uint at, inout %s value) {\n", type);
    for (int i = 0; i < batch->piece_count; i++)
        emit(writer, "if (region%d(at, value)) return true;\n", i);
    emit(writer, "return false;\n");
    emit(writer, "}\n");
}

/* The arguments of a piece fill whole vectors. */
static void emit_generic_piece(Writer *writer, const Piece *piece) {
    writer->piece_args = writer->arg_count;
    emit_piece(writer, piece);
    while (writer->arg_count % 4)
        argument_text(writer, 0);
    writer->piece_args = 0;
}

/* Keeps the arguments of a piece whose text would be the `length` bytes at `model`, and nothing
 * else. Text that has run out of room is left as it is, to be written again. */
static bool join_if_alike(Writer *writer, const Piece *piece, size_t model, size_t length) {
    Text *text = &writer->text;
    size_t start = text->length;
    int arg_count = writer->arg_count;
    emit_generic_piece(writer, piece);
    if (text->length >= text->capacity)
        return true;
    bool alike = text->length - start == length &&
                 memcmp(text->data + start, text->data + model, length) == 0;
    text->data[text->length = start] = '\0';
    writer->arg_count = alike ? writer->arg_count : arg_count;
    return alike;
}

/* It is one loop, since llvmpipe takes minutes to compile a dozen in a row. */
static void emit_kinds_in_turn(Writer *writer, const int *starts, const int *steps, int kinds) {
    emit(writer, "\nbool fetch(uint at, inout %s value) {\n", type_text(writer->grain));
    emit(writer, "bool found = false;\n");
    emit(writer, "for (int piece = %d; !found && piece < int(%s);) {\n", starts[0],
         argument_text(writer, starts[kinds]).text);
    for (int kind = 0; kind < kinds; kind++) {
        emit(writer, "%s", kind ? "else " : "");
        if (kind < kinds - 1)
            emit(writer, "if (piece < int(%s)) ", argument_text(writer, starts[kind + 1]).text);
        emit(writer, "found = regions%d(piece, at, value), piece += %d;\n", kind, steps[kind]);
    }
    emit(writer, "}\n");
    emit(writer, "return found;\n");
    emit(writer, "}\n");
}

static void emit_each_kind(Writer *writer) {
    const Batch *batch = &writer->launch->batch;
    const char *type = type_text(writer->grain);
    int starts[MAX_IN_BATCH + 1] = {0}, steps[MAX_IN_BATCH], kinds = 0;
    bool done[MAX_IN_BATCH] = {false};
    while (writer->arg_count % 4)
        argument_text(writer, 0);
    for (int i = 0; i < batch->piece_count; i++) {
        if (done[i])
            continue;
        emit(writer, "\nbool regions%d(int piece, uint at, inout %s value) {\n", kinds, type);
        size_t model = writer->text.length;
        starts[kinds] = writer->arg_count / 4;
        emit_generic_piece(writer, &batch->pieces[i]);
        steps[kinds] = writer->arg_count / 4 - starts[kinds];
        size_t length = writer->text.length - model;
        for (int other = i + 1; other < batch->piece_count; other++)
            done[other] =
                done[other] || join_if_alike(writer, &batch->pieces[other], model, length);
        emit(writer, "}\n");
        starts[++kinds] = writer->arg_count / 4;
    }
    emit_kinds_in_turn(writer, starts, steps, kinds);
}

void emit_fetch(Writer *writer) {
    (writer->generic ? emit_each_kind : emit_each_piece)(writer);
}
