/* The compute shader for all that is not tiled. An invocation owns some units of the destination,
 * each a word or four, and neighbours own neighbours. It fetches all before it stores any. */
#include "glsl/writer.h"

/* Declares `at`, the address of unit n. */
static void emit_address(Writer *writer, const GatherPlan *gather) {
    Cover cover = gather->cover;
    int unit = gather->unit;
    if (cover.rows == 1) {
        emit(writer, "uint at = %s + n * %du;\n",
             address_text(writer, 0, cover.start & -unit).text, unit);
        return;
    }
    Phrase units = number_text(writer, gather->units_in_row);
    emit(writer, "uint start = %s", address_text(writer, 0, cover.start).text);
    emit(writer, " + n / %s * %s;\n", units.text, number_text(writer, cover.pitch).text);
    emit(writer, "uint at = (start / %du + n %% %s) * %du;\n", unit, units.text, unit);
    if (cover.pitch % unit)
        emit(writer, "if (at >= start + %s) continue;\n", number_text(writer, cover.run).text);
}

static void emit_fetches(Writer *writer) {
    const FetchPlan *fetch = &writer->launch->fetch;
    if (fetch->grain >= WORD) {
        emit(writer, fetch->is_sure ? "fetch(at, values[k]);\n"
                                    : "if (fetch(at, values[k])) masks[k] = ~0u;\n");
        return;
    }
    emit(writer, "for (uint part = 0u; part < %s; part += %du) {\n", rounds_text(writer, WORD).text,
         fetch->grain);
    emit(writer, "uint value = 0u;\n");
    if (fetch->is_sure)
        emit(writer, "fetch(at + part, value);\n");
    else
        emit(writer, "if (fetch(at + part, value)) masks[k] |= 0x%Xu << part * 8u;\n",
             (1U << 8 * fetch->grain) - 1);
    emit(writer, "values[k] |= value << part * 8u;\n");
    emit(writer, "}\n");
}

/* Past the end, an invocation fetches the last unit again, so that no load waits for a branch. */
void emit_gather(Writer *writer) {
    const Launch *launch = writer->launch;
    const GatherPlan *gather = &launch->gather;
    const char *type = type_text(gather->unit);
    bool is_sure = launch->fetch.is_sure;
    int each = gather->each, group = gather->invocations;
    emit(writer, "layout(local_size_x = %d) in;\n", group);
    emit_bindings(writer);
    emit_fetch(writer);

    emit(writer, "\nvoid main() {\n");
    emit(writer, "uint first = (args[0].x + gl_WorkGroupID.x) * %du + gl_LocalInvocationID.x;\n",
         each * group);
    emit(writer, "uint last = %s, places[%d]%s;\n",
         argument_text(writer, gather->cover.rows * gather->units_in_row - 1).text, each,
         is_sure ? "" : phrase(", masks[%d]", each).text);
    emit(writer, "%s values[%d];\n", type, each);
    emit(writer, "for (uint k = 0u; k < %du; k++) {\n", each);
    emit(writer, "uint n = min(first + k * %du, last);\n", group);
    if (!is_sure)
        emit(writer, "masks[k] = 0u;\n");
    emit_address(writer, gather);
    emit(writer, "places[k] = at / %du;\n", gather->unit);
    emit(writer, "values[k] = %s(0u);\n", type);
    emit_fetches(writer);
    emit(writer, "}\n");

    emit(writer, "for (uint k = 0u; k < %du; k++) {\n", each);
    emit(writer, "if (first + k * %du > last%s) continue;\n", group,
         is_sure ? "" : " || masks[k] == 0u");
    if (launch->merges)
        emit(writer, "if (masks[k] != ~0u) values[k] |= buffer0[places[k]] & ~masks[k];\n");
    emit(writer, "buffer0[places[k]] = values[k];\n");
    emit(writer, "}\n");
    emit(writer, "}\n");
}
