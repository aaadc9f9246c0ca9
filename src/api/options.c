#include "api/options.h"

#include "api/backends.h"

enum { LARGEST_OPTIONS = 4096 };

/* A program built against a later header works, as long as it sets nothing that we do not know. */
static bool check_size(const rst_options *options, rst_error *error) {
    if (options->size < sizeof *options || options->size > LARGEST_OPTIONS)
        return fail(error, RST_ERROR_VALUE,
                    "options: size is %zu, not %zu; start from RST_OPTIONS_INIT", options->size,
                    sizeof *options);
    for (size_t at = sizeof *options; at < options->size; at++)
        if (((const uint8_t *)options)[at])
            return fail(
                error, RST_ERROR_UNSUPPORTED,
                "options: the field at byte %zu is newer than this library (" RST_VERSION ")", at);
    return true;
}

bool settings_init(Settings *settings, const rst_options *options, const rst_allocator *allocator,
                   rst_error *error) {
    static const rst_options defaults = RST_OPTIONS_INIT;
    options = options ? options : &defaults;
    if (!check_size(options, error) || !allocator_check(options->allocator, error))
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
                                             options->allocator ? options->allocator : allocator)},
                           .inputs = options->inputs,
                           .outputs = options->outputs};
    return settings->backend != NULL;
}
