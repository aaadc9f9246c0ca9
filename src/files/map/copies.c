/* The files of a tensor-parallel model each have a copy of some tensors, such as the norms. To keep
 * just one without a look would hide a rule that the user forgot. So they are compared. */
#include <string.h>

#include "files/map/build.h"

#define COMPARISON "a[..., None].view('uint8') != b[..., None].view('uint8')"

static rst_status read_box(void *context, int64_t input, const int64_t *start,
                           const rst_tensor *box, rst_error *error) {
    Entry *entry = ((Entry **)context)[input];
    if (!entry_read(entry, start, box))
        *error = entry->archive->files->error;
    return error->status;
}

/* Runs a plan whose one result has the type bool. */
static bool gives_only_false(Files *files, const OutputPlan *output_plan) {
    rst_stream_options options = RST_STREAM_OPTIONS_INIT;
    options.memory = files->memory - stores_share(files);
    options.read = read_box;
    options.context = output_plan->inputs;
    rst_stream *stream = rst_stream_new(output_plan->plan, &options, &files->error);
    bool found = false;
    for (rst_piece piece; stream && !found && rst_stream_next(stream, &piece, &files->error);) {
        int64_t bytes = 1;
        measure((rst_dims){piece.tensor.shape, piece.tensor.rank}, &bytes);
        found = memchr(piece.tensor.data, 1, (size_t)bytes) != NULL;
    }
    rst_stream_free(stream);
    return !found && !files->error.status;
}

/* False on failure too. */
static bool are_equal(Mapping *mapping, const MappedTensor *a, const MappedTensor *b) {
    Files *files = mapping->files;
    if (a->tensor.dtype != b->tensor.dtype || a->tensor.rank != b->tensor.rank ||
        memcmp(a->tensor.shape, b->tensor.shape, (size_t)a->tensor.rank * sizeof(int64_t)) != 0)
        return false;
    MapGraph build = build_new(mapping, false);
    rst_named_value values[2];
    for (int i = 0; i < 2; i++)
        values[i] = (rst_named_value){i ? "b" : "a", build_tensor(&build, i ? b : a)};
    rst_results results = rst_parse_with(build.graph, COMPARISON, values, 2);
    OutputPlan output_plan = {0};
    bool equal = !files->error.status && !rst_graph_status(build.graph, &files->error) &&
                 output_plan_from_values(&output_plan, files, build.inputs, build.input_count,
                                         results.values, 1, mapping->options) &&
                 gives_only_false(files, &output_plan);
    output_plan_free(&output_plan);
    rst_graph_free(build.graph);
    return equal;
}

bool mapping_drop_copies(Mapping *mapping) {
    Catalog *catalog = &mapping->catalog;
    for (MappedTensor *kept = &catalog->head; (kept = catalog_next(kept)); kept->part = WHOLE) {
        for (MappedTensor *copy = catalog_namesakes(catalog, kept); copy; copy = copy->namesake) {
            if (copy == kept || copy->is_gone)
                continue;
            if (!are_equal(mapping, kept, copy))
                return file_refuse(
                    mapping->files, mapping->inputs[copy->part]->source->path,
                    "'%.120s' differs from that in %.120s, and no rule merges it; add "
                    "'merge NAME along AXIS', or 'merge NAME: x[0]' to keep the first",
                    kept->name, mapping->inputs[kept->part]->source->path);
            catalog_remove(catalog, copy);
        }
    }
    return true;
}
