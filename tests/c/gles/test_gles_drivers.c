/* Drivers that fail, lose their context, or have known faults. The spy plays them. */
#include <stdlib.h>

#include "gles/borrowed.h"

static void reopen(struct Spy driver) {
    give_back(NULL);
    spy = driver;
    borrow_as_is();
    assert_error(error, RST_OK, "");
}

static void assert_lost(void) {
    assert_error(error, RST_ERROR_SYSTEM, "the context was lost");
    assert_int_equal(rst_gles_get(gles, RST_GLES_IS_LOST), 1);
}

/* Although the driver now acts as if nothing had happened. */
static void assert_lost_for_good(const rst_plan *plan) {
    assert_lost();
    spy.loss = NO_LOSS;
    run_on_host(plan);
    assert_lost();
    rst_gles_finish(gles, &error);
    assert_lost();
}

static void check_transpose(const char *backend) {
    rst_plan *plan = plan_text(backend, "x.T", NULL);
    run_on_host(plan);
    assert_error(error, RST_OK, "");
    assert_transposed();
    rst_plan_free(plan);
}

TEST(a_failure_is_an_error_and_the_device_goes_on) {
    for (int i = 0; i < 2; i++) {
        spy.breaks_shaders = true;
        assert_null(plan_text(backends[i], "x.T", &error));
        assert_error(error, RST_ERROR_SYSTEM, "the driver failed to compile a shader: 0:2");
        spy.breaks_shaders = false;

        rst_plan *plan = plan_text(backends[i], "x.T.view('u1').view('u2')", NULL);
        for (int failing = 1; failing <= 3; failing++) {
            spy.failing_storage = failing;
            run_on_host(plan);
            assert_error(error, RST_ERROR_MEMORY,
                         "the device ran out of memory while allocating 3.7 KiB");
            assert_int_equal(to[0], 0);
        }
        eglMakeCurrent(display, NULL, NULL, NULL);
        run_on_host(plan);
        assert_error(error, RST_ERROR_SYSTEM, "is not current in this thread");
        eglMakeCurrent(display, NULL, NULL, context);
        assert_int_equal(run_on_host(plan), RST_OK);
        assert_transposed();
        assert_int_equal(rst_gles_get(gles, RST_GLES_IS_LOST), 0);
        rst_plan_free(plan);
    }
}

/* Returns whether the run got as far as that command. */
static bool run_into_loss(const char *backend, Loss loss, int command) {
    reopen((struct Spy){0});
    rst_plan *plan = plan_text(backend, "x.T", NULL);
    assert_int_equal(run_on_host(plan), RST_OK); /* which leaves right bytes lying around */
    spy.loss = loss;
    spy.commands_left = command;
    run_on_host(plan);
    bool was_lost = spy.commands_left < 0;
    if (error.status == RST_OK)
        assert_transposed();
    else
        assert_lost_for_good(plan);
    assert_true(was_lost || error.status == RST_OK);
    assert_true(command || error.status != RST_OK);
    spy.loss = NO_LOSS;
    rst_plan_free(plan);
    return was_lost;
}

TEST(no_loss_at_any_point_gives_wrong_bytes) {
    for (int i = 0; i < 2; i++)
        for (Loss loss = NO_LOSS + 1; loss < LOSS_COUNT; loss++)
            for (int command = 0; run_into_loss(backends[i], loss, command);)
                command++;
}

TEST(a_transfer_notices_a_silent_loss) {
    static const int32_t memories[] = {RST_MEMORY_GL_BUFFER, RST_MEMORY_GL_PACKED};
    for (int i = 0; i < COUNT_OF(memories); i++) {
        reopen((struct Spy){0});
        rst_tensor host = {from, RST_UINT16, 1, RST_MEMORY_HOST, (int64_t[]){ELEMENTS}, NULL, 0};
        rst_tensor resident = host;
        assert_int_equal(rst_gles_tensor_new(gles, memories[i], &resident, NULL), RST_OK);
        assert_int_equal(rst_gles_transfer(gles, &resident, &host, NULL), RST_OK);
        spy.loss = READS_ZEROS;
        host.data = to;
        rst_gles_transfer(gles, &host, &resident, &error);
        assert_lost();
        rst_gles_tensor_free(gles, &resident);
    }
}

TEST(a_silent_loss_explains_other_failures) {
    spy.loss = READS_NOTHING;
    spy.breaks_shaders = true;
    assert_null(plan_text("gles", "x.T", &error));
    assert_lost();

    give_back(NULL);
    borrow_as_is();
    assert_null(gles);
    assert_error(error, RST_ERROR_SYSTEM, "the context was lost while opening the device");
}

TEST(a_reset_is_seen_by_each_of_its_names) {
    static const struct Spy drivers[] = {
        {.version = "OpenGL ES 3.2", .extensions = "", .reset_suffix = ""},
        {.version = "OpenGL ES 3.1", .extensions = "GL_KHR_robustness", .reset_suffix = "KHR"},
        {.version = "OpenGL ES 3.0", .extensions = "GL_EXT_robustness", .reset_suffix = "EXT"},
        {.version = "OpenGL ES 3.2", .extensions = "GL_EXT_robustness GL_X", .reset_suffix = "EXT"},
    };
    for (int i = 0; i < COUNT_OF(drivers); i++) {
        reopen(drivers[i]);
        rst_plan *plan = plan_text("gles-fragment", "x.T", NULL);
        spy.reset_status = GL_INNOCENT_CONTEXT_RESET;
        rst_gles_finish(gles, &error);
        assert_int_equal(spy.reset_status, GL_NO_ERROR);
        assert_lost_for_good(plan);
        rst_plan_free(plan);
    }
}

