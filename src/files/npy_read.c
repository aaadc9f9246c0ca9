#include <inttypes.h>
#include <string.h>

#include "files/npy.h"

enum { LONGEST_HEADER = 1 << 20, DEEPEST_RECORD = 32 };

const NpyNumber npy_numbers[] = {
    {'b', RST_BOOL},      {'i', RST_INT8},       {'i', RST_INT16},
    {'i', RST_INT32},     {'i', RST_INT64},      {'u', RST_UINT8},
    {'u', RST_UINT16},    {'u', RST_UINT32},     {'u', RST_UINT64},
    {'f', RST_FLOAT16},   {'f', RST_FLOAT32},    {'f', RST_FLOAT64},
    {'c', RST_COMPLEX64}, {'c', RST_COMPLEX128}, {0, 0},
};

/* A place in the header. Functions that read return false with `error` set. */
typedef struct {
    const char *start, *at, *end;
    const char *path;
    rst_error *error;
} Reader;

static bool refuse(const Reader *reader, const char *expected) {
    return file_fail(reader->error, reader->path,
                     "the header is damaged: expected %s at its byte %td", expected,
                     reader->at - reader->start);
}

static bool is_one_of(const Reader *reader, const char *characters) {
    return reader->at < reader->end && *reader->at && strchr(characters, *reader->at);
}

static void skip_blanks(Reader *reader) {
    while (is_one_of(reader, " \t\r\n"))
        reader->at++;
}

static bool accept(Reader *reader, const char *word) {
    skip_blanks(reader);
    size_t length = strlen(word);
    bool found = length <= (size_t)(reader->end - reader->at) && !memcmp(reader->at, word, length);
    reader->at += found ? length : 0;
    return found;
}

static bool expect(Reader *reader, const char *word) {
    return accept(reader, word) || refuse(reader, word);
}

/* After an item: whether a comma or the closing bracket follows. The bracket is left unread. */
static bool end_item(Reader *reader, const char *closer) {
    return accept(reader, ",") || is_one_of(reader, closer) || refuse(reader, closer);
}

/* Gives a reader of what lies between the quotes. */
static bool read_string(Reader *reader, Reader *inside) {
    skip_blanks(reader);
    if (!is_one_of(reader, "'\""))
        return refuse(reader, "a string");
    char quote = *reader->at++;
    *inside = *reader;
    while (reader->at < reader->end && *reader->at != quote)
        reader->at += *reader->at == '\\' && reader->at + 1 < reader->end ? 2 : 1;
    if (reader->at == reader->end)
        return refuse(reader, "the end of a string");
    inside->end = reader->at++;
    return true;
}

static bool read_count(Reader *reader, int64_t *count) {
    skip_blanks(reader);
    if (!is_one_of(reader, "0123456789"))
        return refuse(reader, "a number that is not negative");
    for (*count = 0; is_one_of(reader, "0123456789"); reader->at++)
        if (__builtin_mul_overflow(*count, 10, count) ||
            __builtin_add_overflow(*count, *reader->at - '0', count))
            return refuse(reader, "a number below 2^63");
    reader->at += is_one_of(reader, "L"); /* from Python 2 */
    return true;
}

static bool read_shape(Reader *reader, int64_t *shape, int *rank) {
    if (!expect(reader, "("))
        return false;
    for (*rank = 0; !accept(reader, ")"); ++*rank) {
        if (*rank == RST_MAX_RANK)
            return file_fail(reader->error, reader->path, "has more axes than the limit of %d",
                             RST_MAX_RANK);
        if (!read_count(reader, &shape[*rank]) || !end_item(reader, ")"))
            return false;
    }
    return true;
}

/* The bytes in an array. Its extents must not overflow even if one of them is 0. */
static bool measure(const Reader *reader, const int64_t *shape, int rank, int64_t *bytes) {
    bool empty = false;
    for (int i = 0; i < rank; i++) {
        empty |= !shape[i];
        if (shape[i] && __builtin_mul_overflow(*bytes, shape[i], bytes))
            return file_fail(reader->error, reader->path,
                             "the shape in its header overflows the limit of 2^63 - 1 bytes");
    }
    *bytes = empty ? 0 : *bytes;
    return true;
}

