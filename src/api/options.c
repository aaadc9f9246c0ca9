#include "api/options.h"

#include "api/backends.h"
#include "base/sized.h"

bool options_read(rst_options *copy, const rst_options *options, rst_error *error) {
    *copy = (rst_options)RST_OPTIONS_INIT;
    return sized_read(copy, options, offsetof(rst_options, gles), "RST_OPTIONS_INIT", error);
}

bool settings_init(Settings *settings, const rst_options *given, const rst_allocator *allocator,
                   rst_error *error) {
    rst_options copy, *options = &copy;
    if (!options_read(options, given, error) || !allocator_check(options->allocator, error))
        return false;
    if (options->threads < 0 || options->threads > RST_MAX_THREADS)
        return fail(error, options->threads < 0 ? RST_ERROR_VALUE : RST_ERROR_LIMIT,
                    "options: threads is %" PRId64 " but must be from 0 to %d", options->threads,
                    RST_MAX_THREADS);
    if (options->pool && !options->pool->run)
        return fail(error, RST_ERROR_VALUE, "options: the pool has no `run`");

    *settings = (Settings){.backend = backend_find(options->backend, error),
                           .resources = {.threads = (int)options->threads,
                                         .pool = options->pool ? *options->pool : (rst_pool){0},
                                         .allocator = allocator_or_system(
                                             options->allocator ? options->allocator : allocator),
                                         .gles = options->gles},
                           .inputs = options->inputs,
                           .outputs = options->outputs};
    return settings->backend != NULL;
}
