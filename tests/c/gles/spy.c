#include "gles/spy.h"

#include <EGL/egl.h>
#include <string.h>

struct Spy spy;

#define COUNTED(Kind)                                                                              \
    static void Gen##Kind(GLsizei count, GLuint *names) {                                          \
        spy.objects += count;                                                                      \
        glGen##Kind(count, names);                                                                 \
    }                                                                                              \
    static void Delete##Kind(GLsizei count, const GLuint *names) {                                 \
        spy.objects -= *names ? count : 0;                                                         \
        glDelete##Kind(count, names);                                                              \
    }

COUNTED(Buffers)
COUNTED(Textures)
COUNTED(Framebuffers)
COUNTED(Samplers)
COUNTED(VertexArrays)

static GLuint CreateProgram(void) {
    spy.objects++;
    return glCreateProgram();
}

static GLuint CreateShader(GLenum stage) {
    spy.objects++;
    spy.compiles++;
    return glCreateShader(stage);
}

static void DeleteProgram(GLuint program) {
    spy.objects -= program != 0;
    glDeleteProgram(program);
}

static void DeleteShader(GLuint shader) {
    spy.objects--;
    glDeleteShader(shader);
}

static void ShaderSource(GLuint shader, GLsizei count, const char *const *sources,
                         const GLint *lengths) {
    const char *source = spy.breaks_shaders ? "#version 310 es\nnonsense" : *sources;
    glShaderSource(shader, count, &source, lengths);
}

static void CompileShader(GLuint shader) {
    static char source[1 << 18];
    glGetShaderSource(shader, sizeof source, NULL, source);
    if (spy.rejects_readonly && strstr(source, "readonly"))
        glShaderSource(shader, 1, &(const char *){"nonsense"}, NULL);
    glCompileShader(shader);
}

/* Counts a command towards the loss. */
static bool is_dropped(void) {
    if (!spy.loss || spy.commands_left-- > 0)
        return false;
    if (spy.loss == RAISES_FLAGS)
        spy.error = GL_CONTEXT_LOST;
    if (spy.loss == RESETS) {
        spy.reset_status = GL_GUILTY_CONTEXT_RESET;
        spy.loss = NO_LOSS;
    }
    return true;
}

static void count_launch(int extent) {
    spy.launches++;
    spy.unflushed += extent;
    if (spy.unflushed > spy.most_unflushed)
        spy.most_unflushed = spy.unflushed;
}

static void DispatchCompute(GLuint x, GLuint y, GLuint z) {
    GLint program, size[3];
    glGetIntegerv(GL_CURRENT_PROGRAM, &program);
    glGetProgramiv(program, GL_COMPUTE_WORK_GROUP_SIZE, size);
    if (size[0] * size[1] * size[2] > spy.largest_group)
        spy.largest_group = size[0] * size[1] * size[2];
    count_launch((int)x);
    if (!is_dropped())
        glDispatchCompute(x, y, z);
}

static void DrawArrays(GLenum mode, GLint first, GLsizei count) {
    GLint viewport[4];
    glGetIntegerv(GL_VIEWPORT, viewport);
    count_launch(viewport[3]);
    if (!is_dropped())
        glDrawArrays(mode, first, count);
}

static void ClearBufferuiv(GLenum buffer, GLint index, const GLuint *value) {
    if (!is_dropped())
        glClearBufferuiv(buffer, index, value);
}

static void ReadPixels(GLint x, GLint y, GLsizei width, GLsizei height, GLenum format, GLenum type,
                       void *texels) {
    if (!is_dropped() || spy.loss == READS_OLD)
        glReadPixels(x, y, width, height, format, type, texels);
    else if (spy.loss == READS_ZEROS)
        memset(texels, 0, sizeof(GLuint[4]) * width * height);
}

static void *MapBufferRange(GLenum target, GLintptr offset, GLsizeiptr size, GLbitfield access) {
    static char zeros[1 << 16];
    GLint usage;
    glGetBufferParameteriv(target, GL_BUFFER_USAGE, &usage);
    spy.mapped_tensors += usage != GL_STREAM_READ;
    bool is_intact = !is_dropped() || spy.loss == READS_OLD;
    if (!is_intact && (spy.loss == RAISES_FLAGS || spy.loss == READS_NOTHING))
        return NULL;
    void *bytes = glMapBufferRange(target, offset, size, access);
    return is_intact ? bytes : zeros;
}

static bool awaits_flush;

static void MemoryBarrier(GLbitfield bits) {
    spy.barriers++;
    awaits_flush = true;
    glMemoryBarrier(bits);
}

static void Flush(void) {
    spy.flushed_barriers += awaits_flush;
    awaits_flush = false;
    spy.unflushed = 0;
    glFlush();
}

static bool has_memory(void) {
    bool fails = spy.failing_storage && !--spy.failing_storage;
    spy.error = fails ? GL_OUT_OF_MEMORY : spy.error;
    return !fails;
}

static void BufferData(GLenum target, GLsizeiptr size, const void *data, GLenum usage) {
    if (has_memory())
        glBufferData(target, size, data, usage);
}

static void TexStorage2D(GLenum target, GLsizei levels, GLenum format, GLsizei width,
                         GLsizei height) {
    if (has_memory())
        glTexStorage2D(target, levels, format, width, height);
}

static GLenum GetError(void) {
    GLenum error = spy.error ? spy.error : glGetError();
    spy.error = GL_NO_ERROR;
    return error;
}

static GLenum GetGraphicsResetStatus(void) {
    GLenum status = spy.reset_status;
    spy.reset_status = GL_NO_ERROR;
    return status;
}

static GLenum never_reset(void) {
    return GL_NO_ERROR;
}

static const char *GetString(GLenum name) {
    const char *ours = name == GL_RENDERER     ? spy.renderer
                       : name == GL_VERSION    ? spy.version
                       : name == GL_EXTENSIONS ? spy.extensions
                                               : NULL;
    return ours ? ours : (const char *)glGetString(name);
}

void (*spy_find(const char *name))(void) {
#define OURS(function)                                                                             \
    { "gl" #function, (void (*)(void))(function) }
    static const struct {
        const char *name;
        void (*function)(void);
    } ours[] = {OURS(GenBuffers),         OURS(DeleteBuffers),   OURS(GenTextures),
                OURS(DeleteTextures),     OURS(GenFramebuffers), OURS(DeleteFramebuffers),
                OURS(GenSamplers),        OURS(DeleteSamplers),  OURS(GenVertexArrays),
                OURS(DeleteVertexArrays), OURS(CreateProgram),   OURS(DeleteProgram),
                OURS(CreateShader),       OURS(DeleteShader),    OURS(ShaderSource),
                OURS(DispatchCompute),    OURS(DrawArrays),      OURS(BufferData),
                OURS(TexStorage2D),       OURS(GetError),        OURS(CompileShader),
                OURS(ClearBufferuiv),     OURS(ReadPixels),      OURS(MapBufferRange),
                OURS(MemoryBarrier),      OURS(Flush),           OURS(GetString)};
    static const char reset[] = "glGetGraphicsResetStatus";
    if (strncmp(name, reset, strlen(reset)) == 0) {
        bool is_real = !spy.reset_suffix || strcmp(name + strlen(reset), spy.reset_suffix) == 0;
        return (void (*)(void))(is_real ? GetGraphicsResetStatus : never_reset);
    }
    for (size_t i = 0; i < sizeof ours / sizeof *ours; i++)
        if (strcmp(name, ours[i].name) == 0)
            return ours[i].function;
    return eglGetProcAddress(name);
}
