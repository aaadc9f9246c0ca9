/* Steps, as calls of the integer code in library.glsl. A number is its bits, padded with zeros. */
#include <string.h>

#include "base/arith.h"
#include "glsl/writer.h"

static bool is_wide(rst_dtype dtype) {
    return dtype_size(dtype) == 8;
}

static bool is_signed(rst_dtype dtype) {
    return dtype_family(dtype) == FAMILY_SIGNED;
}

static int bits_of(rst_dtype dtype) {
    return 8 * (int)dtype_size(dtype);
}

static const char *truth(bool value) {
    return value ? "true" : "false";
}

/* The bits of a float's exponent and fraction. */
static const char *format_of(rst_dtype dtype) {
    return dtype == RST_FLOAT16 ? "5u, 10u" : dtype == RST_FLOAT32 ? "8u, 23u" : "11u, 52u";
}

static Phrase truncated(rst_dtype dtype, const char *word) {
    return bits_of(dtype) < 32 ? phrase("(%s) & 0x%Xu", word, (1U << bits_of(dtype)) - 1)
                               : phrase("%s", word);
}

/* An integer or a bool as 32 bits, or as 64 if it has them. */
static Phrase extended(rst_dtype dtype, const char *x) {
    if (dtype == RST_BOOL)
        return phrase("min(%s, 1u)", x);
    return is_signed(dtype) && bits_of(dtype) < 32 ? phrase("extend(%s, %du)", x, bits_of(dtype))
                                                   : phrase("%s", x);
}

static Phrase widened(rst_dtype dtype, const char *x) {
    return is_wide(dtype)
               ? phrase("%s", x)
               : phrase("widen(%s, %s)", extended(dtype, x).text, truth(is_signed(dtype)));
}

/* What involves no 64-bit number has a short way. */
static Phrase narrow_cast(rst_dtype from, rst_dtype to, const char *x) {
    bool from_float = dtype_family(from) == FAMILY_FLOAT,
         to_float = dtype_family(to) == FAMILY_FLOAT;
    if (from_float && to_float)
        return phrase("%s_from_%s(%s)", rst_dtype_name(to), rst_dtype_name(from), x);
    if (from_float)
        return truncated(
            to,
            phrase("integer_from_float32(%s, %du, %s)", x, bits_of(to), truth(is_signed(to))).text);
    if (to_float && bits_of(from) <= 16) /* which a float holds exactly */
        return phrase("floatBitsToUint(float(int(%s)))", extended(from, x).text);
    if (to_float)
        return phrase("float32_from_integer(%s, %s)", extended(from, x).text,
                      truth(is_signed(from)));
    return truncated(to, extended(from, x).text);
}

static Phrase real_cast(rst_dtype from, rst_dtype to, const char *x) {
    bool from_float = dtype_family(from) == FAMILY_FLOAT,
         to_float = dtype_family(to) == FAMILY_FLOAT;
    if (from == to)
        return phrase("%s", x);
    if (to == RST_BOOL)
        return is_wide(from) ? phrase("min(%s.x | %s.y << %d, 1u)", x, x, from_float)
                             : phrase("min(%s << %d, 1u)", x, from_float);
    if (!is_wide(from) && !is_wide(to))
        return narrow_cast(from, to, x);

    Phrase wide = widened(from, x);
    if (from_float || to_float) {
        Phrase real = from_float
                          ? phrase("real_from_float(%s, %s)", wide.text, format_of(from))
                          : phrase("real_from_integer(%s, %s)", wide.text, truth(is_signed(from)));
        wide = to_float ? phrase("float_from_real(%s, %s)", real.text, format_of(to))
                        : phrase("integer_from_real(%s, %du, %s)", real.text, bits_of(to),
                                 truth(is_signed(to)));
    }
    return is_wide(to) ? wide : truncated(to, phrase("%s.x", wide.text).text);
}

static Phrase change_part(const Node *step, const char *x) {
    if (step->step == STEP_SWAP_BYTES)
        return phrase("swap%d(%s)", 8 * (int)dtype_word_size(step->dtype), x);
    return real_cast(dtype_part(step->operands[0]->dtype), dtype_part(step->dtype), x);
}

