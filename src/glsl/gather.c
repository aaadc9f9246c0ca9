/* The compute shader for all that is not tiled. An invocation owns some units of the destination,
 * each a word or four, and neighbours own neighbours. It fetches all before it stores any. */
#include "glsl/writer.h"

/* Declares `at`, the address of unit n. */
static void emit_address(ShaderWriter *writer, const GatherPlan *gather) {
    BatchCover cover = gather->cover;
    int unit = gather->unit;
    if (cover.rows == 1) {
        emit(writer, "uint at = %s + n * %du;\n", address_text(writer, 0, cover.start & -unit).text,
             unit);
        return;
    }
    Phrase units = number_text(writer, gather->units_in_row);
    emit(writer, "uint start = %s", address_text(writer, 0, cover.start).text);
    emit(writer, " + n / %s * %s;\n", units.text, number_text(writer, cover.pitch).text);
    emit(writer, "uint at = (start / %du + n %% %s) * %du;\n", unit, units.text, unit);
    if (cover.pitch % unit)
        emit(writer, "if (at >= start + %s) return 0u;\n", number_text(writer, cover.run).text);
}

/* It returns a mask of the bits that the batch writes in each word of unit n. */
static void emit_unit_fetch(ShaderWriter *writer) {
    const GatherPlan *gather = &writer->launch->gather;
    int grain = writer->launch->fetch.grain;
    emit(writer, "\nuint fetch_unit(uint n, inout uint place, inout %s value) {\n",
         type_text(gather->unit));
    emit_address(writer, gather);
    emit(writer, "place = at / %du;\n", gather->unit);
    if (grain >= WORD) {
        emit(writer, "return fetch(at, value) ? ~0u : 0u;\n");
    } else {
        emit(writer, "uint mask = 0u;\n");
        emit(writer, "for (uint part = 0u; part < %s; part += %du) {\n",
             rounds_text(writer, WORD).text, grain);
        emit(writer, "uint bits = 0u;\n");
        emit(writer, "mask |= (fetch(at + part, bits) ? 0x%Xu : 0u) << part * 8u;\n",
             (1U << 8 * grain) - 1);
        emit(writer, "value |= bits << part * 8u;\n");
        emit(writer, "}\n");
        emit(writer, "return mask;\n");
    }
    emit(writer, "}\n");
}

/* Past the end, an invocation fetches the last unit again, so that no load waits for a branch. */
void emit_gather(ShaderWriter *writer) {
    const Launch *launch = writer->launch;
    const GatherPlan *gather = &launch->gather;
    const char *type = type_text(gather->unit);
    int group = gather->invocations;
    emit(writer, "layout(local_size_x = %d) in;\n", group);
    emit_bindings(writer);
    emit_fetch(writer);
    emit_unit_fetch(writer);

    emit(writer, "\nvoid main() {\n");
    emit(writer, "uint first = (args[0].x + gl_WorkGroupID.x) * %du + gl_LocalInvocationID.x;\n",
         gather->each * group);
    emit(writer, "uint last = %s;\n",
         argument_text(writer, gather->cover.rows * gather->units_in_row - 1).text);
    for (int k = 0; k < gather->each; k++) {
        emit(writer, "%s value%d = %s(0u);\n", type, k, type);
        emit(writer,
             "uint place%d = 0u, mask%d = fetch_unit(min(first%s, last), place%d, value%d);\n", k,
             k, offset_text((int64_t)k * group).text, k, k);
    }
    /* Were each store behind a check, compilers would move its load there too. */
    if (launch->fetch.is_sure && gather->each > 1) {
        emit(writer, "if (first%s <= last) {\n",
             offset_text((int64_t)(gather->each - 1) * group).text);
        for (int k = 0; k < gather->each; k++)
            emit(writer, "buffer0[place%d] = value%d;\n", k, k);
        emit(writer, "return;\n");
        emit(writer, "}\n");
    }
    for (int k = 0; k < gather->each; k++) {
        emit(writer, "if (first%s > last) return;\n", offset_text((int64_t)k * group).text);
        if (launch->merges)
            emit(writer,
                 "if (mask%d != 0u && mask%d != ~0u) value%d |= buffer0[place%d] & ~mask%d;\n", k,
                 k, k, k, k);
        if (!launch->fetch.is_sure)
            emit(writer, "if (mask%d != 0u) ", k);
        emit(writer, "buffer0[place%d] = value%d;\n", k, k);
    }
    emit(writer, "}\n");
}
