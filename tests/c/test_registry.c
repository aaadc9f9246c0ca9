/* Each built-in kernel against the NumPy expression that means the same, and the table itself. */
#include <stdio.h>
#include <stdlib.h>

#include "restride_registry.h"
#include "support/resident.h"

enum { MOST = 6, BYTES = 8192 };

#define INT(key, value)                                                                            \
    { .name = (key), .kind = RST_INTEGER, .integer = (value) }
#define INTS(key, ...)                                                                             \
    { .name = (key), .kind = RST_INTEGERS, .integers = RST_DIMS(__VA_ARGS__) }
#define REAL(key, value)                                                                           \
    { .name = (key), .kind = RST_REAL, .real = (value) }
#define TEXT(key, value)                                                                           \
    { .name = (key), .kind = RST_TEXT, .text = (value) }

typedef struct {
    const char *kernel;
    const char *inputs[3]; /* "name=expression", over the x below */
    rst_attribute attributes[8];
    const char *meaning; /* an expression; or "!" and part of the error's message */
} RegistryCase;

/* Tensors with their own memory. */
typedef struct {
    rst_tensor tensors[MOST];
    int64_t shapes[MOST][8];
    uint8_t bytes[MOST][BYTES];
    int count;
} RegistryTensors;

static void *give_output(void *context, int64_t index, const rst_tensor *tensor) {
    RegistryTensors *outputs = context;
    assert_int_equal(index, outputs->count++);
    outputs->tensors[index] = *tensor;
    outputs->tensors[index].shape = outputs->shapes[index];
    for (int i = 0; i < tensor->rank; i++)
        outputs->shapes[index][i] = tensor->shape[i];
    return outputs->tensors[index].data = outputs->bytes[index];
}

/* x is int32, of shape (2, 4, 6, 8), and counts up. */
static void compute(const char *text, RegistryTensors *outputs) {
    static int32_t counting[2 * 4 * 6 * 8];
    for (int i = 0; i < COUNT_OF(counting); i++)
        counting[i] = i;
    rst_graph *graph = rst_graph_new(NULL);
    rst_tensor x = rst_value_tensor(rst_input(graph, "x", RST_INT32, RST_DIMS(2, 4, 6, 8)));
    x.data = counting;
    rst_results results = rst_parse(graph, text);
    rst_error error;
    rst_plan *plan = rst_plan_new(results.values, results.count, NULL, &error);
    assert_error(error, RST_OK, "");
    const rst_tensor *first = &outputs->tensors[outputs->count];
    for (int i = 0; i < results.count; i++) {
        rst_tensor tensor = rst_value_tensor(results.values[i]);
        give_output(outputs, outputs->count, &tensor);
    }
    assert_int_equal(rst_plan_run(plan, &x, first, NULL), RST_OK);
    rst_plan_free(plan);
    rst_graph_free(graph);
}

static void check_case(const rst_registry *registry, const RegistryCase *test, const char *backend,
                       rst_gles *gles) {
    rst_options options = RST_OPTIONS_INIT;
    options.gles = gles;
    int64_t launched = rst_gles_get(gles, RST_GLES_LAUNCHED);
    static RegistryTensors inputs, expected, actual;
    inputs = expected = actual = (RegistryTensors){0};
    char names[3][16];
    rst_named_tensor named[3];
    rst_call call = {sizeof call, named, 0, test->attributes, 0, give_output, &actual, &options};
    for (int i = 0; i < 3 && test->inputs[i]; i++, call.input_count++) {
        int length = (int)strcspn(test->inputs[i], "=");
        snprintf(names[i], sizeof names[i], "%.*s", length, test->inputs[i]);
        compute(test->inputs[i] + length + 1, &inputs);
        named[i] = (rst_named_tensor){names[i], inputs.tensors[i]};
    }
    while (call.attribute_count < 8 && test->attributes[call.attribute_count].name)
        call.attribute_count++;

    rst_error error;
    rst_status status = rst_registry_run(registry, test->kernel, backend, &call, &error);
    if (*test->meaning == '!') {
        if (!status || !strstr(error.message, test->meaning + 1) ||
            !strstr(error.message, test->kernel))
            fail_msg("%s: wanted %s, got '%s'", test->kernel, test->meaning, error.message);
        return;
    }
    assert_error(error, RST_OK, "");
    if (*test->meaning)
        compute(test->meaning, &expected);
    bool same = actual.count == expected.count &&
                !memcmp(actual.shapes, expected.shapes, sizeof actual.shapes) &&
                !memcmp(actual.bytes, expected.bytes, sizeof actual.bytes) &&
                actual.tensors->dtype == expected.tensors->dtype;
    if (!same)
        fail_msg("%s on %s is not %s", test->kernel, backend, test->meaning);
    int64_t elements = actual.count;
    for (int i = 0; i < actual.tensors->rank; i++)
        elements *= actual.shapes[0][i];
    assert_true(!gles || !elements || rst_gles_get(gles, RST_GLES_LAUNCHED) > launched);
}