/* A cast or a byte swap, which takes the parts of a complex number one by one. */
static void emit_change(ShaderWriter *writer, const Node *step, const char *x) {
    rst_dtype from = step->operands[0]->dtype;
    const char *type = type_text(dtype_size(step->dtype));
    if (dtype_family(from) == FAMILY_COMPLEX)
        emit(writer, "%s(%s, %s)", type,
             change_part(step, phrase("%s.%s", x, is_wide(from) ? "x" : "xy").text).text,
             change_part(step, phrase("%s.%s", x, is_wide(from) ? "y" : "zw").text).text);
    else if (dtype_family(step->dtype) == FAMILY_COMPLEX)
        emit(writer, "%s(%s, %s(0u))", type, change_part(step, x).text,
             type_text(dtype_word_size(step->dtype)));
    else
        emit(writer, "%s", change_part(step, x).text);
}

static Phrase arithmetic(StepKind kind, rst_dtype dtype, const char *x, const char *c) {
    static const struct {
        const char *name, *sign;
    } operations[STEP_KINDS] = {
        [STEP_ADD] = {"add", "+"},
        [STEP_SUBTRACT] = {"subtract", "-"},
        [STEP_SUBTRACT_FROM] = {"subtract", "-"},
        [STEP_MULTIPLY] = {"multiply", "*"},
        [STEP_DIVIDE] = {"divide", "/"},
        [STEP_DIVIDE_INTO] = {"divide", "/"},
    };
    bool swapped = kind == STEP_SUBTRACT_FROM || kind == STEP_DIVIDE_INTO;
    const char *a = swapped ? c : x, *b = swapped ? x : c;
    if (dtype == RST_FLOAT32 || is_wide(dtype))
        return phrase("%s%s(%s, %s)", operations[kind].name, is_wide(dtype) ? "64" : "_float32", a,
                      b);
    return truncated(dtype, phrase("%s %s %s", a, operations[kind].sign, b).text);
}

static Phrase below(rst_dtype dtype, const char *a, const char *b) {
    if (dtype_family(dtype) == FAMILY_FLOAT)
        return phrase("below_%s(%s, %s)", rst_dtype_name(dtype), a, b);
    if (is_wide(dtype))
        return phrase("below64(%s, %s, %s)", a, b, truth(is_signed(dtype)));
    if (is_signed(dtype))
        return phrase("(int(%s) < int(%s))", extended(dtype, a).text, extended(dtype, b).text);
    return phrase("(%s < %s)", a, b);
}

static void emit_bound(ShaderWriter *writer, StepKind kind, rst_dtype dtype, const char *x,
                       const char *c) {
    if (dtype_family(dtype) == FAMILY_FLOAT)
        emit(writer, "is_nan_%s(%s) ? %s : is_nan_%s(%s) || ", rst_dtype_name(dtype), x, x,
             rst_dtype_name(dtype), c);
    bool x_first = kind == STEP_AT_LEAST || kind == STEP_MINIMUM;
    emit(writer, "%s%s ? %s : %s", kind >= STEP_MAXIMUM ? "!" : "",
         below(dtype, x_first ? x : c, x_first ? c : x).text, c, x);
}

/* A float's zeros are equal, and a NaN is not even itself. */
static void emit_comparison(ShaderWriter *writer, StepKind kind, rst_dtype dtype, const char *x,
                            const char *c) {
    emit(writer, "uint(%s(", kind == STEP_NOT_EQUAL ? "!" : "");
    if (dtype_family(dtype) == FAMILY_FLOAT)
        emit(writer, "!is_nan_%s(%s) && !is_nan_%s(%s) && ", rst_dtype_name(dtype), x,
             rst_dtype_name(dtype), c);
    bool x_first = kind == STEP_LESS || kind == STEP_GREATER_EQUAL;
    emit(writer, "%s%s", kind == STEP_LESS || kind == STEP_GREATER ? "" : "!",
         below(dtype, x_first ? x : c, x_first ? c : x).text);
    if (kind < STEP_LESS)
        emit(writer, " && !%s", below(dtype, x, c).text);
    emit(writer, "))");
}

static Phrase bitwise(StepKind kind, rst_dtype dtype, const char *x, const char *c) {
    const char *sign = kind == STEP_AND ? "&" : kind == STEP_OR ? "|" : "^";
    return dtype == RST_BOOL ? phrase("min(%s, 1u) %s min(%s, 1u)", x, sign, c)
                             : phrase("%s %s %s", x, sign, c);
}

