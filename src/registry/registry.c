/* The table of kernels. It is short, so it is searched in order. */
#include <string.h>

#include "api/backends.h"
#include "registry/builtin.h"

struct rst_registry {
    Arena arena; /* holds the registry itself */
    rst_kernel *kernels;
    int64_t count;
};

static bool append(rst_registry *registry, rst_kernel kernel) {
    rst_kernel *kernels =
        arena_grow(&registry->arena, registry->kernels, registry->count, sizeof kernel);
    if (kernels) {
        registry->kernels = kernels;
        kernels[registry->count++] = kernel;
    }
    return kernels != NULL;
}

rst_registry *rst_registry_new(const rst_allocator *allocator) {
    rst_error error;
    if (!allocator_check(allocator, &error))
        return NULL;
    Arena arena = arena_new(allocator, &error);
    rst_registry *registry = ARENA_NEW(&arena, rst_registry, 1);
    if (!registry)
        return NULL;
    registry->arena = arena;
    for (int i = 0; backend_at(i); i++) {
        for (const Builtin *builtin = builtins; builtin->name; builtin++) {
            if (!append(registry, (rst_kernel){builtin->name, backend_at(i)->name, builtin_run,
                                               (void *)builtin})) {
                rst_registry_free(registry);
                return NULL;
            }
        }
    }
    registry->arena.error = NULL;
    return registry;
}

void rst_registry_free(rst_registry *registry) {
    if (registry)
        arena_free(&registry->arena);
}

const rst_kernel *rst_registry_get(const rst_registry *registry, int64_t index) {
    return registry && index >= 0 && index < registry->count ? &registry->kernels[index] : NULL;
}

const rst_kernel *rst_registry_find(const rst_registry *registry, const char *name,
                                    const char *backend) {
    const rst_kernel *kernel = NULL;
    for (int64_t i = 0; name && backend && (kernel = rst_registry_get(registry, i)); i++)
        if (strcmp(kernel->name, name) == 0 && strcmp(kernel->backend, backend) == 0)
            break;
    return kernel;
}

rst_status rst_registry_add(rst_registry *registry, const rst_kernel *kernel, rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    if (!registry || !kernel || !kernel->name || !kernel->backend || !kernel->run) {
        error_set(error, RST_ERROR_VALUE,
                  "registry: needs a registry, and a kernel with a name, a backend and `run`");
        return error->status;
    }
    rst_kernel *old = (rst_kernel *)rst_registry_find(registry, kernel->name, kernel->backend),
               entry = *kernel;
    if (old) {
        *old = (rst_kernel){old->name, old->backend, entry.run, entry.context};
        return RST_OK;
    }
    registry->arena.error = error;
    if ((entry.name = arena_copy(&registry->arena, entry.name, 1, strlen(entry.name) + 1)) &&
        (entry.backend = arena_copy(&registry->arena, entry.backend, 1, strlen(entry.backend) + 1)))
        append(registry, entry);
    registry->arena.error = NULL;
    return error->status;
}

static const rst_kernel *require(const rst_registry *registry, const char *name,
                                 const char *backend, rst_error *error) {
    const rst_kernel *kernel = rst_registry_find(registry, name, backend);
    if (!kernel)
        error_set(error, RST_ERROR_UNSUPPORTED,
                  "registry: there is no kernel '%.100s' for the back end '%.100s'",
                  name ? name : "", backend ? backend : "");
    return kernel;
}

rst_status rst_registry_remove(rst_registry *registry, const char *name, const char *backend,
                               rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    rst_kernel *kernel = (rst_kernel *)require(registry, name, backend, error);
    if (kernel && registry)
        memmove(kernel, kernel + 1,
                (size_t)(registry->kernels + --registry->count - kernel) * sizeof *kernel);
    return error->status;
}

static bool call_check(const rst_call *call, rst_error *error) {
    if (!call || call->size < sizeof *call || !call->output)
        return fail(error, RST_ERROR_VALUE,
                    "registry: the call needs its `size` and an `output` function");
    if (call->input_count < 0 || call->attribute_count < 0 ||
        (call->input_count && !call->inputs) || (call->attribute_count && !call->attributes))
        return fail(error, RST_ERROR_VALUE,
                    "registry: the call's lists of %" PRId64 " inputs and %" PRId64
                    " attributes are not there",
                    call->input_count, call->attribute_count);
    return true;
}

rst_status rst_registry_run(const rst_registry *registry, const char *name, const char *backend,
                            const rst_call *call, rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    const rst_kernel *kernel = require(registry, name, backend, error);
    if (kernel && call_check(call, error))
        error->status = kernel->run(kernel, call, error);
    return error->status;
}
