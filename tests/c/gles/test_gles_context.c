/* A caller with a context, buffers and textures of its own, who watches what the library asks of
 * GL. */
#include <EGL/egl.h>
#include <EGL/eglext.h>

#include "base/text.h"
#include "gles/borrowed.h"

typedef struct {
    GLint values[128];
} Snapshot;

static Snapshot snapshot(void) {
    static const GLenum names[] = {GL_CURRENT_PROGRAM,
                                   GL_ACTIVE_TEXTURE,
                                   GL_DRAW_FRAMEBUFFER_BINDING,
                                   GL_READ_FRAMEBUFFER_BINDING,
                                   GL_VERTEX_ARRAY_BINDING,
                                   GL_COPY_READ_BUFFER_BINDING,
                                   GL_COPY_WRITE_BUFFER_BINDING,
                                   GL_PIXEL_PACK_BUFFER_BINDING,
                                   GL_PIXEL_UNPACK_BUFFER_BINDING,
                                   GL_SHADER_STORAGE_BUFFER_BINDING,
                                   GL_PACK_ALIGNMENT,
                                   GL_UNPACK_ALIGNMENT,
                                   GL_PACK_ROW_LENGTH,
                                   GL_UNPACK_SKIP_PIXELS,
                                   GL_CULL_FACE,
                                   GL_SCISSOR_TEST,
                                   GL_RASTERIZER_DISCARD,
                                   GL_BLEND,
                                   GL_DEPTH_TEST,
                                   GL_STENCIL_TEST};
    Snapshot now = {{0}};
    GLint *next = now.values;
    for (int i = 0; i < COUNT_OF(names); i++)
        glGetIntegerv(names[i], next++);
    glGetIntegerv(GL_VIEWPORT, next);
    next += 4;
    for (GLuint i = 0; i < 3; i++, next += 4) {
        *next++ = glIsEnabledi(GL_BLEND, i);
        glActiveTexture(GL_TEXTURE0 + i);
        glGetIntegerv(GL_TEXTURE_BINDING_2D, next++);
        glGetIntegerv(GL_SAMPLER_BINDING, next++);
        glGetIntegeri_v(GL_SHADER_STORAGE_BUFFER_BINDING, i, next++);
        glGetIntegeri_v(GL_SHADER_STORAGE_BUFFER_START, i, next++);
        glGetIntegeri_v(GL_SHADER_STORAGE_BUFFER_SIZE, i, next++);
        glGetIntegeri_v(GL_COLOR_WRITEMASK, i, next);
    }
    glActiveTexture(now.values[1]);
    assert_int_equal(glGetError(), GL_NO_ERROR);
    return now;
}

static void set_hostile_state(void) {
    static const GLenum targets[] = {GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER,
                                     GL_PIXEL_PACK_BUFFER, GL_PIXEL_UNPACK_BUFFER,
                                     GL_SHADER_STORAGE_BUFFER};
    static const GLenum switches[] = {GL_CULL_FACE, GL_SCISSOR_TEST, GL_RASTERIZER_DISCARD,
                                      GL_BLEND,     GL_DEPTH_TEST,   GL_STENCIL_TEST};
    GLuint buffers[6], textures[2], sampler, framebuffers[2], array;
    glGenBuffers(6, buffers), glGenTextures(2, textures), glGenSamplers(1, &sampler);
    glGenFramebuffers(2, framebuffers), glGenVertexArrays(1, &array);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, buffers[5]);
    glBufferData(GL_SHADER_STORAGE_BUFFER, 1024, NULL, GL_STATIC_DRAW);
    glBindBufferRange(GL_SHADER_STORAGE_BUFFER, 0, buffers[5], 256, 64);
    for (int i = 0; i < COUNT_OF(targets); i++)
        glBindBuffer(targets[i], buffers[i]);
    for (int i = 0; i < COUNT_OF(switches); i++)
        glEnable(switches[i]);
    for (int i = 0; i < 2; i++) {
        glActiveTexture(GL_TEXTURE0 + i), glBindTexture(GL_TEXTURE_2D, textures[i]),
            glBindSampler(i, sampler);
        glBindFramebuffer(i ? GL_READ_FRAMEBUFFER : GL_DRAW_FRAMEBUFFER, framebuffers[i]);
    }
    glBindVertexArray(array), glViewport(1, 2, 3, 4), glScissor(0, 0, 1, 1),
        glCullFace(GL_FRONT_AND_BACK);
    glBlendEquation(GL_MULTIPLY), glDisablei(GL_BLEND, 2), glDepthFunc(GL_NEVER),
        glStencilFunc(GL_NEVER, 0, 0);
    glColorMask(0, 0, 1, 0), glColorMaski(1, 1, 0, 0, 1);
    glPixelStorei(GL_PACK_ALIGNMENT, 8), glPixelStorei(GL_UNPACK_ALIGNMENT, 8);
    glPixelStorei(GL_PACK_ROW_LENGTH, 999), glPixelStorei(GL_UNPACK_SKIP_PIXELS, 5);
}

