#include "gles/borrowed.h"

#include <EGL/eglext.h>

const char *const backends[2] = {"gles", "gles-fragment"};
EGLDisplay display;
EGLContext context;
rst_gles *gles;
rst_error error;
uint16_t from[ELEMENTS], to[4 * ELEMENTS];

int make_context(void **state) {
    (void)state;
    display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    assert_true(eglInitialize(display, NULL, NULL));
    context = eglCreateContext(display, EGL_NO_CONFIG_KHR, NULL,
                               (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
    assert_true(eglMakeCurrent(display, NULL, NULL, context));
    for (int i = 0; i < ELEMENTS; i++)
        from[i] = (uint16_t)(i + 1);
    return 0;
}

void borrow_as_is(void) {
    rst_gles_options options = RST_GLES_OPTIONS_INIT;
    options.device = RST_GLES_CURRENT;
    options.get_function = spy_find;
    options.cpu_threshold = 0;
    gles = rst_gles_open(&options, &error);
}

int borrow(void **state) {
    (void)state;
    spy = (struct Spy){0};
    borrow_as_is();
    assert_error(error, RST_OK, "");
    return 0;
}

int give_back(void **state) {
    (void)state;
    rst_gles_close(gles);
    assert_int_equal(spy.objects, 0);
    return 0;
}

rst_plan *plan_text(const char *backend, const char *text, rst_error *failure) {
    return plan_on(backend, gles, text, RST_UINT16, RST_DIMS(ROWS, COLUMNS), failure);
}

rst_status run_on_host(const rst_plan *plan) {
    rst_tensor input = rst_plan_input(plan, 0), output = rst_plan_output(plan, 0);
    input.data = from;
    output.data = memset(to, 0, sizeof to);
    return rst_plan_run(plan, &input, &output, &error);
}

void assert_transposed(void) {
    for (int i = 0; i < ELEMENTS; i++)
        assert_int_equal(to[i], from[i % ROWS * COLUMNS + i / ROWS]);
}
