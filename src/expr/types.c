#include "expr/types.h"

#include "base/numbers/dtype.h"

static const struct {
    rst_dtype dtype;
    const char *code, *alias, *python;
} types[] = {
    {RST_BOOL, "b1", "bool_", "?"},
    {RST_INT8, "i1", "byte", ""},
    {RST_INT16, "i2", "short", ""},
    {RST_INT32, "i4", "intc", ""},
    {RST_INT64, "i8", "intp", "int"},
    {RST_UINT8, "u1", "ubyte", "B"},
    {RST_UINT16, "u2", "ushort", ""},
    {RST_UINT32, "u4", "uintc", ""},
    {RST_UINT64, "u8", "uintp", "uint"},
    {RST_FLOAT16, "f2", "half", "e"},
    {RST_FLOAT32, "f4", "single", "f"},
    {RST_FLOAT64, "f8", "double", "float"},
    {RST_BFLOAT16, "", "", ""},
    {RST_COMPLEX64, "c8", "csingle", ""},
    {RST_COMPLEX128, "c16", "cdouble", "complex"},
};

rst_dtype type_named(Word name) {
    for (int i = 0; name.length > 1 && i < COUNT_OF(types); i++)
        if (word_is(name, types[i].alias) || word_is(name, types[i].python))
            return types[i].dtype;
    return name.length < (int)sizeof(Phrase)
               ? rst_dtype_from_name(phrase("%.*s", WORD_TEXT(name)).text)
               : 0;
}

void types_offer(Speller *speller) {
    for (int i = 0; i < COUNT_OF(types); i++)
        speller_offer(speller, rst_dtype_name(types[i].dtype));
}

static rst_dtype type_coded(Word code) {
    bool swapped = code.length && *code.at == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '<' : '>');
    if (code.length && strchr("<>=|", *code.at))
        code = (Word){code.at + 1, code.length - 1};
    for (int i = 0; code.length && i < COUNT_OF(types); i++)
        if (word_is(code, types[i].code) || (code.length == 1 && word_is(code, types[i].python)))
            return swapped && dtype_size(types[i].dtype) > 1 ? RST_SWAPPED(types[i].dtype)
                                                             : types[i].dtype;
    return 0;
}

bool value_dtype(SourceText *source, const Value *value, const char *who, rst_dtype *dtype) {
    if (value->kind == VALUE_DTYPE) {
        *dtype = value->dtype;
        return true;
    }
    if (value->kind != VALUE_STRING)
        return source_fail(source, value->at, RST_ERROR_TYPE,
                           "%s: needs a type such as 'float32', not %s", who,
                           value_kind_text(value));
    if ((*dtype = type_named(value->string)) || (*dtype = type_coded(value->string)))
        return true;
    Speller speller = {.wanted = value->string};
    types_offer(&speller);
    return source_fail(source, value->at, RST_ERROR_TYPE, "%s: unknown type '%.*s'%s", who,
                       WORD_TEXT(value->string), speller_hint(&speller).text);
}
