#include <stdlib.h>
#include <string.h>

#include "files/formats/bytes.h"
#include "files/formats/numpy/npy.h"

enum { LONGEST_HEADER = 1 << 20, DEEPEST_RECORD = 32 };

const NpyNumber npy_numbers[] = {
    {'b', RST_BOOL},      {'i', RST_INT8},       {'i', RST_INT16},
    {'i', RST_INT32},     {'i', RST_INT64},      {'u', RST_UINT8},
    {'u', RST_UINT16},    {'u', RST_UINT32},     {'u', RST_UINT64},
    {'f', RST_FLOAT16},   {'f', RST_FLOAT32},    {'f', RST_FLOAT64},
    {'c', RST_COMPLEX64}, {'c', RST_COMPLEX128}, {0, 0},
};

/* A place in the header. Functions that read return false with an error set, or with the entry made
 * foreign. */
typedef struct {
    const char *start, *at, *end;
    Entry *entry;
} NpyParser;

#define reader_fail(reader, ...)                                                                   \
    file_fail((reader)->entry->archive->files, entry_text((reader)->entry), __VA_ARGS__)

typedef struct {
    const char *descr;
    int descr_length;
    int64_t size;    /* of an element */
    rst_dtype dtype; /* 0 for what is no number of ours */
    bool fortran_order;
    int rank;
    int64_t shape[RST_MAX_RANK];
} Npy;

static bool refuse(const NpyParser *reader, const char *expected) {
    return reader_fail(reader, "the header is damaged: expected %s at its byte %td", expected,
                       reader->at - reader->start);
}

static bool is_one_of(const NpyParser *reader, const char *characters) {
    return reader->at < reader->end && *reader->at && strchr(characters, *reader->at);
}

static void skip_blanks(NpyParser *reader) {
    while (is_one_of(reader, " \t\r\n"))
        reader->at++;
}

static bool accept(NpyParser *reader, const char *word) {
    skip_blanks(reader);
    size_t length = strlen(word);
    bool found = length <= (size_t)(reader->end - reader->at) && !memcmp(reader->at, word, length);
    reader->at += found ? length : 0;
    return found;
}

static bool expect(NpyParser *reader, const char *word) {
    return accept(reader, word) || refuse(reader, word);
}

/* After an item: whether a comma or the closing bracket follows. The bracket is left unread. */
static bool end_item(NpyParser *reader, const char *closer) {
    return accept(reader, ",") || is_one_of(reader, closer) || refuse(reader, closer);
}

/* Gives a reader of what lies between the quotes. */
static bool read_string(NpyParser *reader, NpyParser *inside) {
    skip_blanks(reader);
    reader->at += is_one_of(reader, "u"); /* from Python 2 */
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

static bool read_count(NpyParser *reader, int64_t *count) {
    skip_blanks(reader);
    if (!is_one_of(reader, "0123456789"))
        return refuse(reader, "a number that is not negative");
    for (*count = 0; is_one_of(reader, "0123456789"); reader->at++)
        if (!checked_mul(*count, 10, count) || !checked_add(*count, *reader->at - '0', count))
            return refuse(reader, "a number below 2^63");
    reader->at += is_one_of(reader, "L"); /* from Python 2 */
    return true;
}

static bool read_shape(NpyParser *reader, int64_t *shape, int *rank) {
    if (!expect(reader, "("))
        return false;
    for (*rank = 0; !accept(reader, ")"); ++*rank) {
        if (*rank == RST_MAX_RANK)
            return reader_fail(reader, "has more axes than the limit of %d", RST_MAX_RANK);
        if (!read_count(reader, &shape[*rank]) || !end_item(reader, ")"))
            return false;
    }
    return true;
}

/* A type such as '<f4' or '|S5'. Sets `dtype` only for a number. */
static bool read_code(NpyParser *reader, int64_t *size, rst_dtype *dtype) {
    NpyParser code = *reader;
    if (!read_string(reader, &code) || !code.at)
        return false;
    const char *text = code.at;
    bool has_order = is_one_of(&code, "<>");
    code.at += is_one_of(&code, "<>|=");
    if (is_one_of(&code, "O")) {
        reader->entry->foreign = "holds pickled Python objects, which are never read";
        return false;
    }
    const char *kind = is_one_of(&code, "biufcmMSUV") ? code.at++ : NULL;
    bool known = kind && is_one_of(&code, "0123456789") && read_count(&code, size) &&
                 *size <= UINT32_MAX &&
                 (code.at == code.end || (strchr("mM", *kind) && *code.at == '['));
    if (known && *kind == 'U')
        *size *= 4;
    for (const NpyNumber *number = npy_numbers; known && number->kind; number++) {
        if (number->kind == *kind && rst_dtype_size(number->dtype) == *size) {
            *dtype = has_order ? type_in_order(number->dtype, *text == '>') : number->dtype;
            return true;
        }
    }
    if (known && *kind == 'f' && *size == 1) /* as ml_dtypes saves it */
        return *dtype = RST_FLOAT8_E5M2, true;
    bool long_double = known && strchr("fc", *kind) && *size > 8 && *size <= 32;
    if (long_double || (known && strchr("mMSUV", *kind)))
        return true;
    reader->entry->foreign =
        files_print(reader->entry->archive->files, "has the unknown type '%.*s'",
                    (int)min64(code.end - text, 31), text);
    return false;
}

/* A name, or a title and a name. */
static bool skip_field_name(NpyParser *reader) {
    NpyParser name;
    if (!accept(reader, "("))
        return read_string(reader, &name);
    return read_string(reader, &name) && expect(reader, ",") && read_string(reader, &name) &&
           expect(reader, ")");
}

/* A code, or a list of fields (name, type) or (name, type, shape). Padding has fields of its own.
 */
/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static bool read_type(NpyParser *reader, int depth, int64_t *size, rst_dtype *dtype) {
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
        if (!end_item(reader, "]"))
            return false;
        if (!measure((rst_dims){shape, rank}, &field) || !checked_add(*size, field, size))
            return refuse(reader, "a record below 2^63 bytes");
    }
    return true;
}