TEST(a_driver_without_robustness_is_not_asked) {
    reopen((struct Spy){.version = "OpenGL ES 3.1",
                        .extensions = "GL_EXT_robustness2",
                        .reset_status = GL_UNKNOWN_CONTEXT_RESET});
    check_transpose("gles");
}

TEST(mali_gets_no_readonly_buffers_and_small_groups) {
    reopen((struct Spy){.renderer = "Other", .rejects_readonly = true});
    assert_null(plan_text("gles", "x.T", &error));
    reopen((struct Spy){.renderer = "Other"});
    check_transpose("gles");
    assert_true(spy.largest_group > 128);

    reopen((struct Spy){.renderer = "Mali-G71", .rejects_readonly = true});
    check_transpose("gles");
    assert_in_range(spy.largest_group, 1, 128);
}

TEST(powervr_gets_at_most_13_textures) {
    reopen((struct Spy){.renderer = "PowerVR Rogue GE8320"});
    assert_non_null(strstr(rst_gles_description(gles), "; 13 textures"));
    check_transpose("gles-fragment");
}

TEST(adreno_gets_a_flush_after_each_barrier) {
    for (int is_adreno = 0; is_adreno < 2; is_adreno++) {
        reopen((struct Spy){.renderer = is_adreno ? "Adreno (TM) 530" : "Other"});
        rst_tensor host = {from, RST_UINT16, 1, RST_MEMORY_HOST, (int64_t[]){ELEMENTS}, NULL, 0};
        rst_tensor resident = host;
        assert_int_equal(rst_gles_tensor_new(gles, RST_MEMORY_GL_BUFFER, &resident, NULL), RST_OK);
        assert_int_equal(rst_gles_transfer(gles, &resident, &host, NULL), RST_OK);
        rst_gles_tensor_free(gles, &resident);
        check_transpose("gles");
        assert_true(spy.barriers > 0);
        assert_int_equal(spy.flushed_barriers, is_adreno ? spy.barriers : 0);
    }
}

/* NVIDIA's driver moves a buffer that was mapped to the host's memory. */
TEST(a_download_does_not_map_the_tensor) {
    static uint8_t sent[(9 << 20) + 3], received[sizeof sent];
    for (size_t i = 0; i < sizeof sent; i++)
        sent[i] = (uint8_t)(i % 251);
    rst_tensor host = {sent, RST_UINT8, 1, RST_MEMORY_HOST, (int64_t[]){sizeof sent}, NULL, 0};
    rst_tensor resident = host;
    assert_int_equal(rst_gles_tensor_new(gles, RST_MEMORY_GL_BUFFER, &resident, NULL), RST_OK);
    assert_int_equal(rst_gles_transfer(gles, &resident, &host, NULL), RST_OK);
    host.data = received;
    assert_int_equal(rst_gles_transfer(gles, &host, &resident, NULL), RST_OK);
    rst_gles_tensor_free(gles, &resident);
    assert_memory_equal(received, sent, sizeof sent);
    assert_int_equal(spy.mapped_tensors, 0);
}

/* Afterwards the spy has the counts of that one run. */
static void run_within(const char *limits, const char *backend, const char *text) {
    setenv("RESTRIDE_GL_LIMITS", limits, true);
    reopen((struct Spy){0});
    unsetenv("RESTRIDE_GL_LIMITS");
    rst_plan *plan = plan_text(backend, text, NULL);
    assert_int_equal(run_on_host(plan), RST_OK);
    assert_transposed();
    rst_plan_free(plan);
}

TEST(the_work_in_one_submission_is_bounded) {
    for (int i = 0; i < 2; i++) {
        run_within("invocations=4", backends[i], "x.T");
        struct Spy unbounded = spy;
        assert_int_equal(unbounded.launches, 1);
        run_within("invocations=4,work=40000", backends[i], "x.T");
        struct Spy bounded = spy;
        assert_true(bounded.launches > 1 && bounded.most_unflushed < unbounded.most_unflushed);
        run_within("invocations=4,work=40000", backends[i],
                   "(x.astype('f4') * 2 / 2).astype('u2').T");
        assert_true(spy.launches > 2 * bounded.launches); /* steps count as work */
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BORROWING(a_failure_is_an_error_and_the_device_goes_on),
        BORROWING(no_loss_at_any_point_gives_wrong_bytes),
        BORROWING(a_transfer_notices_a_silent_loss),
        BORROWING(a_silent_loss_explains_other_failures),
        BORROWING(a_reset_is_seen_by_each_of_its_names),
        BORROWING(a_driver_without_robustness_is_not_asked),
        BORROWING(mali_gets_no_readonly_buffers_and_small_groups),
        BORROWING(powervr_gets_at_most_13_textures),
        BORROWING(a_download_does_not_map_the_tensor),
        BORROWING(the_work_in_one_submission_is_bounded),
        BORROWING(adreno_gets_a_flush_after_each_barrier),
    };
    return cmocka_run_group_tests(tests, make_context, NULL);
}
