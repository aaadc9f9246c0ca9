#include "spy.h"

#include <EGL/egl.h>
#include <stdio.h>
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
    static char changed[1 << 16];
    const char *source = spy.breaks_shaders ? "#version 310 es\nnonsense" : *sources;
    const char *store = spy.counts_writes ? strstr(source, "    buffer0[") : NULL;
    if (store) {
        snprintf(changed, sizeof changed, "%.*s atomicAdd(%.*s, 1u)%s", (int)(store - source),
                 source, (int)strcspn(store, "="), store, strchr(store, ';'));
        source = changed;
    }
    glShaderSource(shader, count, &source, lengths);
}

static void DispatchCompute(GLuint x, GLuint y, GLuint z) {
    spy.launches++;
    glDispatchCompute(x, y, z);
}

static void DrawArrays(GLenum mode, GLint first, GLsizei count) {
    spy.launches++;
    glDrawArrays(mode, first, count);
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
    GLenum error = spy.is_lost ? GL_CONTEXT_LOST : spy.error ? spy.error : glGetError();
    spy.error = GL_NO_ERROR;
    return error;
}

void (*spy_find(const char *name))(void) {
#define OURS(function)                                                                             \
    { "gl" #function, (void (*)(void))(function) }
    static const struct {
        const char *name;
        void (*function)(void);
    } ours[] = {
        OURS(GenBuffers),      OURS(DeleteBuffers),      OURS(GenTextures),   OURS(DeleteTextures),
        OURS(GenFramebuffers), OURS(DeleteFramebuffers), OURS(GenSamplers),   OURS(DeleteSamplers),
        OURS(GenVertexArrays), OURS(DeleteVertexArrays), OURS(CreateProgram), OURS(DeleteProgram),
        OURS(CreateShader),    OURS(DeleteShader),       OURS(ShaderSource),  OURS(DispatchCompute),
        OURS(DrawArrays),      OURS(BufferData),         OURS(TexStorage2D),  OURS(GetError)};
    for (size_t i = 0; i < sizeof ours / sizeof *ours; i++)
        if (strcmp(name, ours[i].name) == 0)
            return ours[i].function;
    return eglGetProcAddress(name);
}
