/* Safetensors: the length of a header, the header in JSON, and the tensors with no gaps. */
#include <stdlib.h>
#include <string.h>

#include "files/formats/bytes.h"
#include "files/formats/checkpoints/json.h"
#include "files/formats/checkpoints/metadata.h"
#include "files/formats/format.h"
#include "files/names.h"

#define METADATA_KEY "__metadata__"
enum { PREFIX = 8, ALIGNMENT = 8 };

typedef struct {
    const char *code;
    rst_dtype dtype;
    int bits; /* of a type that has no `dtype`, as it is less than a byte */
} SafetensorsType;

static const SafetensorsType types[] = {
    {"BOOL", RST_BOOL, 0},
    {"U8", RST_UINT8, 0},
    {"I8", RST_INT8, 0},
    {"U16", RST_UINT16, 0},
    {"I16", RST_INT16, 0},
    {"U32", RST_UINT32, 0},
    {"I32", RST_INT32, 0},
    {"U64", RST_UINT64, 0},
    {"I64", RST_INT64, 0},
    {"F16", RST_FLOAT16, 0},
    {"BF16", RST_BFLOAT16, 0},
    {"F32", RST_FLOAT32, 0},
    {"F64", RST_FLOAT64, 0},
    {"C64", RST_COMPLEX64, 0},
    {"F8_E4M3", RST_FLOAT8_E4M3FN, 0},
    {"F8_E5M2", RST_FLOAT8_E5M2, 0},
    {"F8_E8M0", RST_FLOAT8_E8M0FNU, 0},
    {"F8_E4M3FNUZ", RST_FLOAT8_E4M3FNUZ, 0},
    {"F8_E5M2FNUZ", RST_FLOAT8_E5M2FNUZ, 0},
    {"F4", 0, 4},
    {"F6_E2M3", 0, 6},
    {"F6_E3M2", 0, 6},
};

static const SafetensorsType *type_of(const char *code, rst_dtype dtype) {
    for (const SafetensorsType *type = types; type < types + COUNT_OF(types); type++)
        if (code ? !strcmp(code, type->code) : type_native(dtype) == type->dtype)
            return type;
    return NULL;
}

typedef struct {
    const SafetensorsType *type;
    rst_dims shape;
} TensorDescription;

static void write_description(Text *text, const void *subject) {
    const TensorDescription *description = subject;
    text_add(text, "\"dtype\":\"%s\",\"shape\":[", description->type->code);
    for (int i = 0; i < description->shape.count; i++)
        text_add(text, "%s%" PRId64, i ? "," : "", description->shape.values[i]);
    text_add(text, "]");
}

#define entry_fail(entry, ...) file_fail((entry)->archive->files, entry_text(entry), __VA_ARGS__)

/* Returns their number, or -1 unless it is a list of at most `most` that are not negative. */
static int read_counts(const json_t *list, int64_t *counts, size_t most) {
    if (!json_is_array(list) || json_array_size(list) > most)
        return -1;
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_integer(json_array_get(list, i)) ||
            (counts[i] = json_integer_value(json_array_get(list, i))) < 0)
            return -1;
    return (int)json_array_size(list);
}

static bool describe_bits(Entry *entry, TensorDescription description) {
    Files *files = entry->archive->files;
    int64_t bits = description.type->bits;
    if (!measure(description.shape, &bits) || bits % 8)
        return entry_fail(entry, "its elements of %d bits overflow, or end within a byte",
                          description.type->bits);
    return (entry->foreign =
                files_print(files, "has the type %s, whose elements are less than a byte",
                            description.type->code)) &&
           (entry->spelling = files_compose(files, write_description, &description, NULL)) &&
           entry_describe(entry, RST_UINT8, RST_DIMS(bits / 8), NULL);
}

static bool read_tensor(Entry *entry, const json_t *object) {
    int64_t shape[RST_MAX_RANK], offsets[2];
    const char *code = json_string_value(json_object_get(object, "dtype"));
    TensorDescription description = {
        code ? type_of(code, 0) : NULL,
        {shape, read_counts(json_object_get(object, "shape"), shape, RST_MAX_RANK)}};
    if (!description.type)
        return entry_fail(entry, "has the unknown type '%.40s'", code ? code : "");
    if (description.shape.count < 0)
        return entry_fail(entry, "its shape is not a list of at most %d extents", RST_MAX_RANK);
    if (read_counts(json_object_get(object, "data_offsets"), offsets, 2) != 2)
        return entry_fail(entry, "its data_offsets are not two numbers from 0");
    if (description.type->bits
            ? !describe_bits(entry, description)
            : !entry_describe(entry, type_in_order(description.type->dtype, false),
                              description.shape, NULL))
        return false;
    entry->offset = offsets[0];
    entry->index = entry->archive->count;
    entry->turns_native = true;
    return offsets[1] - offsets[0] == entry->bytes ||
           entry_fail(entry,
                      "needs %" PRId64 " bytes, but its offsets are %" PRId64 " and %" PRId64,
                      entry->bytes, offsets[0], offsets[1]);
}

static bool read_metadata(Archive *archive, json_t *object) {
    bool are_strings = json_is_object(object) || json_is_null(object);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        are_strings &= json_is_string(json_object_iter_value(at));
    return are_strings ? json_read_metadata(archive, object)
                       : file_fail(archive->files, archive->source->path,
                                   "its " METADATA_KEY " is not an object of strings");
}

