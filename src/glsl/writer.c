/* Text and numbers. */
#include "glsl/writer.h"

#include <string.h>

#include "base/arith.h"

void emit(ShaderWriter *writer, const char *format, ...) {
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

static Phrase add_argument(ShaderWriter *writer, Arg arg) {
    int index = writer->arg_count++;
    if (index < MAX_ARGS)
        writer->args[index] = arg;
    return phrase("args[%s%d].%c", writer->piece_args ? "piece + " : "",
                  (index - writer->piece_args) / 4, "xyzw"[index % 4]);
}

Phrase argument_text(ShaderWriter *writer, int64_t value) {
    return add_argument(writer, (Arg){(uint32_t)value, -1});
}

Phrase number_text(ShaderWriter *writer, int64_t value) {
    return is_generic(writer) ? argument_text(writer, value) : constant_text(value);
}

Phrase rounds_text(ShaderWriter *writer, int64_t rounds) {
    return rounds > 1 && writer->launch->fetch.is_long ? argument_text(writer, rounds)
                                                       : constant_text(rounds);
}

Phrase address_text(ShaderWriter *writer, int binding, int64_t address) {
    if (!tensor_is_buffer(bound_tensor(writer, binding)))
        return argument_text(writer, address);
    address -= writer->launch->batch.bindings[binding].low;
    return add_argument(writer, (Arg){(uint32_t)address, binding});
}

Phrase offset_text(int64_t offset) {
    return offset ? phrase(" %c %s", offset < 0 ? '-' : '+', constant_text(abs64(offset)).text)
                  : (Phrase){""};
}

void emit_term(ShaderWriter *writer, char index, int loop, int64_t stride) {
    if (stride)
        emit(writer, " %c %c%d", stride < 0 ? '-' : '+', index, loop);
    if (abs64(stride) > 1)
        emit(writer, " * %s", constant_text(abs64(stride)).text);
}

void emit_terms(ShaderWriter *writer, const Region *region, int form) {
    for (int i = 0; i < region->loops; i++) {
        int64_t stride = region_loop(region, i)->stride[form];
        if (is_generic(writer) && (stride || i >= region->route.lookups))
            emit(writer, " + i%d * %s", i, argument_text(writer, stride).text);
        else
            emit_term(writer, 'i', i, stride);
    }
}

const char *type_text(int64_t size) {
    return size <= WORD ? "uint" : size == 8 ? "uvec2" : "uvec4";
}
