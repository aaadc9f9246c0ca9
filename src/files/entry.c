/* Reading boxes of a tensor in a file. */
#include "files/formats/format.h"
#include "files/io/direct.h"

/* The kernel reads ahead by itself in runs that are longer. */
enum { LONGEST_EXPECTED = 1 << 20 };

bool entry_is_tensor(const Entry *entry) {
    return !entry->foreign ||
           file_fail(entry->archive->files, entry_text(entry), "%s", entry->foreign);
}

rst_tensor entry_seen(const Entry *entry) {
    rst_tensor tensor = entry->tensor;
    tensor.dtype = entry->turns_native ? type_native(tensor.dtype) : tensor.dtype;
    return tensor;
}

rst_value entry_input(const Entry *entry, rst_graph *graph, const char *name) {
    const rst_tensor *tensor = &entry->tensor;
    rst_value input =
        rst_input(graph, name, tensor->dtype, (rst_dims){tensor->shape, tensor->rank});
    return entry->turns_native ? rst_astype(input, type_native(tensor->dtype)) : input;
}

/* Where a byte of the tensor lies in the file. Shortens `*size` to what follows it there. */
static int64_t locate(const Entry *entry, int64_t offset, int64_t *size) {
    if (!entry->page_offsets)
        return entry->offset + offset;
    *size = min64(*size, entry->page_bytes - offset % entry->page_bytes);
    return entry->page_offsets[offset / entry->page_bytes] + offset % entry->page_bytes;
}

static bool read_run(Entry *entry, int64_t offset, uint8_t *bytes, int64_t size) {
    if (entry->packing == ENTRY_PACKED)
        return store_read(entry->archive->files, &entry->unpacked, offset, bytes, size);
    for (int64_t done = 0, part; done < size; done += part) {
        part = size - done;
        int64_t place = locate(entry, offset + done, &part);
        if (!source_read(entry->archive->source, place, bytes + done, part))
            return false;
    }
    return true;
}

static PageCacheState cache_state_at(const Entry *entry, int64_t offset) {
    return source_cache_state(entry->archive->source, locate(entry, offset, &(int64_t){1}));
}

/* Judged by the ends of the first and last run. */
static PageCacheState cache_state_of(const Entry *entry, const Runs *runs) {
    int64_t end = runs->offset + runs->bytes - 1;
    PageCacheState first = cache_state_at(entry, end);
    for (int i = 0; i < runs->rank; i++)
        end += (runs->count[i] - 1) * runs->stride[i];
    return first == WARM ? cache_state_at(entry, end) : first;
}

static bool read_past_cache(const Entry *entry, Runs runs, uint8_t *bytes) {
    const Source *source = entry->archive->source;
    runs.offset += source->start + entry->offset;
    return entry->bytes > source->files->memory && runs.bytes >= SHORTEST_DIRECT &&
           !entry->page_offsets && direct_read(source->files, source->file, runs, bytes);
}

static void expect_runs(const Entry *entry, Runs runs) {
    for (; runs.left; runs_next(&runs)) {
        int64_t size = runs.bytes, place = locate(entry, runs.offset, &size);
        source_expect(entry->archive->source, place, size);
    }
}

static bool prepare(Entry *entry) {
    const Format *format = entry->archive->format;
    if (entry->packing == ENTRY_UNCHECKED) {
        entry->packing = ENTRY_PLAIN;
        return format->unpack(entry, NULL);
    }
    return entry->packing == ENTRY_PLAIN || entry->unpacked.kind ||
           (store_new(entry->archive->files, &entry->unpacked, entry->bytes, "an unpacked input") &&
            format->unpack(entry, &entry->unpacked));
}

bool entry_read(Entry *entry, const int64_t *start, const rst_tensor *box) {
    Runs runs = runs_of(&entry->tensor, start, box->shape);
    /* What is wanted whole is most likely wanted once. If not, it is kept the second time. */
    if (runs.bytes == entry->bytes && entry->packing != ENTRY_PLAIN && !entry->was_read) {
        TemporaryStore store = store_over(box->data, entry->bytes);
        entry->was_read = true;
        return entry->archive->format->unpack(entry, &store);
    }
    entry->was_read = true;
    if (!prepare(entry))
        return false;
    /* A disk that is asked for all the runs at once is many times faster. */
    if (entry->packing != ENTRY_PACKED && runs.left > 1 && runs.bytes <= LONGEST_EXPECTED) {
        PageCacheState cache_state = cache_state_of(entry, &runs);
        if (cache_state == COLD && read_past_cache(entry, runs, box->data))
            return true;
        if (cache_state != WARM)
            expect_runs(entry, runs);
    }
    for (uint8_t *at = box->data; runs.left; at += runs.bytes, runs_next(&runs))
        if (!read_run(entry, runs.offset, at, runs.bytes))
            return false;
    return true;
}

void entry_release(Entry *entry) {
    store_free(entry->archive->files, &entry->unpacked);
    entry->was_read = false;
}