/* A type such as '<f4' or '|S5'. Sets `dtype` only for a number. */
static bool read_code(Reader *reader, int64_t *size, rst_dtype *dtype) {
    Reader code = *reader;
    if (!read_string(reader, &code) || !code.at)
        return false;
    const char *text = code.at;
    bool swapped = is_one_of(&code, "<>") && *text != npy_native_order();
    code.at += is_one_of(&code, "<>|=");
    if (is_one_of(&code, "O"))
        return file_fail(code.error, code.path,
                         "holds pickled Python objects, which are never read; save plain numbers");
    const char *kind = is_one_of(&code, "biufcmMSUV") ? code.at++ : NULL;
    bool known = kind && read_count(&code, size) && *size <= UINT32_MAX &&
                 (code.at == code.end || (strchr("mM", *kind) && *code.at == '['));
    if (known && *kind == 'U')
        *size *= 4;
    for (const NpyNumber *number = npy_numbers; known && number->kind; number++) {
        if (number->kind == *kind && rst_dtype_size(number->dtype) == *size) {
            *dtype = swapped && *size > 1 ? RST_SWAPPED(number->dtype) : number->dtype;
            return true;
        }
    }
    bool long_double = known && strchr("fc", *kind) && *size > 8 && *size <= 32;
    if (long_double || (known && strchr("mMSUV", *kind)))
        return true;
    char shown[32] = "";
    memcpy(shown, text, code.end - text < 31 ? (size_t)(code.end - text) : 31);
    for (char *c = shown; *c; c++)
        *c = (char)(*c >= ' ' && *c <= '~' ? *c : '?');
    return file_fail(code.error, code.path, "has the unknown type '%s'", shown);
}

/* A name, or a title and a name. */
static bool skip_field_name(Reader *reader) {
    Reader name;
    if (!accept(reader, "("))
        return read_string(reader, &name);
    return read_string(reader, &name) && expect(reader, ",") && read_string(reader, &name) &&
           expect(reader, ")");
}

/* A code, or a list of fields (name, type) or (name, type, shape). Padding has fields of its own.
 */
/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static bool read_type(Reader *reader, int depth, int64_t *size, rst_dtype *dtype) {
    if (!accept(reader, "["))
        return read_code(reader, size, dtype);
    if (depth == DEEPEST_RECORD)
        return refuse(reader, "records that are nested less deeply");
    for (*size = 0; !accept(reader, "]");) {
        int64_t field = 0, shape[RST_MAX_RANK];
        int rank = 0;
        rst_dtype unused;
        if (!expect(reader, "(") || !skip_field_name(reader) || !expect(reader, ",") ||
            !read_type(reader, depth + 1, &field, &unused) || !end_item(reader, ")"))
            return false;
        if (!accept(reader, ")") &&
            !(read_shape(reader, shape, &rank) && end_item(reader, ")") && expect(reader, ")")))
            return false;
        if (!measure(reader, shape, rank, &field) || !end_item(reader, "]"))
            return false;
        if (__builtin_add_overflow(*size, field, size))
            return refuse(reader, "a record below 2^63 bytes");
    }
    return true;
}

static bool read_descr(Reader *reader, Npy *npy) {
    skip_blanks(reader);
    const char *start = reader->at;
    int64_t size = 0;
    npy->dtype = 0;
    if (!read_type(reader, 0, &size, &npy->dtype))
        return false;
    if (size < 1 || size > UINT32_MAX)
        return file_fail(reader->error, reader->path,
                         "has elements of %" PRId64 " bytes; the limits are 1 and 2^32 - 1", size);
    npy->dtype = npy->dtype ? npy->dtype : RST_OPAQUE(size, 0);
    npy->descr = (NpyDescr){start, (size_t)(reader->at - start), false};
    for (const char *c = start; c < reader->at; c++)
        npy->descr.utf8 |= npy->version == 3 && *c & 0x80;
    return true;
}

