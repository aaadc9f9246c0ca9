/* The part of OpenGL ES that we call. It is declared here so that building needs no GL headers. */
#pragma once

#include "gles/driver/loader.h"

/* The calling convention of GL and EGL, which is not C's on 32-bit Windows. */
#ifdef _WIN32
#define GL_CALL __stdcall
#else
#define GL_CALL
#endif

typedef unsigned GLenum, GLuint;
typedef uint8_t GLboolean;
typedef int GLint;

enum {
    GL_NO_ERROR = 0,
    GL_MAP_READ_BIT = 0x0001,
    GL_TRIANGLES = 0x0004,
    GL_OUT_OF_MEMORY = 0x0505,
    GL_CONTEXT_LOST = 0x0507,
    GL_CULL_FACE = 0x0B44,
    GL_VIEWPORT = 0x0BA2,
    GL_BLEND = 0x0BE2,
    GL_SCISSOR_TEST = 0x0C11,
    GL_COLOR_WRITEMASK = 0x0C23,
    GL_UNPACK_ROW_LENGTH = 0x0CF2,
    GL_UNPACK_SKIP_ROWS = 0x0CF3,
    GL_UNPACK_SKIP_PIXELS = 0x0CF4,
    GL_UNPACK_ALIGNMENT = 0x0CF5,
    GL_PACK_ROW_LENGTH = 0x0D02,
    GL_PACK_SKIP_ROWS = 0x0D03,
    GL_PACK_SKIP_PIXELS = 0x0D04,
    GL_PACK_ALIGNMENT = 0x0D05,
    GL_MAX_TEXTURE_SIZE = 0x0D33,
    GL_MAX_VIEWPORT_DIMS = 0x0D3A,
    GL_TEXTURE_2D = 0x0DE1,
    GL_TEXTURE_WIDTH = 0x1000,
    GL_TEXTURE_HEIGHT = 0x1001,
    GL_TEXTURE_INTERNAL_FORMAT = 0x1003,
    GL_UNSIGNED_BYTE = 0x1401,
    GL_UNSIGNED_SHORT = 0x1403,
    GL_UNSIGNED_INT = 0x1405,
    GL_COLOR = 0x1800,
    GL_RED = 0x1903,
    GL_RENDERER = 0x1F01,
    GL_VERSION = 0x1F02,
    GL_EXTENSIONS = 0x1F03,
    GL_SHADER_STORAGE_BARRIER_BIT = 0x00002000,
    GL_NEAREST = 0x2600,
    GL_TEXTURE_MAG_FILTER = 0x2800,
    GL_TEXTURE_MIN_FILTER = 0x2801,
    GL_TEXTURE_BINDING_2D = 0x8069,
    GL_UNPACK_SKIP_IMAGES = 0x806D,
    GL_UNPACK_IMAGE_HEIGHT = 0x806E,
    GL_TEXTURE_DEPTH = 0x8071,
    GL_TEXTURE_BASE_LEVEL = 0x813C,
    GL_RG_INTEGER = 0x8228,
    GL_R8UI = 0x8232,
    GL_R16UI = 0x8234,
    GL_R32UI = 0x8236,
    GL_RG32UI = 0x823C,
    GL_MAX_COMPUTE_SHARED_MEMORY_SIZE = 0x8262,
    GL_TEXTURE0 = 0x84C0,
    GL_ACTIVE_TEXTURE = 0x84E0,
    GL_VERTEX_ARRAY_BINDING = 0x85B5,
    GL_BUFFER_SIZE = 0x8764,
    GL_MAX_DRAW_BUFFERS = 0x8824,
    GL_MAX_TEXTURE_IMAGE_UNITS = 0x8872,
    GL_STREAM_READ = 0x88E1,
    GL_DYNAMIC_COPY = 0x88EA,
    GL_PIXEL_PACK_BUFFER = 0x88EB,
    GL_PIXEL_UNPACK_BUFFER = 0x88EC,
    GL_PIXEL_PACK_BUFFER_BINDING = 0x88ED,
    GL_PIXEL_UNPACK_BUFFER_BINDING = 0x88EF,
    GL_MAX_ARRAY_TEXTURE_LAYERS = 0x88FF,
    GL_SAMPLER_BINDING = 0x8919,
    GL_FRAGMENT_SHADER = 0x8B30,
    GL_VERTEX_SHADER = 0x8B31,
    GL_COMPILE_STATUS = 0x8B81,
    GL_LINK_STATUS = 0x8B82,
    GL_CURRENT_PROGRAM = 0x8B8D,
    GL_TEXTURE_2D_ARRAY = 0x8C1A,
    GL_TEXTURE_BINDING_2D_ARRAY = 0x8C1D,
    GL_RASTERIZER_DISCARD = 0x8C89,
    GL_DRAW_FRAMEBUFFER_BINDING = 0x8CA6,
    GL_READ_FRAMEBUFFER = 0x8CA8,
    GL_DRAW_FRAMEBUFFER = 0x8CA9,
    GL_READ_FRAMEBUFFER_BINDING = 0x8CAA,
    GL_COLOR_ATTACHMENT0 = 0x8CE0,
    GL_FRAMEBUFFER = 0x8D40,
    GL_RGBA32UI = 0x8D70,
    GL_RGBA16UI = 0x8D76,
    GL_RGBA8UI = 0x8D7C,
    GL_RED_INTEGER = 0x8D94,
    GL_RGBA_INTEGER = 0x8D99,
    GL_TEXTURE_SWIZZLE_R = 0x8E42,
    GL_COPY_READ_BUFFER = 0x8F36,
    GL_COPY_READ_BUFFER_BINDING = 0x8F36,
    GL_COPY_WRITE_BUFFER = 0x8F37,
    GL_COPY_WRITE_BUFFER_BINDING = 0x8F37,
    GL_SHADER_STORAGE_BUFFER = 0x90D2,
    GL_SHADER_STORAGE_BUFFER_BINDING = 0x90D3,
    GL_SHADER_STORAGE_BUFFER_START = 0x90D4,
    GL_SHADER_STORAGE_BUFFER_SIZE = 0x90D5,
    GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS = 0x90DB,
    GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS = 0x90DD,
    GL_MAX_SHADER_STORAGE_BLOCK_SIZE = 0x90DE,
    GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT = 0x90DF,
    GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS = 0x90EB,
    GL_COMPUTE_SHADER = 0x91B9,
    GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS = 0x91BC,
    GL_MAX_COMPUTE_WORK_GROUP_COUNT = 0x91BE,
    GL_MAX_COMPUTE_WORK_GROUP_SIZE = 0x91BF,
};
#define GL_ALL_BARRIER_BITS 0xFFFFFFFFU

