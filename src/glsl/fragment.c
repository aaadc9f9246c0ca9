/* The fragment shader. It uses nothing that WebGL 2 lacks. Adreno's drivers need its output to have
 * a location, and a value on every path. */
#include "glsl/writer.h"

static void emit_unpacked(ShaderWriter *writer, const Grid *grid) {
    emit(writer, "for (uint channel = 0u; channel < %s; channel++) {\n",
         rounds_text(writer, grid->channels).text);
    emit(writer, "if (!fetch((texel * %du + channel) * %s, value)) discard;\n", grid->channels,
         constant_text(grid->lane).text);
    emit(writer, "lanes[channel] = value;\n");
    emit(writer, "}\n");
}

static void emit_packed(ShaderWriter *writer, const Grid *grid) {
    Phrase rows = constant_text(grid->rows), columns = constant_text(grid->columns);
    Phrase down = constant_text(grid->down), across = constant_text(grid->across);
    if (grid_wraps(grid))
        emit(writer, "x = texel %% %s; y = texel / %s;\n", across.text, across.text);
    if (writer->launch->draw.by_channel)
        emit(writer, "uint channel = args[0].y;\n");
    else
        emit(writer, "for (uint channel = 0u; channel < %s; channel++) {\n",
             rounds_text(writer, 4).text);
    emit(writer, "uint row = y %% %s * 2u + channel / 2u, column = x * 2u + channel %% 2u;\n",
         down.text);
    emit(writer, "uint at = ((y / %s * %s + row) * %s + column) * %s;\n", down.text, rows.text,
         columns.text, constant_text(grid->lane).text);
    emit(writer, "if (row < %s && column < %s && fetch(at, value)) lanes[channel] = value;\n",
         rows.text, columns.text);
    if (writer->launch->draw.by_channel)
        emit(writer, "else discard;\n");
    else
        emit(writer, "}\n");
}

void emit_fragment(ShaderWriter *writer) {
    const Grid *grid = &bound_tensor(writer, 0)->grid;
    emit(writer, "layout(location = 0) out uvec4 result;\n");
    emit_bindings(writer);
    emit_fetch(writer);
    emit(writer, "\nvoid main() {\n");
    emit(writer, "uint x = uint(gl_FragCoord.x), y = uint(gl_FragCoord.y), value = 0u;\n");
    if (grid->layers > 1)
        emit(writer, "y += args[0].x * %s;\n", argument_text(writer, grid->height).text);
    if (!grid->packed || grid_wraps(grid))
        emit(writer, "uint texel = y * %s + x;\n", argument_text(writer, grid->width).text);
    emit(writer, "result = uvec4(0u);\n");
    emit(writer, "uvec4 lanes = uvec4(0u);\n");
    if (grid->packed)
        emit_packed(writer, grid);
    else
        emit_unpacked(writer, grid);
    emit(writer, "result = lanes;\n");
    emit(writer, "}\n");
}
