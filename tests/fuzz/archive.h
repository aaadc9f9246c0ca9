/* Any bytes are refused with a message, or list tensors that can be read. */
#pragma once

#include "files/formats/format.h"
#include "fuzz.h"

static void try_archive(const uint8_t *data, size_t size, const Format *format) {
    static const int64_t origin[RST_MAX_RANK];
    Files files;
    files_open(&files, 1 << 20, NULL);
    const Archive *archive = archive_read(source_over(&files, "fuzz", data, (int64_t)size), format);
    REQUIRE(!archive == (files.error.status && files.error.message[0]));
    for (int64_t i = 0; archive && i < archive->count; i++) {
        Entry *entry = archive->entries[i];
        REQUIRE(entry->bytes <= (int64_t)size || entry->packing == ENTRY_PACKED);
        REQUIRE(type_name(&files, entry->tensor.dtype));
        if (entry->bytes > 1 << 20)
            continue;
        rst_tensor box = entry->tensor;
        box.data = malloc((size_t)entry->bytes + 1);
        bool may_fail =
            entry->packing != ENTRY_PLAIN && format == &formats[NPZ]; /* by a checksum */
        REQUIRE(!entry->bytes || entry_read(entry, origin, &box) ||
                (may_fail && files.error.message[0]));
        files.error.status = RST_OK;
        free(box.data);

        rst_graph *graph = rst_graph_new(NULL);
        entry_input(entry, graph, "x");
        REQUIRE(rst_graph_status(graph, NULL) == RST_OK);
        rst_graph_free(graph);
    }

    /* What was read can be written again. */
    bool has_writer = archive && archive->format != &formats[PYTORCH] &&
                      (format->has_names || archive->count == 1);
    OutputTensor *items = has_writer ? ARENA_NEW(&files.arena, OutputTensor, archive->count) : NULL;
    for (int64_t i = 0; items && i < archive->count; i++)
        items[i] = (OutputTensor){archive->entries[i]->name, archive->entries[i]->tensor, i,
                                  .from = archive->entries[i]};
    REQUIRE(!items ||
            output_files_add(&(OutputFiles){.files = &files}, atomic_file_find(&files, "-"), format,
                             items, archive->count));
    files_close(&files);
}
