/* Declaring the tensors of a launch, and reading them. */
#include <stdio.h>

#include "base/arith.h"
#include "glsl/writer.h"
#include "gpu/plan/batch.h"

LaneReader binding_reader(const ShaderWriter *writer, int binding) {
    const DeviceTensor *tensor = bound_tensor(writer, binding);
    LaneReader reader = {.lane = writer->launch->batch.bindings[binding].unit};
    snprintf(reader.name, sizeof reader.name, "read_%s%d",
             tensor_is_buffer(tensor) ? "buffer" : "texture",
             writer->launch->batch.bindings[binding].slot);
    return reader;
}

LaneReader texture_reader(const ShaderWriter *writer, int tensor) {
    return binding_reader(writer, batch_binding(&writer->launch->batch, tensor));
}

LaneReader constants_reader(const ShaderWriter *writer) {
    return writer->launch->shared_constants
               ? (LaneReader){"read_constants", WORD}
               : texture_reader(writer, constants_tensor(writer->plan));
}

LaneReader chosen_reader(const ShaderWriter *writer, int binding) {
    LaneReader reader = binding_reader(writer, binding);
    snprintf(reader.name, sizeof reader.name, "read_source%d", reader.lane);
    return reader;
}

/* NOLINTNEXTLINE(misc-no-recursion): it halves `count` */
static void emit_choices(ShaderWriter *writer, const int *bindings, int count) {
    for (int half; (half = count / 2); bindings += half, count -= half) {
        emit(writer, "if (source < %du) {\n", bindings[half]);
        emit_choices(writer, bindings, half);
        emit(writer, "}\n");
    }
    emit(writer, "return %s(lane);\n", binding_reader(writer, *bindings).name);
}

/* GLSL ES indexes neither buffers nor samplers by a variable, so this bisects. */
static void emit_chosen_reader(ShaderWriter *writer, int lane) {
    int bindings[MAX_BINDINGS], count = 0;
    for (int i = 1; i < writer->launch->batch.binding_count; i++)
        if (binding_reader(writer, i).lane == lane)
            bindings[count++] = i;
    if (!count)
        return;
    emit(writer, "%s %s(uint lane) {\n", type_text(lane), chosen_reader(writer, *bindings).name);
    emit_choices(writer, bindings, count);
    emit(writer, "}\n");
}

static void emit_buffer(ShaderWriter *writer, int binding, int slot) {
    LaneReader reader = binding_reader(writer, binding);
    const char *type = type_text(reader.lane);
    bool is_read = !writer->launch->batch.bindings[binding].is_written;
    bool may_alias = !is_read && writer->launch->merges; /* two bindings may share a word */
    emit(writer, "layout(std430, binding = %d) %s%sbuffer Buffer%d { %s buffer%d[]; };\n", slot,
         may_alias ? "" : "restrict ",
         is_read && !writer->plan->limits->rejects_readonly ? "readonly " : "", slot, type, slot);
    if (is_read)
        emit(writer, "%s %s(uint lane) { return buffer%d[lane]; }\n", type, reader.name, slot);
}

/* Declares `texel` and `channel`, or if the grid is packed and does not wrap, `x` and `y`. */
static void emit_texel_of_lane(ShaderWriter *writer, const Grid *grid) {
    if (!grid->packed) {
        emit(writer, "uint texel = lane / %du, channel = lane %% %du;\n", grid->channels,
             grid->channels);
        return;
    }
    Phrase columns = number_text(writer, grid->columns), rows = number_text(writer, grid->rows);
    emit(writer, "uint row = lane / %s, column = lane %% %s;\n", columns.text, columns.text);
    emit(writer, "row += row / %s * (%s %% 2u); // a block never spans two matrices\n", rows.text,
         rows.text);
    emit(writer, "uint x = column / 2u, y = row / 2u, channel = row %% 2u * 2u + column %% 2u;\n");
    if (grid_wraps(grid))
        emit(writer, "uint texel = y * ((%s + 1u) / 2u) + x;\n", columns.text);
}

