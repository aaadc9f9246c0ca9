/* Element types that are no numbers to the core, and the names of all. */
#pragma once

#include "files/files.h"

/* The tag of an opaque type is its place in the list of those that .npy files have brought. */
typedef struct Opaque {
    const char *descr; /* as a header of .npy spells it */
    bool is_utf8;      /* otherwise Latin-1 */
} Opaque;

/* Types are equal when their headers spell them alike. Gives 0 on failure. */
rst_dtype type_from_descr(Files *files, const char *descr, int length, bool is_utf8, int64_t size);

/* NULL for a number. */
const Opaque *type_opaque(const Files *files, rst_dtype dtype);

/* Without its byte order. */
const char *type_name(const Files *files, rst_dtype dtype);

/* Puts the names of opaque types in place of their tags. */
void types_name_in(const Files *files, rst_error *error);

bool type_is_big_endian(rst_dtype dtype);

/* These leave single bytes and opaque types as they are. */
rst_dtype type_native(rst_dtype dtype);
rst_dtype type_in_order(rst_dtype dtype, bool big_endian);