TEST(kernels_have_tensorflows_meaning) {
    const RegistryCase cases[] = {
        {"Transpose", {"x=x"}, {INTS("perm", 2, 0, 3, 1)}, "x.transpose(2, 0, 3, 1)"},
        {"Transpose", {"x=x"}, {INTS("perm", 0, 1, 2, -1)}, "!has an entry below 0"},
        {"Transpose", {"x=x"}, {INTS("perm", 0, 1, 2, 2)}, "!repeated"},
        {"Transpose", {"y=x"}, {INTS("perm", 0)}, "!the input 'x' is missing"},
        {"Transpose", {"x=x"}, {TEXT("perm", "0")}, "!must be a list of integers"},
        {"FlipLeftRight", {"image=x"}, {{0}}, "x[:, :, ::-1]"},
        {"FlipLeftRight", {"image=x[0]"}, {{0}}, "!needs rank 4"},
        {"Concat", {"=x[0]", "=x[1] + 0.5", "=x[0, :0]"}, {INT("axis", -3)}, "x.reshape(8, 6, 8)"},
        {"Concat", {"=x", "=x[:0, 1:]"}, {INT("axis", 0)}, "!only axis 0 may differ"},
        {"Concat", {"=x"}, {INT("axis", 4)}, "!out of range"},
        {"Concat", {"=x.astype('c8')", "=x"}, {{0}}, "!has type int32"},
        {"SplitV", {"x=x"}, {INT("numOrSizeSplits", 3), INT("axis", 2)}, "split(x, 3, 2)"},
        {"SplitV",
         {"x=x"},
         {INTS("numOrSizeSplits", -1, 0, 3), INT("axis", -1)},
         "split(x, [5, 5], 3)"},
        {"SplitV", {"x=x"}, {INTS("numOrSizeSplits", 2)}, "[x]"},
        {"SplitV", {"x=x"}, {INT("numOrSizeSplits", 3)}, "!does not divide"},
        {"Reverse", {"x=x"}, {{0}}, "flip(x)"},
        {"Reverse", {"x=x"}, {INTS("dims", 1, -1, 1)}, "flip(x, 3)"},
        {"Reverse", {"x=x"}, {{.name = "dims", .kind = RST_INTEGERS}}, "x"},
        {"Slice", {"x=x"}, {INTS("begin", 1, 1), INTS("size", -1, 2, 3)}, "x[1:, 1:3, :3]"},
        {"Slice", {"x=x"}, {INT("begin", 1), INT("size", 2)}, "!are no box"},
        {"Slice", {"x=x"}, {INT("begin", -2)}, "!are no box"},
        {"StridedSlice",
         {"x=x"},
         {INTS("begin", -1, 9, 9, 5, 1), INTS("end", 0, 0, 0, 9, -1), INTS("strides", 1, 1, 1, -2),
          INT("shrinkAxisMask", 1), INT("newAxisMask", 6), INT("ellipsisMask", 2),
          INT("endMask", 8), INT("beginMask", 16)},
         "x[-1, ..., None, 5::-2, :-1]"},
        {"StridedSlice", {"x=x"}, {INTS("begin", 2), INTS("end", 1)}, "x[:0]"},
        {"StridedSlice",
         {"x=x"},
         {INTS("begin", 0), INTS("end", 1), INTS("strides", 0)},
         "!stride 0"},
        {"StridedSlice",
         {"x=x"},
         {INTS("begin", 2), INTS("end", 3), INT("shrinkAxisMask", 1)},
         "!out of range"},
        {"Pack", {"=x[0]", "=x[1]"}, {INT("axis", -1)}, "moveaxis(x, 0, 3)"},
        {"Pack", {"=x", "=x / 2"}, {{0}}, "!has type float64"},
        {"Unpack", {"value=x"}, {INT("axis", 1)}, "unstack(x, axis=1)"},
        {"Unpack", {"value=x[:0]"}, {{0}}, ""},
        {"Tile", {"x=x[0]"}, {INTS("reps", 2, 1, 3)}, "tile(x[0], (2, 1, 3))"},
        {"Tile", {"x=x"}, {INTS("reps", 2)}, "!must have 4 entries"},
        {"PadV2",
         {"x=x[0, 0]"},
         {INTS("paddings", 1, 2, 0, 3), REAL("constantValue", -7.5)},
         "pad(x[0, 0], ((1, 2), (0, 3)), constant_values=-7)"},
        {"PadV2", {"x=x[0, 0, 0]"}, {INTS("paddings", 1, 2)}, "pad(x[0, 0, 0], (1, 2))"},
        {"PadV2", {"x=x[0, 0, 0]"}, {INTS("paddings", 1, -2)}, "!below 0"},
        {"MirrorPad",
         {"x=x[0, 0]"},
         {INTS("paddings", 6, 1, 0, 2), TEXT("mode", "symmetric")},
         "pad(x[0, 0], ((6, 1), (0, 2)), 'symmetric')"},
        {"MirrorPad",
         {"x=x[0, 0]"},
         {INTS("paddings", 5, 1, 0, 2), TEXT("mode", "reflect")},
         "pad(x[0, 0], ((5, 1), (0, 2)), 'reflect')"},
        {"MirrorPad",
         {"x=x[0, 0]"},
         {INTS("paddings", 6, 1, 0, 2), TEXT("mode", "reflect")},
         "!too wide"},
        {"DepthToSpace",
         {"x=x"},
         {INT("blockSize", 2)},
         "x.reshape(2, 4, 6, 2, 2, 2).transpose(0, 1, 3, 2, 4, 5).reshape(2, 8, 12, 2)"},
        {"DepthToSpace",
         {"x=x.transpose(0, 3, 1, 2)"},
         {INT("blockSize", 2), TEXT("dataFormat", "NCHW")},
         "x.reshape(2, 4, 6, 2, 2, 2).transpose(0, 5, 1, 3, 2, 4).reshape(2, 2, 8, 12)"},
        {"DepthToSpace", {"x=x"}, {INT("blockSize", 3)}, "!not a multiple of 9"},
        {"SpaceToBatchND",
         {"x=x"},
         {INTS("blockShape", 3, 2), INTS("paddings", 2, 0, 1, 1)},
         "rearrange(pad(x, ((0, 0), (2, 0), (1, 1), (0, 0))), 'n (h p) (w q) c -> (p q n) h w c', "
         "p=3, q=2)"},
        {"SpaceToBatchND",
         {"x=x"},
         {INTS("blockShape", 3), INTS("paddings", 0, 0)},
         "!does not divide"},
        {"BatchToSpaceND",
         {"x=x.reshape(12, 2, 4, 4)"},
         {INTS("blockShape", 3, 2), INTS("crops", 1, 0, 2, 1)},
         "rearrange(x.reshape(12, 2, 4, 4), '(p q n) h w c -> n (h p) (w q) c', p=3, q=2)[:, 1:, "
         "2:-1]"},
        {"BatchToSpaceND",
         {"x=x"},
         {INTS("blockShape", 2), INTS("crops", 5, 4)},
         "!more than axis 1"},
        {"GatherV2",
         {"x=x", "indices=array([[5, 0], [2, 2]], 'i4')"},
         {INT("axis", 2)},
         "x[:, :, [[5, 0], [2, 2]]]"},
        {"GatherV2",
         {"x=x", "indices=array([[5, 0, 1], [2, 2, 4]], 'i4')"},
         {INT("axis", -2), INT("batchDims", -1)},
         "stack([x[0][:, [5, 0, 1]], x[1][:, [2, 2, 4]]])"},
        {"GatherV2", {"x=x", "indices=array([0, -1], 'i4')"}, {{0}}, "!index -1, at position 1"},
        {"GatherV2",
         {"x=x", "indices=array([[0]] * 3, 'i4')"},
         {INT("axis", 1), INT("batchDims", 1)},
         "!batchDims 1 does not fit"},
    };
    rst_registry *registry = rst_registry_new(NULL);
    for (int round = 0; round < 4;
         round++) { /* packed and not, with the device's limits and with few */
        rst_gles *gles =
            open_device(round % 2 ? RST_MEMORY_GL_TEXTURE : RST_MEMORY_GL_PACKED,
                        round / 2 ? "minimum,block=1024,buffers=2,side=16,textures=3" : "");
        const rst_kernel *kernel;
        int entries = 0;
        for (; (kernel = rst_registry_get(registry, entries)); entries++) {
            int tried = 0;
            for (const RegistryCase *test = cases; test < cases + COUNT_OF(cases); test++)
                if (strcmp(test->kernel, kernel->name) == 0 && ++tried)
                    check_case(registry, test, kernel->backend,
                               strstr(kernel->backend, "gles") ? gles : NULL);
            assert_true(tried > 0);
        }
        assert_int_equal(entries, 4 * 16);
        rst_gles_close(gles);
    }
    rst_registry_free(registry);
}

