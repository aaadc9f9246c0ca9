/* Wraps a built-in kernel in one that counts its calls, and runs it by name. */
#include <restride_registry.h>
#include <stdio.h>

typedef struct {
    rst_kernel inner;
    int calls;
} Counter;

static rst_status run_counted(const rst_kernel *kernel, const rst_call *call, rst_error *error) {
    Counter *counter = kernel->context;
    counter->calls++;
    return counter->inner.run(&counter->inner, call, error);
}

static void *give_output(void *memory, int64_t index, const rst_tensor *tensor) {
    return index == 0 && tensor->shape[0] == 6 ? memory : NULL;
}

int main(void) {
    rst_registry *registry = rst_registry_new(NULL);
    if (!registry)
        return 1;
    Counter counter = {*rst_registry_find(registry, "Tile", "cpu"), 0};
    rst_registry_add(registry, &(rst_kernel){"Tile", "cpu", run_counted, &counter}, NULL);

    int32_t pair[] = {1, 2}, tiled[6] = {0};
    rst_named_tensor x = {"x",
                          {.data = pair, .dtype = RST_INT32, .rank = 1, .shape = (int64_t[]){2}}};
    rst_attribute reps = {.name = "reps", .kind = RST_INTEGERS, .integers = RST_DIMS(3)};
    rst_call call = {sizeof call, &x, 1, &reps, 1, give_output, tiled, NULL};
    rst_error error;
    if (rst_registry_run(registry, "Tile", "cpu", &call, &error) != RST_OK)
        fprintf(stderr, "%s\n", error.message);
    rst_registry_free(registry);
    printf("after %d call, the tiles end with %d\n", counter.calls, (int)tiled[5]);
    return counter.calls != 1 || tiled[5] != 2;
}