/* It comes last, since it leaves that state. */
TEST(the_callers_state_changes_nothing_and_is_kept) {
    set_hostile_state();
    Snapshot before = snapshot();
    rst_gles *own = open_device(0, "");
    for (int i = 0; i < 4; i++) {
        rst_plan *plan =
            plan_on(backends[i % 2], i < 2 ? gles : own, "(x * array([1] * 51, 'u2')).T",
                    RST_UINT16, RST_DIMS(ROWS, COLUMNS), NULL);
        glEnable(0); /* an error of the caller's own */
        if (i >= 2)
            glGetError();
        assert_int_equal(run_on_host(plan), RST_OK);
        assert_transposed();
        rst_plan_free(plan);
        assert_ptr_equal(eglGetCurrentContext(), context);
        Snapshot after = snapshot();
        assert_memory_equal(&after, &before, sizeof before);
    }
    rst_gles_close(own);
}

static GLuint buffer_with(const void *data, size_t size) {
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)size, data, GL_STATIC_DRAW);
    return buffer;
}

static void read_buffer(GLuint buffer, void *data, size_t size) {
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    memcpy(data, glMapBufferRange(GL_ARRAY_BUFFER, 0, (GLsizeiptr)size, GL_MAP_READ_BIT), size);
    glUnmapBuffer(GL_ARRAY_BUFFER);
    glDeleteBuffers(1, &buffer);
}

static rst_status copy_on_device(const rst_tensor *dst, const rst_tensor *src,
                                 const int64_t *axes) {
    rst_options options = RST_OPTIONS_INIT;
    options.backend = dst->memory == RST_MEMORY_GL_BUFFER ? "gles" : "gles-fragment";
    options.gles = gles;
    return rst_copy(dst, src, axes, &options, &error);
}

TEST(own_buffers_may_have_a_pitch_and_an_offset) {
    enum { PITCH = ROWS + 4, OFFSET = 3 };
    memset(to, 0xFF, sizeof to);
    rst_tensor src = {from, RST_UINT16, 2, RST_MEMORY_HOST, (int64_t[]){ROWS, COLUMNS}, NULL, 0};
    rst_tensor dst = {buffer_offset(OFFSET * sizeof *to),
                      RST_UINT16,
                      2,
                      RST_MEMORY_GL_BUFFER,
                      (int64_t[]){COLUMNS, ROWS},
                      (int64_t[]){PITCH * sizeof *to, sizeof *to},
                      buffer_with(to, sizeof to)};
    assert_int_equal(copy_on_device(&dst, &src, (int64_t[]){1, 0}), RST_OK);
    read_buffer(dst.handle, to, sizeof to);
    for (int i = -OFFSET; i < COUNT_OF(to) - OFFSET; i++)
        assert_int_equal(to[i + OFFSET], i >= 0 && i % PITCH < ROWS && i / PITCH < COLUMNS
                                             ? from[i % PITCH * COLUMNS + i / PITCH]
                                             : 0xFFFF);

    assert_int_equal(copy_on_device(&dst, &src, (int64_t[]){1, 0}), RST_ERROR_VALUE);
    assert_error(error, RST_ERROR_VALUE, "is no buffer of this device");
    dst = (rst_tensor){
        NULL, RST_UINT16, 2, RST_MEMORY_GL_BUFFER, src.shape, NULL, buffer_with(NULL, sizeof from)};
    copy_on_device(&dst, &src, NULL);
    assert_error(error, RST_ERROR_VALUE, "whole 4-byte words of its buffer of 3774 bytes");
}