static bool read_header(Archive *archive, json_t *root) {
    for (void *at = json_object_iter(root); at; at = json_object_iter_next(root, at)) {
        const char *name = json_object_iter_key(at);
        json_t *value = json_object_iter_value(at);
        Entry *entry;
        if (!strcmp(name, METADATA_KEY)
                ? !read_metadata(archive, value)
                : !(entry = archive_add(archive, name)) || !read_tensor(entry, value))
            return false;
    }
    return true;
}

static int compare_places(const void *a, const void *b) {
    const Entry *first = *(Entry *const *)a, *second = *(Entry *const *)b;
    int order = compare64(first->offset, second->offset);
    order = order ? order : compare64(first->bytes, second->bytes);
    return order ? order : compare64(first->index, second->index);
}

/* The format has each byte belong to one tensor. */
static bool check_places(Archive *archive, int64_t start) {
    const Source *source = archive->source;
    if (archive->count)
        qsort(archive->entries, (size_t)archive->count, sizeof(Entry *), compare_places);
    int64_t end = 0;
    for (int64_t i = 0; i < archive->count; i++) {
        Entry *entry = archive->entries[i];
        if (entry->offset + entry->bytes > source->size - start)
            return entry_fail(entry,
                              "is truncated: it ends at offset %" PRId64
                              ", but the file has %" PRId64 " bytes of data",
                              entry->offset + entry->bytes, source->size - start);
        if (entry->offset != end)
            return entry_fail(entry, "%s: it starts at offset %" PRId64 ", not %" PRId64,
                              entry->offset < end ? "overlaps another tensor" : "follows a gap",
                              entry->offset, end);
        end += entry->bytes;
        entry->offset += start;
    }
    return start + end == source->size ||
           file_fail(archive->files, source->path,
                     "ends with %" PRId64 " bytes that are no tensor's",
                     source->size - start - end);
}

bool safetensors_list(Archive *archive) {
    uint8_t prefix[PREFIX];
    if (!source_has(archive->source, PREFIX, "a header") ||
        !source_read(archive->source, 0, prefix, PREFIX))
        return false;
    uint64_t length = integer_at(prefix, PREFIX, false);
    return source_has(archive->source, length > INT64_MAX ? length : PREFIX + length,
                      "its header") &&
           json_read(archive, PREFIX, (int64_t)length, read_header) &&
           check_places(archive, PREFIX + (int64_t)length);
}

bool safetensors_admit(OutputTensor *item) {
    if (!is_utf8(item->name) || !strcmp(item->name, METADATA_KEY))
        return file_refuse(item->output_file->files, item_text(item),
                           "safetensors needs a name in UTF-8 that is not " METADATA_KEY);
    item->tensor.dtype = type_in_order(item->tensor.dtype, false);
    return type_of(NULL, item->tensor.dtype) ||
           item_refuse(item, rst_dtype_size(item->tensor.dtype) == 2
                                 ? "only numbers; x.view('bfloat16') makes one of two plain bytes"
                                 : "only numbers, up to complex64");
}

/* With the widest elements first, all are aligned. */
static int compare_items(const void *a, const void *b) {
    const OutputTensor *first = a, *second = b;
    int order =
        compare64(rst_dtype_size(second->tensor.dtype), rst_dtype_size(first->tensor.dtype));
    return order ? order : compare64(first->origin, second->origin);
}

typedef struct {
    const OutputFile *output_file;
    Metadata metadata;
} SafetensorsHeader;

static void write_header(Text *text, const void *subject) {
    const SafetensorsHeader *header = subject;
    text_add(text, "%*s{", PREFIX, "");
    for (int64_t i = 0; i < header->metadata.count; i++) {
        text_add(text, i ? "," : "\"" METADATA_KEY "\":{");
        text_add_json(text, header->metadata.items[i].key);
        text_add(text, ":%s%s", header->metadata.items[i].json,
                 i + 1 < header->metadata.count ? "" : "}");
    }
    for (int64_t i = 0, offset = 0; i < header->output_file->count; i++) {
        const OutputTensor *item = &header->output_file->items[i];
        text_add(text, "%s", i || header->metadata.count ? "," : "");
        text_add_json(text, item->name);
        text_add(text, ":{");
        if (item->from && item->from->foreign)
            text_add(text, "%s", item->from->spelling);
        else
            write_description(text, &(TensorDescription){type_of(NULL, item->tensor.dtype),
                                                         {item->tensor.shape, item->tensor.rank}});
        text_add(text, ",\"data_offsets\":[%" PRId64 ",%" PRId64 "]}", offset,
                 offset + item->bytes);
        offset += item->bytes;
    }
    text_add(text, "}%*s", (int)(-(text->length + 1) % ALIGNMENT), "");
}

bool safetensors_lay_out(OutputFile *output_file) {
    SafetensorsHeader header = {.output_file = output_file};
    if (!metadata_collect(&header.metadata, output_file))
        return false;
    if (output_file->count)
        qsort(output_file->items, (size_t)output_file->count, sizeof(OutputTensor), compare_items);
    char *text =
        (char *)files_compose(output_file->files, write_header, &header, &output_file->header_size);
    for (int i = 0; text && i < PREFIX; i++)
        text[i] = (char)((output_file->header_size - PREFIX) >> 8 * i);
    return (output_file->header = text) &&
           (output_file->header_size - PREFIX <= LONGEST_JSON ||
            file_refuse(output_file->files, output_file->output->path,
                        "its header would be above the limit of %d bytes", LONGEST_JSON));
}