/* Of up to 32 bits. A negative count is a large one here. */
static Phrase shifted(StepKind kind, rst_dtype dtype, const char *x, const char *c) {
    if (kind == STEP_SHIFT_RIGHT && is_signed(dtype))
        return truncated(dtype,
                         phrase("uint(int(%s) >> min(%s, 31u))", extended(dtype, x).text, c).text);
    return truncated(dtype, phrase("%s < 32u ? %s %s (%s & 31u) : 0u", c, x,
                                   kind == STEP_SHIFT_LEFT ? "<<" : ">>", c)
                                .text);
}

static void emit_absolute(ShaderWriter *writer, rst_dtype dtype, const char *x) {
    const char *zero = is_wide(dtype) ? "uvec2(0u)" : "0u";
    emit(writer, "%s ? %s : %s", below(dtype, x, zero).text,
         arithmetic(STEP_SUBTRACT, dtype, zero, x).text, x);
}

/* Declares x<number>, the result of a step on x<number - 1> and, if it has one, on c<number>. */
static void emit_step(ShaderWriter *writer, const Node *step, int number) {
    static const char *const parts[2][2] = {{"x", "y"}, {"xy", "zw"}};
    Phrase x = phrase("x%d", number - 1), c = phrase("c%d", number);
    emit(writer, "%s x%d = ", type_text(dtype_size(step->dtype)), number);
    if (step->step <= STEP_CAST)
        emit_change(writer, step, x.text);
    else if (step->step <= STEP_IMAGINARY)
        emit(writer, "%s.%s", x.text, parts[is_wide(step->dtype)][step->step == STEP_IMAGINARY]);
    else if (step->step == STEP_ABSOLUTE)
        emit_absolute(writer, step->dtype, x.text);
    else if (step->step == STEP_RINT)
        emit(writer, "rint_%s(%s)", rst_dtype_name(step->dtype), x.text);
    else if (step->step < STEP_AT_LEAST)
        emit(writer, "%s", arithmetic(step->step, step->dtype, x.text, c.text).text);
    else if (step->step < STEP_AND)
        emit_bound(writer, step->step, step->dtype, x.text, c.text);
    else if (step->step < STEP_EQUAL)
        emit(writer, "%s",
             (step->step <= STEP_XOR ? bitwise : shifted)(step->step, step->dtype, x.text, c.text)
                 .text);
    else
        emit_comparison(writer, step->step, step_operand_type(step), x.text, c.text);
    emit(writer, "; // %s\n", rst_dtype_name(step->dtype));
}

int64_t table_start(const ShaderWriter *writer, const Piece *piece, int form) {
    const Visit *visit = piece->region->route.steps;
    for (int i = 0; i < piece->steps; i++, visit = visit->next)
        if (visit->form == form)
            return constants_address(&writer->plan->constants, visit->node);
    return form == piece->lut ? 0 : -1;
}

static void emit_step_constant(ShaderWriter *writer, const Visit *visit, int number) {
    int64_t size = dtype_size(step_operand_type(visit->node));
    if (visit->form) {
        emit(writer, "%s c%d = ", type_text(size), number);
        emit_read(writer, constants_reader(writer), phrase("table%d", visit->form).text, (int)size,
                  size);
        emit(writer, ";\n");
        return;
    }
    uint32_t words[4] = {0};
    memcpy(words, visit->node->table.data, (size_t)size);
    emit(writer, "%s c%d = %s%s", type_text(size), number, size > WORD ? type_text(size) : "",
         size > WORD ? "(" : "");
    for (int i = 0; i < ceil_div(size, WORD); i++)
        emit(writer, "%s%s", i ? ", " : "",
             (is_generic(writer) ? argument_text(writer, words[i])
                                 : phrase("0x%" PRIX32 "u", words[i]))
                 .text);
    emit(writer, "%s;\n", size > WORD ? ")" : "");
}

void emit_steps(ShaderWriter *writer, const Piece *piece) {
    const Visit *visit = piece->region->route.steps;
    for (int number = 1; number <= piece->steps; number++, visit = visit->next) {
        if (visit->node->table.data)
            emit_step_constant(writer, visit, number);
        emit_step(writer, visit->node, number);
    }
}

Phrase emit_lut(ShaderWriter *writer, const Piece *piece) {
    emit(writer, "table%d += x%d * %s;\n", piece->lut, piece->steps,
         constant_text(piece_size(piece)).text);
    return phrase("table%d", piece->lut);
}
