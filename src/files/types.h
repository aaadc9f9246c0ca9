/* Element types that are no numbers to the core, and the names of all. */
#pragma once

#include "files/files.h"

/* The tag of an opaque type is its place in one list: the 8-bit floats, then what .npy files bring.
 */
typedef struct Opaque {
    const char *name;  /* as in ml_dtypes; or else the same as `descr` */
    const char *descr; /* as a header of .npy spells it */
    bool is_utf8;      /* otherwise Latin-1 */
} Opaque;

enum { F8_E4M3, F8_E5M2, F8_E8M0, F8_E4M3FNUZ, F8_E5M2FNUZ, F8_COUNT };
#define FLOAT8(kind) RST_OPAQUE(1, kind)

/* Types are equal when their headers spell them alike. Gives 0 on failure. */
rst_dtype type_from_descr(Files *files, const char *descr, int length, bool is_utf8, int64_t size);

/* NULL for a number. */
const Opaque *type_opaque(const Files *files, rst_dtype dtype);

/* Without its byte order. */
const char *type_name(const Files *files, rst_dtype dtype);

/* Puts the names of opaque types in place of their tags. */
void types_name_in(const Files *files, rst_error *error);

/* A number or an 8-bit float, or 0. */
rst_dtype type_from_name(const char *name);

bool type_is_big_endian(rst_dtype dtype);

/* These leave single bytes and opaque types as they are. */
rst_dtype type_native(rst_dtype dtype);
rst_dtype type_in_order(rst_dtype dtype, bool big_endian);
