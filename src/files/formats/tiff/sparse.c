/* A strip or a tile with no bytes is left out, as GDAL does where there is no data. */
#include <stdlib.h>
#include <string.h>

#include "files/formats/tiff/page.h"
#include "files/names.h"

enum { LARGEST_LEFT_OUT = 64 << 20, LONGEST_NUMBER = 400 };

bool sparse_check(Tiff *file, const Page *page, uint32_t blocks, uint64_t block_bytes) {
    RawTags tags;
    if (!page_raw_tags(file, page, &tags))
        return false;
    if (tags.listed_blocks < blocks) /* libtiff fills up a short list with zeros */
        return tiff_fail(file,
                         "is damaged: a page has %" PRIu32 " strips or tiles, but lists %" PRIu64,
                         blocks, tags.listed_blocks);
    return block_bytes <= LARGEST_LEFT_OUT ||
           tiff_fail(file,
                     "leaves out a strip or a tile of %" PRIu64 " bytes, above the limit of %d",
                     block_bytes, LARGEST_LEFT_OUT);
}

static bool cast(Files *files, double number, rst_dtype dtype, void *sample) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_value value = rst_astype(rst_input(graph, NULL, RST_FLOAT64, RST_NO_DIMS), dtype);
    rst_plan *plan = rst_plan_new(&value, 1, NULL, &files->error);
    bool done = plan && !rst_plan_run(plan, &(rst_tensor){&number, .dtype = RST_FLOAT64},
                                      &(rst_tensor){sample, .dtype = dtype}, &files->error);
    rst_plan_free(plan);
    rst_graph_free(graph);
    return done;
}

/* libtiff knows the tag only from version 4.5.1 on, and gives it in another way before. */
bool sparse_read_sample(Tiff *file, rst_dtype dtype, uint8_t sample[LARGEST_SAMPLE]) {
    RawTags tags;
    char text[LONGEST_NUMBER + 1] = "", *end;
    if (!page_raw_tags(file, &(Page){.directory = (int64_t)TIFFCurrentDirOffset(file->tiff)},
                       &tags) ||
        !source_read(file->source, tags.no_data_at, text, min64(tags.no_data_size, LONGEST_NUMBER)))
        return false;
    double number = strtod(text, &end);
    if (end[strspn(end, BLANKS)] || tags.no_data_size > LONGEST_NUMBER)
        return tiff_fail(
            file, "leaves out strips or tiles, but its no-data value '%.40s' is no number", text);
    uint64_t integer = *text == '-' ? (uint64_t)strtoll(text, &end, 10) : strtoull(text, &end, 10);
    if (*end || (dtype != RST_INT64 && (dtype != RST_UINT64 || number < 0)))
        return cast(file->files, number, dtype, sample);
    memcpy(sample, &integer, sizeof integer); /* which a double would round */
    return true;
}
