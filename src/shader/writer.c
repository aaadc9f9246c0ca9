/* Text, numbers, and reading the device tensors. */
#include "shader/writer.h"

#include <stdio.h>
#include <string.h>

#include "base/arith.h"

enum { MAX_UNROLLED = 4 /* regions and steps */ };

void emit(Writer *writer, const char *format, ...) {
    Text *text = &writer->text;
    size_t length = strlen(format);
    writer->depth -= format[0] == '}';
    if (text->length && text->length < text->capacity && text->data[text->length - 1] == '\n')
        text_add(text, "%*s", 4 * writer->depth, "");
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
    writer->depth += length > 1 && strcmp(format + length - 2, "{\n") == 0;
}

Phrase constant_text(int64_t value) {
    return phrase("%" PRIu32 "u", (uint32_t)value);
}

static Phrase add_argument(Writer *writer, Arg arg) {
    int index = writer->arg_count++;
    if (index < MAX_ARGS)
        writer->args[index] = arg;
    return phrase("args[%s%d].%c", writer->piece_args ? "piece + " : "",
                  (index - writer->piece_args) / 4, "xyzw"[index % 4]);
}

Phrase argument_text(Writer *writer, int64_t value) {
    return add_argument(writer, (Arg){(uint32_t)value, -1});
}

Phrase number_text(Writer *writer, int64_t value) {
    return writer->generic ? argument_text(writer, value) : constant_text(value);
}

bool fetch_is_long(const Writer *writer) {
    const Batch *batch = &writer->launch->batch;
    int parts = batch->piece_count;
    for (int i = 0; i < batch->piece_count; i++)
        parts += batch->pieces[i].steps;
    return parts > MAX_UNROLLED;
}

Phrase rounds_text(Writer *writer, int64_t rounds) {
    return rounds > 1 && fetch_is_long(writer) ? argument_text(writer, rounds)
                                               : constant_text(rounds);
}

static const DeviceTensor *tensor_of(const Writer *writer, int binding) {
    return &writer->plan->tensors[writer->launch->batch.bindings[binding].tensor];
}

Phrase address_text(Writer *writer, int binding, int64_t address) {
    if (!tensor_is_buffer(tensor_of(writer, binding)))
        return argument_text(writer, address);
    address -= writer->launch->batch.bindings[binding].low;
    return add_argument(writer, (Arg){(uint32_t)address, binding});
}

void emit_terms(Writer *writer, const Region *region, int form, char index, uint64_t loops) {
    for (int i = 0; i < region->loops; i++) {
        int64_t stride = region_loop(region, i)->stride[form];
        if (writer->generic && (stride || i >= region->route.lookups))
            emit(writer, " + %c%d * %s", index, i, argument_text(writer, stride).text);
        else if (stride && loops >> i & 1)
            emit(writer, " %c %c%d * %s", stride < 0 ? '-' : '+', index, i,
                 constant_text(abs64(stride)).text);
    }
}

const char *type_text(int64_t size) {
    return size <= WORD ? "uint" : size == 8 ? "uvec2" : "uvec4";
}

Reader binding_reader(const Writer *writer, int binding) {
    const DeviceTensor *tensor = tensor_of(writer, binding);
    Reader reader = {
        .lane = (int)(tensor_is_buffer(tensor) ? max64(writer->grain, WORD) : tensor->grid.lane)};
    snprintf(reader.name, sizeof reader.name, "read_%s%d",
             tensor_is_buffer(tensor) ? "buffer" : "texture",
             writer->launch->batch.bindings[binding].slot);
    return reader;
}

Reader chosen_reader(const Writer *writer, int binding) {
    Reader reader = binding_reader(writer, binding);
    snprintf(reader.name, sizeof reader.name, "read_source%d", reader.lane);
    return reader;
}