static bool read_descr(NpyParser *reader, Npy *npy) {
    skip_blanks(reader);
    npy->descr = reader->at;
    npy->dtype = 0;
    if (!read_type(reader, 0, &npy->size, &npy->dtype))
        return false;
    npy->descr_length = (int)(reader->at - npy->descr);
    if (npy->size >= 1 && npy->size <= UINT32_MAX)
        return true;
    reader->entry->foreign =
        files_print(reader->entry->archive->files,
                    "has elements of %" PRId64 " bytes; the limits are 1 and 2^32 - 1", npy->size);
    return false;
}

static bool read_order(NpyParser *reader, Npy *npy) {
    npy->fortran_order = accept(reader, "True");
    return npy->fortran_order || accept(reader, "False") || refuse(reader, "True or False");
}

static bool read_dict(NpyParser *reader, Npy *npy) {
    enum { DESCR, FORTRAN_ORDER, SHAPE, KEYS };
    static const char *const keys[KEYS] = {"descr", "fortran_order", "shape"};
    bool seen[KEYS] = {false};
    if (!expect(reader, "{"))
        return false;
    while (!accept(reader, "}")) {
        NpyParser name = *reader;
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

static bool has(const NpyParser *reader, const NpyFile *file, uint64_t needed, const char *what) {
    return needed <= (uint64_t)file->size ||
           reader_fail(reader,
                       "is truncated: %s needs %" PRIu64 " bytes, but the file has %" PRId64, what,
                       needed, file->size);
}

/* Gives the length of the dict that follows. */
static bool read_prefix(const NpyParser *reader, NpyFile *file, int64_t *length) {
    enum { VERSIONED = NPY_MAGIC_BYTES + 2, LONGEST_PREFIX = VERSIONED + 4 };
    uint8_t bytes[LONGEST_PREFIX];
    int64_t count = min64(file->size, VERSIONED);
    if (!file->read(file->context, bytes, count))
        return false;
    if (!count || memcmp(bytes, NPY_MAGIC, (size_t)min64(count, NPY_MAGIC_BYTES)) != 0) {
        reader->entry->foreign = "is not a .npy file";
        return false;
    }
    if (!has(reader, file, LONGEST_PREFIX, "a header"))
        return false;
    if ((file->version = bytes[6]) < 1 || bytes[6] > 3 || bytes[7])
        return reader_fail(reader, "has .npy version %d.%d; versions 1.0 to 3.0 are supported",
                           bytes[6], bytes[7]);
    count = file->version == 1 ? 2 : 4;
    if (!file->read(file->context, bytes, count))
        return false;
    *length = (int64_t)integer_at(bytes, count, false);
    file->header_size = VERSIONED + count + *length;
    return has(reader, file, (uint64_t)file->header_size, "its header") &&
           (*length <= LONGEST_HEADER ||
            reader_fail(reader, "has a header of %" PRId64 " bytes, above the limit of %d", *length,
                        LONGEST_HEADER));
}

static bool read_header(NpyParser *reader, const NpyFile *file) {
    Entry *entry = reader->entry;
    Npy npy = {0};
    if ((reader->at = memchr(reader->start, 0, (size_t)(reader->end - reader->start))))
        return refuse(reader, "text");
    reader->at = reader->start;
    if (!read_dict(reader, &npy))
        return false;
    bool is_utf8 = false;
    for (int i = 0; i < npy.descr_length; i++)
        is_utf8 |= file->version == 3 && npy.descr[i] & 0x80;
    rst_dtype dtype = npy.dtype ? npy.dtype
                                : type_from_descr(entry->archive->files, npy.descr,
                                                  npy.descr_length, is_utf8, npy.size);
    uint8_t order[RST_MAX_RANK];
    for (int i = 0; i < npy.rank; i++)
        order[i] = (uint8_t)(npy.fortran_order ? npy.rank - 1 - i : i);
    bool is_described =
        dtype && entry_describe(entry, dtype, (rst_dims){npy.shape, npy.rank}, order);
    entry->is_fortran = npy.fortran_order; /* as the header has it, even where it is C order too */
    return is_described &&
           has(reader, file, (uint64_t)file->header_size + (uint64_t)entry->bytes, "its shape");
}

bool npy_read(Entry *entry, NpyFile *file) {
    Files *files = entry->archive->files;
    NpyParser reader = {.entry = entry};
    int64_t length = 0;
    if (read_prefix(&reader, file, &length)) {
        char *text = malloc((size_t)length + 1);
        reader = (NpyParser){text, text, text ? text + length : NULL, entry};
        if (!text)
            return files_out_of_memory(files);
        if (file->read(file->context, text, length))
            read_header(&reader, file);
        free(text);
    }
    return !files->error.status;
}

typedef struct {
    Source *source;
    int64_t position;
} NpyCursor;

static bool read_on(void *context, void *bytes, int64_t size) {
    NpyCursor *cursor = context;
    return source_read_on(cursor->source, &cursor->position, bytes, (uint64_t)size) == size;
}

bool npy_list(Archive *archive) {
    Entry *entry = archive_add(archive, NULL);
    NpyFile file = {read_on, &(NpyCursor){archive->source, 0}, archive->source->size, 0, 0};
    if (!entry || !npy_read(entry, &file) || !entry_is_tensor(entry))
        return false;
    entry->offset = file.header_size;
    return (archive->variant = files_print(archive->files, ".npy version %d.0", file.version)) !=
           NULL;
}
