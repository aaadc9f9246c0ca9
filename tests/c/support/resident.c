#include "support/resident.h"

#include <stdlib.h>

#ifdef _WIN32
#define setenv(name, value, overwrites) _putenv_s(name, value)
#define unsetenv(name) _putenv_s(name, "")
#endif

/* With a name, the first device whose description has it. */
static rst_gles *open_renderer(rst_gles_options options, const char *name, rst_error *error) {
    if (!name)
        return rst_gles_open(&options, error);
    for (options.device = 0; options.device < 64; options.device++) {
        rst_gles *gles = rst_gles_open(&options, error);
        if (strstr(rst_gles_description(gles), name))
            return gles;
        rst_gles_close(gles);
    }
    fail_msg("TEST_RENDERER is %s, but no such device opens", name);
    return NULL;
}

rst_gles *open_device(int texture_memory, const char *limits) {
    rst_gles_options options = RST_GLES_OPTIONS_INIT;
    options.cpu_threshold = 0;
    options.texture_memory = texture_memory;
    rst_error error;
    setenv("RESTRIDE_GL_LIMITS", limits, true);
    rst_gles *gles = open_renderer(options, getenv("TEST_RENDERER"), &error);
    unsetenv("RESTRIDE_GL_LIMITS");
    assert_error(error, RST_OK, "");
    return gles;
}

rst_plan *plan_on(const char *backend, rst_gles *gles, const char *text, rst_dtype dtype,
                  rst_dims shape, rst_error *error) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", dtype, shape);
    rst_results results = rst_parse(graph, text);
    rst_options options = RST_OPTIONS_INIT;
    options.backend = backend;
    options.gles = gles;
    rst_error own;
    rst_plan *plan = rst_plan_new(results.values, results.count, &options, error ? error : &own);
    rst_graph_free(graph);
    if (!error)
        assert_error(own, RST_OK, "");
    return plan;
}

MirroredTensor resident_new(rst_gles *gles, const char *backend, rst_tensor *tensor,
                            const Guarded *memory) {
    bool is_buffer = strcmp(backend, "gles") == 0;
    MirroredTensor resident = {gles, *tensor, {0}};
    if (!is_buffer && tensor->strides)
        return resident;
    if (is_buffer) {
        int64_t *size = malloc(sizeof *size);
        *size = (int64_t)memory->area_size;
        resident.host = (rst_tensor){memory->area, RST_UINT8, 1, RST_MEMORY_HOST, size, NULL, 0};
    }
    resident.device = resident.host;
    rst_error error;
    rst_gles_tensor_new(gles,
                        is_buffer ? RST_MEMORY_GL_BUFFER
                                  : (int)PICK(RST_MEMORY_GL_TEXTURE, RST_MEMORY_GL_PACKED),
                        &resident.device, &error);
    assert_error(error, RST_OK, "");
    rst_gles_transfer(gles, &resident.device, &resident.host, &error);
    assert_error(error, RST_OK, "");
    tensor->memory = resident.device.memory;
    tensor->handle = resident.device.handle;
    tensor->data = buffer_offset(is_buffer ? (uint8_t *)tensor->data - memory->area : 0);
    return resident;
}

void resident_return(MirroredTensor *resident) {
    if (!resident->device.memory)
        return;
    rst_error error;
    rst_gles_transfer(resident->gles, &resident->host, &resident->device, &error);
    assert_error(error, RST_OK, "");
    if (resident->device.memory == RST_MEMORY_GL_BUFFER)
        free((void *)resident->host.shape);
    rst_gles_tensor_free(resident->gles, &resident->device);
}