TEST(own_textures_have_the_documented_layouts) {
    /* Two matrices of 3 x 3, counting from 1. The filters are left as GL sets them. */
    static const uint16_t packed[] = {1,  2,  4,  5,  3,  0, 6,  0, 7,  8,  0, 0, 9,  0, 0, 0,
                                      10, 11, 13, 14, 12, 0, 15, 0, 16, 17, 0, 0, 18, 0, 0, 0};
    GLuint textures[2], framebuffer, texels[18][4];
    glGenTextures(2, textures);
    rst_tensor tensors[2];
    for (int i = 0; i < 2; i++) {
        static const int64_t shape[] = {2, 3, 3};
        tensors[i] = (rst_tensor){
            NULL,  RST_UINT16, 3,          i ? RST_MEMORY_GL_TEXTURE : RST_MEMORY_GL_PACKED,
            shape, NULL,       textures[i]};
        rst_gles_texture texture, wanted = {i ? 3 : 2, i ? 6 : 4, 1, i ? GL_R16UI : GL_RGBA16UI};
        assert_int_equal(rst_gles_texture_shape(gles, &tensors[i], &texture, NULL), RST_OK);
        assert_memory_equal(&texture, &wanted, sizeof wanted);
        glBindTexture(GL_TEXTURE_2D, textures[i]);
        glTexImage2D(GL_TEXTURE_2D, 0, (GLint)wanted.format, (GLsizei)wanted.width,
                     (GLsizei)wanted.height, 0, i ? GL_RED_INTEGER : GL_RGBA_INTEGER,
                     GL_UNSIGNED_SHORT, i ? NULL : packed);
    }
    assert_int_equal(copy_on_device(&tensors[1], &tensors[0], NULL), RST_OK);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, textures[1],
                           0);
    glReadPixels(0, 0, 3, 6, GL_RGBA_INTEGER, GL_UNSIGNED_INT, texels);
    for (int i = 0; i < COUNT_OF(texels); i++)
        assert_int_equal(texels[i][0], i + 1);

    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_SWIZZLE_A, GL_BLUE);
    copy_on_device(&tensors[0], &tensors[1], NULL);
    assert_error(error, RST_ERROR_VALUE, "input 0 is a texture with a swizzle");
    tensors[0].memory = RST_MEMORY_GL_TEXTURE;
    copy_on_device(&tensors[1], &tensors[0], NULL);
    assert_error(error, RST_ERROR_VALUE,
                 "input 0 is a texture of 2 x 4 x 1 in format 0x8D76 but must be of 3 x 6 x 1");
}

TEST(runs_compile_nothing_and_leak_nothing) {
    for (int i = 0; i < 2; i++) {
        rst_plan *plan = plan_on(backends[i], gles, "pad(x, 1)[x[0] * 0 + array([1, 0, 2], 'u2')]",
                                 RST_UINT16, RST_DIMS(2, 3), NULL);
        struct Spy before = spy;
        assert_true(before.compiles > 0);
        for (int run = 0; run < (SANITIZED ? 1000 : 10000); run++)
            assert_int_equal(run_on_host(plan), RST_OK);
        assert_memory_equal(to, ((uint16_t[]){0, 1, 2, 3, 0, 0, 0, 0, 0, 0, 0, 4, 5, 6, 0}),
                            15 * sizeof *to);
        assert_int_equal(spy.compiles, before.compiles);
        assert_int_equal(spy.objects, before.objects);
        assert_true(spy.launches >= before.launches + 2000);
        assert_int_equal(rst_gles_get(gles, RST_GLES_LAUNCHED), spy.launches);
        rst_plan_free(plan);
    }
}

