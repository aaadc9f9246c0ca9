/* Prints a hash of the result of each expression. Careless flags would change them all. */
#include <inttypes.h>
#include <restride.h>
#include <stdio.h>
#include <string.h>

#if RST_VERSION_NUMBER < RST_MAKE_VERSION(0, 1, 0) ||                                              \
    RST_MAKE_VERSION(1, 0, 0) <= RST_MAKE_VERSION(0, 999, 999)
#error "versions do not compare"
#endif

enum { COUNT = 4099 };

static const char *const expressions[] = {
    "x / 255",
    "x * 1.1 + x[::-1]",
    "(x + 1e8) - 1e8",
    "x * 1e-38 + 0",
    "x + float32(1e-40) * 3",
    "rint(x), floor(x), ceil(x)",
    "maximum(x, x[::-1]), clip(x, -1, 1)",
    "x != x, x < 1, x >= x[::-1]",
    "x.astype('int32'), x.astype('uint8'), x.astype('uint64'), x.astype('bool')",
    "x.astype('float16'), x.astype('bfloat16'), x.astype('float8_e4m3fn')",
    "x.view('float16').astype('float32'), x.view('float8_e5m2').astype('float32')",
    "rint(x.astype('float64') / 0.1), x.astype('float64').astype('int64')",
    "x[1:].view('complex64') / 3",
    "x.view('int32') // (x[::-1].view('int32') >> 20), x.view('int8') % 7",
};

/* Numbers of every size, with the special ones among them. */
static void fill(uint32_t *bits) {
    static const uint32_t special[] = {0,          0x80000000, 1,         0x7F800000,
                                       0xFF800000, 0x7FC00000, 0x3F000000};
    uint32_t state = 1;
    for (int i = 0; i < COUNT; i++) {
        state = state * 1664525 + 1013904223;
        bits[i] = i % 5 == 0   ? special[i % 7]
                  : i % 5 == 1 ? state
                               : (state & 0x87FFFFFF) | 0x40000000;
    }
}

/* A NaN may have any payload. */
static uint64_t hash(uint64_t sum, const rst_tensor *tensor) {
    int64_t size = tensor->dtype == RST_COMPLEX64 ? 4 : rst_dtype_size(tensor->dtype);
    uint64_t infinity = tensor->dtype == RST_FLOAT64 ? UINT64_C(0x7FF) << 52
                        : tensor->dtype == RST_FLOAT32 || tensor->dtype == RST_COMPLEX64
                            ? 0x7F800000
                            : UINT64_MAX;
    for (int64_t at = 0; at < tensor->shape[0] * rst_dtype_size(tensor->dtype); at += size) {
        uint64_t bits = 0, sign = UINT64_C(1) << (8 * size - 1);
        memcpy(&bits, (const char *)tensor->data + at, (size_t)size);
        sum = (sum ^ sum >> 29 ^ ((bits & ~sign) > infinity ? infinity + 1 : bits)) * 0x100000001B3;
    }
    return sum;
}

static int print_digest(const char *expression, const char *backend) {
    static uint32_t x[COUNT];
    static uint64_t results[4][2 * COUNT];
    fill(x);
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", RST_FLOAT32, RST_DIMS(COUNT));
    rst_results parsed = rst_parse(graph, expression);
    rst_options options = RST_OPTIONS_INIT;
    options.backend = backend;
    rst_error error;
    rst_plan *plan = rst_plan_new(parsed.values, parsed.count, &options, &error);
    rst_tensor input = rst_plan_input(plan, 0), outputs[4];
    input.data = x;
    for (int i = 0; i < parsed.count; i++) {
        outputs[i] = rst_plan_output(plan, i);
        outputs[i].data = results[i];
    }
    if (!plan || rst_plan_run(plan, &input, outputs, &error))
        return fprintf(stderr, "%s: %s\n", expression, error.message);
    uint64_t sum = 0;
    for (int i = 0; i < parsed.count; i++)
        sum = hash(sum, &outputs[i]);
    printf("%016" PRIx64 " %s: %s\n", sum, backend, expression);
    rst_plan_free(plan);
    rst_graph_free(graph);
    return 0;
}

int main(void) {
    char version[40];
    snprintf(version, sizeof version, "%d.%d.%d", RST_VERSION_MAJOR, RST_VERSION_MINOR,
             RST_VERSION_PATCH);
    int failed = strcmp(version, rst_version()) != 0;
    for (size_t i = 0; i < sizeof expressions / sizeof *expressions; i++)
        failed |= print_digest(expressions[i], "cpu") | print_digest(expressions[i], "reference");
    return failed != 0;
}
