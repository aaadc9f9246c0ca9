/* Uploads a batch of images, chains two plans on the GPU, and downloads the result. */
#include <restride_gles.h>
#include <stdio.h>

static rst_plan *plan_for(rst_gles *gles, const char *expression, rst_tensor x, rst_error *error) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", x.dtype, (rst_dims){x.shape, x.rank});
    rst_options options = RST_OPTIONS_INIT;
    options.backend = "gles";
    options.gles = gles;
    rst_plan *plan = rst_plan_new(rst_parse(graph, expression).values, 1, &options, error);
    rst_graph_free(graph);
    return plan;
}

int main(void) {
    static uint8_t pixels[2][48][64][3] = {{{{255, 51, 0}}}};
    static float planes[2][3][48][64];
    rst_tensor images = {
        .data = pixels, .dtype = RST_UINT8, .rank = 4, .shape = (int64_t[]){2, 48, 64, 3}};

    rst_error error;
    rst_gles *gles = rst_gles_open(NULL, &error);
    rst_plan *mirror = gles ? plan_for(gles, "flip(x, 2)", images, &error) : NULL;
    rst_plan *scale =
        mirror ? plan_for(gles, "(x.astype('float32') / 255).transpose(0, 3, 1, 2)", images, &error)
               : NULL;
    rst_tensor uploaded = images, mirrored = images, result = rst_plan_output(scale, 0);
    result.data = planes;

    if (!scale || rst_gles_tensor_new(gles, RST_MEMORY_GL_BUFFER, &uploaded, &error) ||
        rst_gles_tensor_new(gles, RST_MEMORY_GL_BUFFER, &mirrored, &error) ||
        rst_gles_transfer(gles, &uploaded, &images, &error) ||
        rst_plan_run(mirror, &uploaded, &mirrored, &error) ||
        rst_plan_run(scale, &mirrored, &result, &error)) /* an output on the host is downloaded */
        fprintf(stderr, "%s\n", error.message);
    else
        printf("green at the top right is %g, on %s\n", planes[0][1][0][63],
               rst_gles_description(gles));

    rst_gles_tensor_free(gles, &uploaded);
    rst_gles_tensor_free(gles, &mirrored);
    rst_plan_free(mirror);
    rst_plan_free(scale);
    rst_gles_close(gles);
    return planes[0][1][0][63] != 0.2F;
}