static bool read_order(Reader *reader, Npy *npy) {
    npy->fortran_order = accept(reader, "True");
    return npy->fortran_order || accept(reader, "False") || refuse(reader, "True or False");
}

static bool read_dict(Reader *reader, Npy *npy) {
    enum { DESCR, FORTRAN_ORDER, SHAPE, KEYS };
    static const char *const keys[KEYS] = {"descr", "fortran_order", "shape"};
    bool seen[KEYS] = {false};
    if (!expect(reader, "{"))
        return false;
    while (!accept(reader, "}")) {
        Reader name = *reader;
        if (!read_string(reader, &name) || !expect(reader, ":"))
            return false;
        int key = 0;
        while (key < KEYS && !accept(&name, keys[key]))
            key++;
        if (key == KEYS || name.at != name.end)
            return refuse(&name, "descr, fortran_order or shape");
        seen[key] = key == DESCR   ? read_descr(reader, npy)
                    : key == SHAPE ? read_shape(reader, npy->shape, &npy->rank)
                                   : read_order(reader, npy);
        if (!seen[key] || !end_item(reader, "}"))
            return false;
    }
    for (int key = 0; key < KEYS; key++)
        if (!seen[key])
            return refuse(reader, keys[key]);
    skip_blanks(reader);
    return reader->at == reader->end || refuse(reader, "its end");
}

static bool refuse_short(const Contents *contents, const char *what, uint64_t needed,
                         const char *path, rst_error *error) {
    return file_fail(error, path, "is truncated: %s needs %" PRIu64 " bytes, but the file has %zu",
                     what, needed, contents->size);
}

static bool check_magic(const Contents *contents, const char *path, rst_error *error) {
    size_t size = contents->size < NPY_MAGIC_BYTES ? contents->size : NPY_MAGIC_BYTES;

    if (memcmp(contents->bytes, NPY_MAGIC, size) == 0)
        return true;
    bool zip = size > 2 && memcmp(contents->bytes, "PK", 2) == 0;
    return file_fail(error, path, "is not a .npy file: %s",
                     zip ? "it is a zip archive, as .npz is; unpack it first"
                         : "it does not start with \\x93NUMPY");
}

bool npy_read(Npy *npy, const Contents *contents, const char *path, rst_error *error) {
    const uint8_t *bytes = contents->bytes;
    if (!bytes || !contents->size)
        return file_fail(error, path, "is empty, so it is not a .npy file");
    if (!check_magic(contents, path, error))
        return false;
    if (contents->size < 12)
        return refuse_short(contents, "a header", 12, path, error);
    *npy = (Npy){.version = bytes[6]};
    if (bytes[6] < 1 || bytes[6] > 3 || bytes[7])
        return file_fail(error, path, "has .npy version %d.%d; versions 1.0 to 3.0 are supported",
                         bytes[6], bytes[7]);

    size_t start = npy->version == 1 ? 10 : 12, length = 0;
    for (size_t i = start; i-- > 8;)
        length = length << 8 | bytes[i];
    if (length > contents->size - start)
        return refuse_short(contents, "its header", (uint64_t)start + length, path, error);
    if (length > LONGEST_HEADER)
        return file_fail(error, path, "has a header of %zu bytes, above the limit of %d", length,
                         LONGEST_HEADER);
    const char *text = (const char *)bytes + start;
    Reader reader = {text, text, text + length, path, error};
    if (!read_dict(&reader, npy))
        return false;

    npy->data = bytes + start + length;
    npy->data_bytes = rst_dtype_size(npy->dtype);
    if (!measure(&reader, npy->shape, npy->rank, &npy->data_bytes))
        return false;
    uint64_t needed = (uint64_t)npy->data_bytes + start + length;
    return needed <= contents->size || refuse_short(contents, "its shape", needed, path, error);
}