/* X(the version that brought it, result, name, parameters). The first list is all that fragment
 * shaders need in a context of our own, with every tensor on the host. */
/* clang-format off */
#define GL_DRAWING_FUNCTIONS(X) \
    X(30, void, ActiveTexture, (GLenum)) \
    X(30, void, AttachShader, (GLuint, GLuint)) \
    X(30, void, BindBuffer, (GLenum, GLuint)) \
    X(30, void, BindFramebuffer, (GLenum, GLuint)) \
    X(30, void, BindSampler, (GLuint, GLuint)) \
    X(30, void, BindTexture, (GLenum, GLuint)) \
    X(30, void, BindVertexArray, (GLuint)) \
    X(30, void, ClearBufferuiv, (GLenum, GLint, const GLuint *)) \
    X(30, void, ColorMask, (GLboolean, GLboolean, GLboolean, GLboolean)) \
    X(30, void, CompileShader, (GLuint)) \
    X(30, GLuint, CreateProgram, (void)) \
    X(30, GLuint, CreateShader, (GLenum)) \
    X(30, void, DeleteProgram, (GLuint)) \
    X(30, void, DeleteShader, (GLuint)) \
    X(30, void, DeleteTextures, (GLint, const GLuint *)) \
    X(30, void, Disable, (GLenum)) \
    X(30, void, DrawArrays, (GLenum, GLint, GLint)) \
    X(30, void, Flush, (void)) \
    X(30, void, FramebufferTexture2D, (GLenum, GLenum, GLenum, GLuint, GLint)) \
    X(30, void, FramebufferTextureLayer, (GLenum, GLenum, GLuint, GLint, GLint)) \
    X(30, void, GenFramebuffers, (GLint, GLuint *)) \
    X(30, void, GenSamplers, (GLint, GLuint *)) \
    X(30, void, GenTextures, (GLint, GLuint *)) \
    X(30, void, GenVertexArrays, (GLint, GLuint *)) \
    X(30, GLenum, GetError, (void)) \
    X(30, void, GetIntegerv, (GLenum, GLint *)) \
    X(30, void, GetProgramInfoLog, (GLuint, GLint, GLint *, char *)) \
    X(30, void, GetProgramiv, (GLuint, GLenum, GLint *)) \
    X(30, void, GetShaderInfoLog, (GLuint, GLint, GLint *, char *)) \
    X(30, void, GetShaderiv, (GLuint, GLenum, GLint *)) \
    X(30, GLint, GetUniformLocation, (GLuint, const char *)) \
    X(30, void, LinkProgram, (GLuint)) \
    X(30, void, PixelStorei, (GLenum, GLint)) \
    X(30, void, ReadPixels, (GLint, GLint, GLint, GLint, GLenum, GLenum, void *)) \
    X(30, void, SamplerParameteri, (GLuint, GLenum, GLint)) \
    X(30, void, ShaderSource, (GLuint, GLint, const char *const *, const GLint *)) \
    X(30, void, TexParameteri, (GLenum, GLenum, GLint)) \
    X(30, void, TexStorage2D, (GLenum, GLint, GLenum, GLint, GLint)) \
    X(30, void, TexStorage3D, (GLenum, GLint, GLenum, GLint, GLint, GLint)) \
    X(30, void, TexSubImage2D, (GLenum, GLint, GLint, GLint, GLint, GLint, GLenum, GLenum, \
                                const void *)) \
    X(30, void, TexSubImage3D, (GLenum, GLint, GLint, GLint, GLint, GLint, GLint, GLint, GLenum, \
                                GLenum, const void *)) \
    X(30, void, Uniform1i, (GLint, GLint)) \
    X(30, void, Uniform4uiv, (GLint, GLint, const GLuint *)) \
    X(30, void, UseProgram, (GLuint)) \
    X(30, void, Viewport, (GLint, GLint, GLint, GLint))

