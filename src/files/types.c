#include "files/types.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TAGS = 1 << 16, IS_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };

rst_dtype type_from_descr(Files *files, const char *descr, int length, bool is_utf8, int64_t size) {
    int index = 0;
    for (; index < files->opaque_count; index++) {
        const Opaque *known = &files->opaques[index];
        if (known->is_utf8 == is_utf8 && !strncmp(known->descr, descr, (size_t)length) &&
            !known->descr[length])
            return RST_OPAQUE(size, index);
    }
    if (index == MAX_TAGS)
        return fail(&files->error, RST_ERROR_SYSTEM, "the files have more than %d types", index);
    Opaque *opaques = arena_grow(&files->arena, files->opaques, index, sizeof(Opaque));
    const char *text = opaques ? files_print(files, "%.*s", length, descr) : NULL;
    if (!text)
        return 0;
    files->opaques = opaques;
    opaques[files->opaque_count++] = (Opaque){text, is_utf8};
    return RST_OPAQUE(size, index);
}

static bool is_opaque(rst_dtype dtype) {
    return strcmp(rst_dtype_name(dtype), "opaque") == 0;
}

const Opaque *type_opaque(const Files *files, rst_dtype dtype) {
    rst_dtype tag =
        (dtype - RST_OPAQUE(rst_dtype_size(dtype), 0)) / (RST_OPAQUE(1, 1) - RST_OPAQUE(1, 0));
    return !is_opaque(dtype) ? NULL : &files->opaques[tag];
}

const char *type_name(const Files *files, rst_dtype dtype) {
    return is_opaque(dtype) ? type_opaque(files, dtype)->descr : rst_dtype_name(dtype);
}

void types_name_in(const Files *files, rst_error *error) {
    rst_error old = *error;
    Text text = text_over(error->message, sizeof error->message);
    const char *rest = old.message;
    for (char *at, *tag; (at = strstr(rest, "opaque (")) && (tag = strstr(at, ", tag "));) {
        char *end;
        unsigned long number = strtoul(tag + strlen(", tag "), &end, 10);
        if (*end != ')' || number >= (unsigned long)files->opaque_count)
            break;
        text_add(&text, "%.*s%.80s", (int)(at - rest), rest,
                 type_name(files, RST_OPAQUE(1, number)));
        rest = end + 1;
    }
    text_add(&text, "%s", rest);
}

static bool has_order(rst_dtype dtype) {
    return !is_opaque(dtype) && rst_dtype_size(dtype) > 1;
}

bool type_is_big_endian(rst_dtype dtype) {
    return has_order(dtype) && (dtype == RST_SWAPPED(dtype)) != IS_BIG_ENDIAN;
}

rst_dtype type_native(rst_dtype dtype) {
    return has_order(dtype) ? rst_dtype_from_name(rst_dtype_name(dtype)) : dtype;
}

rst_dtype type_in_order(rst_dtype dtype, bool big_endian) {
    return has_order(dtype) && big_endian != IS_BIG_ENDIAN ? RST_SWAPPED(dtype)
                                                           : type_native(dtype);
}