TEST(the_cache_is_bounded_and_keyed_by_what_matters) {
    rst_plan *kept = plan_text("gles", "x.T", NULL);
    rst_plan_free(plan_on("gles", gles, "x[:, ::-1]", RST_INT32, RST_DIMS(10, 7), NULL));
    int compiles = spy.compiles;
    rst_plan_free(plan_on("gles", gles, "x[3:, ::-1]", RST_FLOAT32, RST_DIMS(60, 7), NULL));
    assert_int_equal(spy.compiles, compiles);
    for (int rows = 1000; rows < 9000; rows += 99) /* tiles differ in their edges and alignment */
        rst_plan_free(plan_on("gles", gles, "x[:, ::-1]", RST_INT32, RST_DIMS(rows, 7), NULL));
    assert_in_range(spy.compiles, compiles + 1, compiles + 6);
    compiles = spy.compiles;

    for (int i = 0; i < 200; i++)
        rst_plan_free(plan_text("gles", phrase("x + %d", i).text, NULL));
    assert_int_equal(spy.compiles, compiles + 200);
    assert_in_range(spy.objects, 100, 140);
    assert_int_equal(run_on_host(kept), RST_OK);
    assert_transposed();
    assert_int_equal(spy.compiles, compiles + 200);
    rst_plan_free(kept);
}

TEST(a_program_in_use_may_have_been_deleted) {
    const char *source = "#version 310 es\nlayout(local_size_x = 1) in; void main() {}";
    GLuint program = glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source);
    glUseProgram(program), glDeleteProgram(program);
    rst_plan_free(plan_text("gles", "x.T", NULL));
    assert_int_equal(snapshot().values[0], 0);
}

TEST(the_default_device_reopens_after_a_loss) {
    EGLDeviceEXT device;
    assert_true(((PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT"))(1, &device,
                                                                                     &(EGLint){0}));
    for (int round = 0; round < 2; round++) {
        rst_plan_free(plan_on("gles", NULL, "x.T", RST_INT32, RST_DIMS(200, 200), NULL));
        if (!round)
            eglTerminate(eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, NULL));
    }
}

TEST(a_context_from_egl_needs_no_function_to_find_others) {
    rst_gles_options options = RST_GLES_OPTIONS_INIT;
    options.device = RST_GLES_CURRENT;
    rst_gles *found = rst_gles_open(&options, NULL);
    assert_int_equal(rst_gles_finish(found, NULL), RST_OK);
    eglMakeCurrent(display, NULL, NULL, NULL);
    assert_int_equal(rst_gles_finish(found, NULL), RST_ERROR_SYSTEM);
    assert_null(rst_gles_open(&options, &error));
    assert_error(error, RST_ERROR_SYSTEM, "no EGL context is current");
    eglMakeCurrent(display, NULL, NULL, context);
    rst_gles_close(found);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BORROWING(own_buffers_may_have_a_pitch_and_an_offset),
        BORROWING(own_textures_have_the_documented_layouts),
        BORROWING(runs_compile_nothing_and_leak_nothing),
        BORROWING(the_cache_is_bounded_and_keyed_by_what_matters),
        BORROWING(a_program_in_use_may_have_been_deleted),
        cmocka_unit_test(the_default_device_reopens_after_a_loss),
        cmocka_unit_test(a_context_from_egl_needs_no_function_to_find_others),
        BORROWING(the_callers_state_changes_nothing_and_is_kept),
    };
    return cmocka_run_group_tests(tests, make_context, NULL);
}
