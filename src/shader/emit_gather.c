/* The compute shader for all but transposes. An invocation owns some units of the destination, each
 * a word or four, and neighbours own neighbours. No two write the same word. */
#include "base/arith.h"
#include "shader/batch.h"
#include "shader/writer.h"

enum {
    VECTOR = 16,
    FETCHES = 4, /* that an invocation has in flight */
};

static int choose_grain(const Writer *writer) {
    const Batch *batch = &writer->launch->batch;
    int grain = VECTOR;
    for (int i = 0; i < batch->piece_count; i++)
        if (!tensor_is_buffer(&writer->plan->tensors[batch->pieces[i].src]))
            grain = WORD;
    /* A mirrored row that suits a word need not suit half of one, so go on until all agree. */
    for (int before = 0; before != grain;) {
        before = grain;
        for (int i = 0; i < batch->piece_count; i++)
            grain = piece_grain(&batch->pieces[i], grain);
    }
    return grain;
}

/* Declares `at`, the address of unit n, or goes on to the next if there is none. Counts the units.
 */
static int64_t emit_address(Writer *writer, Cover cover, int unit) {
    bool ragged = cover.pitch % unit != 0;
    int64_t in_row = ceil_div(cover.run + (ragged ? unit - 1 : cover.start % unit), unit);
    emit(writer, "if (n >= %s) continue;\n", argument_text(writer, cover.rows * in_row).text);
    if (cover.rows == 1) {
        emit(writer, "uint at = %s + n * %du;\n",
             address_text(writer, 0, cover.start - cover.start % unit).text, unit);
        return in_row;
    }
    Phrase units = number_text(writer, in_row);
    emit(writer, "uint start = %s", address_text(writer, 0, cover.start).text);
    emit(writer, " + n / %s * %s;\n", units.text, number_text(writer, cover.pitch).text);
    emit(writer, "uint at = (start / %du + n %% %s) * %du;\n", unit, units.text, unit);
    if (ragged)
        emit(writer, "if (at >= start + %s) continue;\n", number_text(writer, cover.run).text);
    return cover.rows * in_row;
}

static void emit_fetches(Writer *writer) {
    int grain = writer->grain;
    if (grain >= WORD) {
        emit(writer, "if (fetch(at, values[k])) masks[k] = ~0u;\n");
        return;
    }
    emit(writer, "for (uint part = 0u; part < %s; part += %du) {\n", rounds_text(writer, WORD).text,
         grain);
    emit(writer, "uint value = 0u;\n");
    emit(writer, "if (fetch(at + part, value)) masks[k] |= 0x%Xu << part * 8u;\n",
         (1U << 8 * grain) - 1);
    emit(writer, "values[k] |= value << part * 8u;\n");
    emit(writer, "}\n");
}

void emit_gather(Writer *writer) {
    Launch *launch = writer->launch;
    int grain = writer->grain = choose_grain(writer), unit = (int)max64(grain, WORD);
    int each = fetch_is_long(writer) ? 1 : FETCHES * grain / unit, group = (int)group_size(writer);
    const char *type = type_text(unit);
    emit(writer, "layout(local_size_x = %d) in;\n", group);
    emit_bindings(writer);
    emit_fetch(writer);

    emit(writer, "\nvoid main() {\n");
    emit(writer, "uint first = (args[0].x + gl_WorkGroupID.x) * %du + gl_LocalInvocationID.x;\n",
         each * group);
    emit(writer, "uint places[%d], masks[%d];\n", each, each);
    emit(writer, "%s values[%d];\n", type, each);
    emit(writer, "for (uint k = 0u; k < %du; k++) {\n", each);
    emit(writer, "uint n = first + k * %du;\n", group);
    emit(writer, "masks[k] = 0u;\n");
    int64_t units = emit_address(writer, batch_cover(&launch->batch), unit);
    emit(writer, "places[k] = at / %du;\n", unit);
    emit(writer, "values[k] = %s(0u);\n", type);
    emit_fetches(writer);
    emit(writer, "}\n");
    emit(writer, "for (uint k = 0u; k < %du; k++) {\n", each);
    emit(writer, "if (masks[k] == 0u) continue;\n");
    if (grain < WORD)
        emit(writer, "if (masks[k] != ~0u) values[k] |= buffer0[places[k]] & ~masks[k];\n");
    emit(writer, "buffer0[places[k]] = values[k];\n");
    emit(writer, "}\n");
    emit(writer, "}\n");

    launch->method = grain == VECTOR ? "gather of 16 B"
                     : grain == WORD ? "gather of words"
                                     : "gather of parts of words";
    launch->groups = ceil_div(units, (int64_t)each * group);
    launch->merges = grain < WORD;
}