static rst_status count_call(const rst_kernel *kernel, const rst_call *call, rst_error *error) {
    (void)call, (void)error;
    ++*(int *)kernel->context;
    return RST_OK;
}

TEST(kernels_can_be_added_replaced_and_removed) {
    rst_registry *registry = rst_registry_new(NULL);
    rst_error error;
    int calls = 0;
    rst_call call = {.size = sizeof call, .output = give_output};
    char name[] = "Mine";
    rst_registry_add(registry, &(rst_kernel){name, "my_device", count_call, &calls}, NULL);
    name[0] = 'X';
    assert_int_equal(rst_registry_run(registry, "Mine", "my_device", &call, NULL), RST_OK);
    rst_registry_run(registry, "Mine", "cpu", &call, &error);
    assert_error(error, RST_ERROR_UNSUPPORTED, "no kernel 'Mine' for the back end 'cpu'");

    rst_kernel builtin = *rst_registry_find(registry, "Reverse", "cpu");
    rst_registry_add(registry, &(rst_kernel){"Reverse", "cpu", count_call, &calls}, NULL);
    assert_int_equal(rst_registry_run(registry, "Reverse", "cpu", &call, NULL), RST_OK);
    assert_int_equal(calls, 2);
    assert_int_equal(rst_registry_remove(registry, "Reverse", "cpu", NULL), RST_OK);
    assert_int_equal(rst_registry_remove(registry, "Reverse", "cpu", NULL), RST_ERROR_UNSUPPORTED);
    assert_non_null(rst_registry_find(registry, "Reverse", "reference"));
    rst_registry_add(registry, &builtin, NULL);
    check_case(registry, &(RegistryCase){"Reverse", {"x=x"}, {{0}}, "flip(x)"}, "cpu", NULL);
    rst_registry_free(registry);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_have_tensorflows_meaning),
        cmocka_unit_test(kernels_can_be_added_replaced_and_removed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
