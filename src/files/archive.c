#include "files/archive.h"

#include <stdlib.h>
#include <string.h>

#include "files/formats/format.h"

enum { MAX_LISTED = 6 };

bool measure(rst_dims shape, int64_t *bytes) {
    bool is_empty = false;
    for (int i = 0; i < shape.count; i++) {
        is_empty |= !shape.values[i];
        if (shape.values[i] && !checked_mul(*bytes, shape.values[i], bytes))
            return false;
    }
    *bytes = is_empty ? 0 : *bytes;
    return true;
}

bool archive_include(Archive *archive, Entry *entry) {
    Entry **entries =
        arena_grow(&archive->files->arena, archive->entries, archive->count, sizeof(Entry *));
    if (entries)
        (archive->entries = entries)[archive->count++] = entry;
    return entries != NULL;
}

Entry *archive_add(Archive *archive, const char *name) {
    Entry *entry = ARENA_NEW(&archive->files->arena, Entry, 1);
    if (!entry || (name && !(entry->name = files_print(archive->files, "%s", name))))
        return NULL;
    entry->archive = archive;
    return archive_include(archive, entry) ? entry : NULL;
}

const char *entry_text(const Entry *entry) {
    const char *path = entry->archive->source->path;
    const char *text =
        entry->name ? files_print(entry->archive->files, "%s:%.120s", path, entry->name) : NULL;
    return text ? text : path;
}

/* Whether the axes that have more than one element come by rising numbers, or by falling ones. */
static bool is_sorted(const uint8_t *order, rst_dims shape, int direction) {
    const uint8_t *last = NULL;
    for (const uint8_t *axis = order; axis < order + shape.count; axis++) {
        if (shape.values[*axis] < 2)
            continue;
        if (last && compare64(*axis, *last) != direction)
            return false;
        last = axis;
    }
    return true;
}

bool entry_describe(Entry *entry, rst_dtype dtype, rst_dims shape, const uint8_t *order) {
    Files *files = entry->archive->files;
    entry->bytes = rst_dtype_size(dtype);
    if (!measure(shape, &entry->bytes))
        return file_fail(files, entry_text(entry),
                         "the shape in its header overflows the limit of 2^63 - 1 bytes");
    order = order && !is_sorted(order, shape, 1) ? order : NULL;
    entry->is_fortran = order && is_sorted(order, shape, -1);
    const int64_t *kept = arena_copy(&files->arena, shape.values, shape.count, sizeof *kept);
    int64_t *strides = order ? ARENA_NEW(&files->arena, int64_t, shape.count) : NULL;
    for (int64_t i = shape.count, stride = rst_dtype_size(dtype); strides && i--;
         stride *= shape.values[order[i]])
        strides[order[i]] = stride;
    entry->tensor = (rst_tensor){NULL, dtype, (int)shape.count, 0, kept, strides, 0};
    return kept && (strides || !order);
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(Entry *const *)a)->name, (*(Entry *const *)b)->name);
}

static bool sort_names(Archive *archive) {
    if (!archive->count || !archive->entries[0]->name)
        return true;
    Entry **sorted =
        arena_copy(&archive->files->arena, archive->entries, archive->count, sizeof(Entry *));
    if (!(archive->by_name = sorted))
        return false;
    qsort(sorted, (size_t)archive->count, sizeof(Entry *), compare_names);
    for (int64_t i = 1; i < archive->count; i++)
        if (compare_names(&sorted[i - 1], &sorted[i]) == 0)
            return file_fail(archive->files, archive->source->path,
                             "has two tensors named '%.120s'", sorted[i]->name);
    return true;
}

static Archive *archive_new(Source *source, const Format *format) {
    Files *files = source->files;
    Archive *archive = ARENA_NEW(&files->arena, Archive, 1);
    if (archive) {
        *archive = (Archive){.next = files->archives,
                             .files = files,
                             .source = source,
                             .format = format,
                             .variant = format->title};
        files->archives = archive;
    }
    return archive;
}

Archive *archive_read(Source *source, const Format *format) {
    format = format ? format : format_recognize(source);
    Archive *archive = format && format_is_built(format, source->files, source->path)
                           ? archive_new(source, format)
                           : NULL;
    return archive && format->list(archive) && sort_names(archive) ? archive : NULL;
}

static bool may_be_archive(const uint8_t *head, int64_t size) {
    return format_of_head(head, size) != NULL;
}

