/* restride's registry of named kernels, for runtimes that dispatch by name.
 *
 *     rst_registry *registry = rst_registry_new(NULL);
 *     rst_named_tensor x = {"x", tensor};
 *     rst_attribute perm = {.name = "perm", .kind = RST_INTEGERS, .integers = RST_DIMS(0, 2, 1)};
 *     rst_call call = {sizeof call, &x, 1, &perm, 1, allocate_output, &my_heap, NULL};
 *     rst_registry_run(registry, "Transpose", "cpu", &call, &error);
 *
 * The built-in kernels have the names and the meaning of TensorFlow.js's (docs/registry.md). */
#ifndef RESTRIDE_REGISTRY_H
#define RESTRIDE_REGISTRY_H

#include "restride.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A kernel that takes a list reads all its inputs in order, and ignores their names. */
typedef struct rst_named_tensor {
    const char *name;
    rst_tensor tensor;
} rst_named_tensor;

typedef enum rst_attribute_kind {
    RST_INTEGER = 1,
    RST_INTEGERS = 2, /* a list of pairs is given flat */
    RST_REAL = 3,
    RST_TEXT = 4,
} rst_attribute_kind;

/* Only the field that `kind` names is read. */
typedef struct rst_attribute {
    const char *name;
    rst_attribute_kind kind;
    int64_t integer;
    rst_dims integers;
    double real;
    const char *text;
} rst_attribute;

typedef struct rst_call {
    size_t size; /* of this struct, so that it can grow */
    const rst_named_tensor *inputs;
    int64_t input_count;
    const rst_attribute *attributes;
    int64_t attribute_count;

    /* Called for each output in turn, before any is written, with its type and shape. Returns
     * memory for it in C order; NULL fails the call, unless the output is empty. `tensor` lasts
     * only for this call, and the memory stays the caller's even if the kernel then fails. */
    void *(*output)(void *context, int64_t index, const rst_tensor *tensor);
    void *context;

    /* May be NULL. Its threads, pool and allocator apply. */
    const rst_options *options;
} rst_call;

typedef struct rst_kernel {
    const char *name, *backend;
    /* Never gets NULL. On failure it puts a message into `error`. */
    rst_status (*run)(const struct rst_kernel *kernel, const rst_call *call, rst_error *error);
    void *context;
} rst_kernel;

/* Any number of threads may use a registry at once, while none adds or removes. */
typedef struct rst_registry rst_registry;

/* With every built-in kernel on every back end. `allocator` may be NULL. NULL when out of memory.
 */
RST_API rst_registry *rst_registry_new(const rst_allocator *allocator);

/* NULL is ignored. */
RST_API void rst_registry_free(rst_registry *registry);

/* An entry by its names, or by its position from 0; NULL if there is none. The pointer lasts until
 * the next add or remove. A copy of the entry lasts as long as the registry, so it can be put back.
 */
RST_API const rst_kernel *rst_registry_find(const rst_registry *registry, const char *name,
                                            const char *backend);
RST_API const rst_kernel *rst_registry_get(const rst_registry *registry, int64_t index);

/* Copies the entry and its names. It replaces any with the same two names. */
RST_API rst_status rst_registry_add(rst_registry *registry, const rst_kernel *kernel,
                                    rst_error *error);

/* These two fail with RST_ERROR_UNSUPPORTED if there is no such entry. No other back end is tried.
 */
RST_API rst_status rst_registry_remove(rst_registry *registry, const char *name,
                                       const char *backend, rst_error *error);
RST_API rst_status rst_registry_run(const rst_registry *registry, const char *name,
                                    const char *backend, const rst_call *call, rst_error *error);

#ifdef __cplusplus
}
#endif

#endif