#define GL_FUNCTIONS(X) \
    GL_DRAWING_FUNCTIONS(X) \
    X(30, void, BindBufferBase, (GLenum, GLuint, GLuint)) \
    X(30, void, BindBufferRange, (GLenum, GLuint, GLuint, ptrdiff_t, ptrdiff_t)) \
    X(30, void, BufferData, (GLenum, ptrdiff_t, const void *, GLenum)) \
    X(30, void, BufferSubData, (GLenum, ptrdiff_t, ptrdiff_t, const void *)) \
    X(32, void, ColorMaski, (GLuint, GLboolean, GLboolean, GLboolean, GLboolean)) \
    X(30, void, CopyBufferSubData, (GLenum, GLenum, ptrdiff_t, ptrdiff_t, ptrdiff_t)) \
    X(30, void, CopyTexSubImage2D, (GLenum, GLint, GLint, GLint, GLint, GLint, GLint, GLint)) \
    X(30, void, CopyTexSubImage3D, (GLenum, GLint, GLint, GLint, GLint, GLint, GLint, GLint, GLint)) \
    X(30, void, DeleteBuffers, (GLint, const GLuint *)) \
    X(30, void, DeleteFramebuffers, (GLint, const GLuint *)) \
    X(30, void, DeleteSamplers, (GLint, const GLuint *)) \
    X(30, void, DeleteVertexArrays, (GLint, const GLuint *)) \
    X(31, void, DispatchCompute, (GLuint, GLuint, GLuint)) \
    X(30, void, Enable, (GLenum)) \
    X(32, void, Enablei, (GLenum, GLuint)) \
    X(30, void, Finish, (void)) \
    X(30, void, GenBuffers, (GLint, GLuint *)) \
    X(30, void, GetBooleanv, (GLenum, GLboolean *)) \
    X(30, void, GetBufferParameteri64v, (GLenum, GLenum, int64_t *)) \
    X(30, void, GetInteger64i_v, (GLenum, GLuint, int64_t *)) \
    X(30, void, GetInteger64v, (GLenum, int64_t *)) \
    X(30, void, GetIntegeri_v, (GLenum, GLuint, GLint *)) \
    X(31, void, GetTexLevelParameteriv, (GLenum, GLint, GLenum, GLint *)) \
    X(30, void, GetTexParameteriv, (GLenum, GLenum, GLint *)) \
    X(30, GLboolean, IsBuffer, (GLuint)) \
    X(30, GLboolean, IsEnabled, (GLenum)) \
    X(32, GLboolean, IsEnabledi, (GLenum, GLuint)) \
    X(30, GLboolean, IsProgram, (GLuint)) \
    X(30, GLboolean, IsTexture, (GLuint)) \
    X(30, void *, MapBufferRange, (GLenum, ptrdiff_t, ptrdiff_t, GLuint)) \
    X(31, void, MemoryBarrier, (GLuint)) \
    X(30, GLboolean, UnmapBuffer, (GLenum))
/* clang-format on */

#ifdef __wasm__
#define GL_LOADED GL_DRAWING_FUNCTIONS
#else
#define GL_LOADED GL_FUNCTIONS
#endif

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define GL_POINTER(since, Result, name, parameters) Result(GL_CALL *name) parameters;

typedef struct {
    int version; /* 30, 31 or 32; the functions of a later one are NULL, unless an extension has
                    them */
    const char *(GL_CALL *GetString)(GLenum); /* which tells the version, and so is found first */
    GLenum(GL_CALL *GetGraphicsResetStatus)(void); /* or NULL; it may report a reset only once */
    GL_FUNCTIONS(GL_POINTER)
} Gl;

typedef Procedure FindFunction(const char *name);

/* Whether a list of extensions, which may be NULL, has this one. */
bool extensions_have(const char *list, const char *name);

/* For the current context. */
bool gl_load(Gl *gl, FindFunction *find, rst_error *error);

/* Clears the error flags, and returns the one that is likely to have caused the others. */
GLenum gl_take_error(const Gl *gl);

/* Says what an error flag means, and returns false. `doing` is, for example, "uploading". */
bool gl_fail(GLenum flag, const char *doing, rst_error *error);

/* Clears the error flags, and fails if one was set. */
bool gl_check(const Gl *gl, const char *doing, rst_error *error);

static inline GLint gl_integer(const Gl *gl, GLenum name) {
    GLint values[2] = {0}; /* some come in pairs */
    gl->GetIntegerv(name, values);
    return values[0];
}