Archive *archive_open(Files *files, const char *path) {
    Source *source = source_open(files, path, may_be_archive);
    return source ? archive_read(source, NULL) : NULL;
}

static bool list_raw(Archive *archive, rst_tensor tensor, int64_t offset) {
    const Source *source = archive->source;
    int64_t shape[RST_MAX_RANK], slab = rst_dtype_size(tensor.dtype);
    int64_t available = max64(source->size - max64(offset, 0), 0);
    int open_axis = -1;
    for (int i = 0; i < tensor.rank; i++) {
        shape[i] = tensor.shape[i] < 0 ? 1 : tensor.shape[i];
        open_axis = tensor.shape[i] < 0 ? i : open_axis;
    }
    rst_dims dims = {shape, tensor.rank};
    if (open_axis >= 0 && measure(dims, &slab))
        shape[open_axis] = slab ? available / slab : 0;
    Entry *entry = archive_add(archive, NULL);
    if (!entry || !entry_describe(entry, tensor.dtype, dims, NULL))
        return false;
    entry->offset = max64(offset, 0);
    if (!source_has(source, (uint64_t)entry->offset + (uint64_t)entry->bytes, "its shape"))
        return false;
    return entry->bytes == available || (offset >= 0 && open_axis < 0) ||
           file_fail(archive->files, source->path,
                     "has %" PRId64
                     " bytes more than the shape %s needs; to read only a part, give "
                     "every extent and an offset",
                     available - entry->bytes, tuple_text(shape, tensor.rank).text);
}

Archive *archive_open_raw(Files *files, const char *path, rst_tensor tensor, int64_t offset) {
    Source *source = source_open(files, path, NULL);
    Archive *archive = source ? archive_new(source, &formats[RAW]) : NULL;
    return archive && list_raw(archive, tensor, offset) ? archive : NULL;
}

Entry *archive_find(const Archive *archive, const char *name) {
    const Entry *key = &(Entry){.name = name};
    Entry **found = archive->by_name ? bsearch(&key, archive->by_name, (size_t)archive->count,
                                               sizeof(Entry *), compare_names)
                                     : NULL;
    return found ? *found : NULL;
}

Entry *archive_pick(const Archive *archive, const char *name) {
    Entry *entry = name                  ? archive_find(archive, name)
                   : archive->count == 1 ? *archive->entries
                                         : NULL;
    if (entry)
        return entry_is_tensor(entry) ? entry : NULL;
    char list[300];
    Text text = text_over(list, sizeof list);
    for (int i = 0; archive->by_name && i < archive->count && i < MAX_LISTED; i++)
        text_add(&text, "%s%.40s", i ? ", " : "", archive->by_name[i]->name);
    text_add(&text, "%s",
             !archive->by_name             ? "none with a name"
             : archive->count > MAX_LISTED ? ", ..."
                                           : "");
    if (name)
        file_refuse(archive->files, archive->source->path, "has no tensor '%.80s'; it has %s", name,
                    list);
    else if (archive->count)
        file_refuse(archive->files, archive->source->path,
                    "has %" PRId64 " tensors, so pick one as FILE:NAME; it has %s", archive->count,
                    list);
    else
        file_fail(archive->files, archive->source->path, "has no tensors");
    return NULL;
}

/* The list starts with the last that was opened. */
void archives_check_sets(Files *files) {
    const Archive *later = NULL; /* in the set that is being counted */
    int64_t found = 0;
    for (const Archive *archive = files->archives; archive; archive = archive->next) {
        if (!archive->part.total)
            continue;
        if (later && archive->part.first >= later->part.first) {
            file_warn(files, archive->source->path,
                      "comes before %.200s, but their OME-XML has another order, or more files",
                      later->source->path);
            return;
        }
        found += archive->part.count;
        later = found < archive->part.total ? archive : NULL;
        found = later ? found : 0;
    }
    if (later)
        file_warn(files, later->source->path,
                  "is part of an OME image of %" PRId64
                  " planes, but the files given have %" PRId64,
                  later->part.total, found);
}

void archives_close(Files *files) {
    for (Archive *archive = files->archives; archive; archive = archive->next) {
        for (int64_t i = 0; i < archive->count; i++)
            entry_release(archive->entries[i]);
        if (archive->state && archive->format->close)
            archive->format->close(archive);
    }
}