/* GLSL ES indexes neither buffers nor samplers by a variable. */
static void emit_choice(Writer *writer, int lane) {
    int last = 0;
    for (int i = 1; i < writer->launch->batch.binding_count; i++) {
        if (binding_reader(writer, i).lane != lane)
            continue;
        if (last)
            emit(writer, "if (source == %du) return %s(lane);\n", last,
                 binding_reader(writer, last).name);
        else
            emit(writer, "%s %s(uint lane) {\n", type_text(lane), chosen_reader(writer, i).name);
        last = i;
    }
    if (last) {
        emit(writer, "return %s(lane);\n", binding_reader(writer, last).name);
        emit(writer, "}\n");
    }
}

static void emit_buffer(Writer *writer, int binding, int slot) {
    Reader reader = binding_reader(writer, binding);
    const char *type = type_text(reader.lane);
    emit(writer, "layout(std430, binding = %d) restrict%s buffer Buffer%d { %s buffer%d[]; };\n",
         slot, binding && !writer->plan->limits->rejects_readonly ? " readonly" : "", slot, type,
         slot);
    if (binding)
        emit(writer, "%s %s(uint lane) { return buffer%d[lane]; }\n", type, reader.name, slot);
}

/* Declares `texel` and `channel`, or if the grid is packed and does not wrap, `x` and `y`. */
static void emit_texel_of_lane(Writer *writer, const Grid *grid) {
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

static void emit_texture(Writer *writer, int binding, int slot) {
    const Grid *grid = &tensor_of(writer, binding)->grid;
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

void emit_bindings(Writer *writer) {
    const Batch *batch = &writer->launch->batch;
    for (int i = 0; i < batch->binding_count; i++) {
        if (tensor_is_buffer(tensor_of(writer, i)))
            emit_buffer(writer, i, batch->bindings[i].slot);
        else if (i)
            emit_texture(writer, i, batch->bindings[i].slot);
    }
    if (writer->generic)
        emit(writer, "uint source = 0u;\n");
    for (int lane = 1; writer->generic && lane <= writer->grain * WORD; lane *= 2)
        emit_choice(writer, lane);
}

static Phrase offset_text(const char *address, int64_t offset) {
    return offset ? phrase("(%s + %" PRId64 "u)", address, offset) : phrase("%s", address);
}

/* Of bytes that lie in one lane, or in two neighbours if lanes are words. */
static void emit_within_lanes(Writer *writer, Reader reader, const char *at, int alignment,
                              int size) {
    if (alignment < size)
        emit(writer, "straddle(%s(%s / 4u), %s(%s / 4u), %s)", reader.name, at, reader.name,
             offset_text(at, size - 1).text, at);
    else
        emit(writer, "%s(%s / %du)", reader.name, at, reader.lane);
    if (alignment >= size && alignment < reader.lane)
        emit(writer, " >> %s %% %du * 8u", at, reader.lane);
    if (size < reader.lane)
        emit(writer, " & 0x%Xu", (1U << 8 * size) - 1);
}

static void emit_scalar(Writer *writer, Reader reader, const char *address, int alignment,
                        int size) {
    int part = reader.lane == WORD ? size : (int)min64(min64(size, alignment), reader.lane);
    for (int done = 0; done < size; done += part) {
        emit(writer, "%s%s", done ? " | " : "", part < size ? "(" : "");
        emit_within_lanes(writer, reader, offset_text(address, done).text,
                          (int)gcd64(alignment, done), part);
        if (part < size)
            emit(writer, ") << %d", 8 * done);
    }
}

void emit_read(Writer *writer, Reader reader, const char *address, int alignment, int64_t size) {
    if (reader.lane > WORD) {
        emit(writer, "%s(%s / %du)", reader.name, address, reader.lane);
    } else if (size <= WORD) {
        emit_scalar(writer, reader, address, alignment, (int)size);
    } else {
        emit(writer, "%s(", type_text(size));
        for (int done = 0; done < size; done += WORD) {
            emit_scalar(writer, reader, offset_text(address, done).text,
                        (int)min64(alignment, WORD), WORD);
            emit(writer, "%s", done + WORD < size ? ", " : ")");
        }
    }
}