static void emit_texture(ShaderWriter *writer, int binding, int slot) {
    const Grid *grid = &bound_tensor(writer, binding)->grid;
    emit(writer, "uniform highp usampler2D%s texture%d;\n", grid->layers > 1 ? "Array" : "", slot);
    emit(writer, "uint %s(uint lane) {\n", binding_reader(writer, binding).name);
    emit_texel_of_lane(writer, grid);
    emit(writer, "return texelFetch(texture%d, ", slot);
    if (grid->packed && !grid_wraps(grid)) {
        emit(writer, "ivec2(x, y)");
    } else if (grid->height == 1 && grid->layers == 1) {
        emit(writer, "ivec2(texel, 0)");
    } else if (grid->layers == 1) {
        Phrase width = number_text(writer, grid->width);
        emit(writer, "ivec2(texel %% %s, texel / %s)", width.text, width.text);
    } else {
        Phrase width = constant_text(grid->width), height = number_text(writer, grid->height);
        emit(writer, "ivec3(texel %% %s, texel / %s %% %s, texel / %s / %s)", width.text,
             width.text, height.text, width.text, height.text);
    }
    emit(writer, ", 0)[channel];\n");
    emit(writer, "}\n");
}

void emit_bindings(ShaderWriter *writer) {
    const PieceBatch *batch = &writer->launch->batch;
    for (int i = 0; i < batch->binding_count; i++) {
        if (tensor_is_buffer(bound_tensor(writer, i)))
            emit_buffer(writer, i, batch->bindings[i].slot);
        else if (!batch->bindings[i].is_written)
            emit_texture(writer, i, batch->bindings[i].slot);
    }
    if (is_generic(writer))
        emit(writer, "uint source = 0u;\n");
    for (int lane = 1; is_generic(writer) && lane <= VECTOR; lane *= 2)
        emit_chosen_reader(writer, lane);
}

static Phrase sum_text(const char *address, int64_t offset) {
    return offset ? phrase("(%s + %" PRId64 "u)", address, offset) : phrase("%s", address);
}

/* Of bytes that lie in one lane, or in two neighbours if lanes are words. */
static void emit_within_lanes(ShaderWriter *writer, LaneReader reader, const char *at,
                              int alignment, int size) {
    if (alignment < size)
        emit(writer, "straddle(%s(%s / 4u), %s(%s / 4u), %s)", reader.name, at, reader.name,
             sum_text(at, size - 1).text, at);
    else
        emit(writer, "%s(%s / %du)", reader.name, at, reader.lane);
    if (alignment >= size && alignment < reader.lane)
        emit(writer, " >> %s %% %du * 8u", at, reader.lane);
    if (size < reader.lane)
        emit(writer, " & 0x%Xu", (1U << 8 * size) - 1);
}

static void emit_scalar(ShaderWriter *writer, LaneReader reader, const char *address, int alignment,
                        int size) {
    int part = reader.lane == WORD ? size : (int)min64(min64(size, alignment), reader.lane);
    for (int done = 0; done < size; done += part) {
        emit(writer, "%s%s", done ? " | " : "", part < size ? "(" : "");
        emit_within_lanes(writer, reader, sum_text(address, done).text, (int)gcd64(alignment, done),
                          part);
        if (part < size)
            emit(writer, ") << %d", 8 * done);
    }
}

void emit_read(ShaderWriter *writer, LaneReader reader, const char *address, int alignment,
               int64_t size) {
    if (reader.lane > WORD) {
        emit(writer, "%s(%s / %du)", reader.name, address, reader.lane);
    } else if (size <= WORD) {
        emit_scalar(writer, reader, address, alignment, (int)size);
    } else {
        emit(writer, "%s(", type_text(size));
        for (int done = 0; done < size; done += WORD) {
            emit_scalar(writer, reader, sum_text(address, done).text, (int)min64(alignment, WORD),
                        WORD);
            emit(writer, "%s", done + WORD < size ? ", " : ")");
        }
    }
}
