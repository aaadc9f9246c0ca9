/* RESTRIDE_GL_LIBRARY. A process loads its driver once, so each case runs in a child. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/resident.h"

#define FAKE_EGL FAKE_DRIVER "/libEGL.so"

/* Returns the error that `action` leaves. */
static rst_error with_library(const char *library, void (*action)(rst_error *error)) {
    rst_error error = {0};
    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (!child) {
        setenv("CMOCKA_TEST_ABORT", "1", true);
        setenv("RESTRIDE_GL_LIBRARY", library, true);
        action(&error);
        _exit(write(ends[1], &error, sizeof error) != sizeof error);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(read(ends[0], &error, sizeof error), sizeof error);
    close(ends[0]), close(ends[1]);
    return error;
}

/* On success, the message is the device's description. */
static void describe(rst_error *error) {
    rst_gles *gles = rst_gles_open(NULL, error);
    if (gles)
        error_set(error, RST_OK, "%s", rst_gles_description(gles));
    rst_gles_close(gles);
}

static void describe_without_display(rst_error *error) {
    setenv("FAKE_NO_DISPLAY", "1", true);
    describe(error);
}

enum { COUNT = 1 << 15 }; /* too many for the CPU's shortcut */

static rst_plan *plan_flip(void) {
    return plan_on("gles", NULL, "x[::-1]", RST_INT32, RST_DIMS(COUNT), NULL);
}

static rst_status run_flip(const rst_plan *plan, rst_error *error) {
    static int32_t from[COUNT] = {7}, to[COUNT];
    rst_tensor input = rst_plan_input(plan, 0), output = rst_plan_output(plan, 0);
    input.data = from;
    output.data = memset(to, 0, sizeof to);
    if (rst_plan_run(plan, &input, &output, error) == RST_OK)
        assert_int_equal(to[COUNT - 1], 7);
    return error->status;
}

static void run_across_a_reset(rst_error *error) {
    rst_plan *old = plan_flip();
    assert_int_equal(run_flip(old, error), RST_OK);
    setenv("FAKE_RESET", "1", true);
    assert_int_equal(run_flip(plan_flip(), error), RST_OK);
    run_flip(old, error);
}

TEST(the_named_library_is_used_with_the_one_beside_it) {
    rst_error error = with_library(FAKE_EGL, describe);
    assert_error(error, RST_OK, "device 0: Fake, OpenGL ES 3.2");
}

TEST(an_empty_name_is_none) {
    rst_error error = with_library("", describe);
    assert_error(error, RST_OK, "OpenGL ES 3.");
}

TEST(the_error_says_what_was_tried_and_why_it_failed) {
    rst_error error = with_library("/nonexistent/libEGL.so", describe);
    assert_error(error, RST_ERROR_SYSTEM, "RESTRIDE_GL_LIBRARY is '/nonexistent/libEGL.so'");
    assert_error(error, RST_ERROR_SYSTEM, "No such file");

    error = with_library("libm.so.6", describe);
    assert_error(error, RST_ERROR_SYSTEM, "libm.so.6 has no function eglGetProcAddress");

    error = with_library(FAKE_EGL, describe_without_display);
    assert_error(error, RST_ERROR_SYSTEM, "fake_driver/libEGL.so cannot open device 0");
}

TEST(after_a_reset_new_plans_get_a_new_default_device) {
    rst_error error = with_library(FAKE_EGL, run_across_a_reset);
    assert_error(error, RST_ERROR_SYSTEM, "the context was lost");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_named_library_is_used_with_the_one_beside_it),
        cmocka_unit_test(an_empty_name_is_none),
        cmocka_unit_test(the_error_says_what_was_tried_and_why_it_failed),
        cmocka_unit_test(after_a_reset_new_plans_get_a_new_default_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
