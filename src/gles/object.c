#include "gles/object.h"

#include <string.h>

#include "base/arith.h"

static const int64_t LARGEST_BUFFER = PTRDIFF_MAX / 2; /* leaves room to round up */

enum { DOWNLOAD_CHUNK = 4 << 20 }; /* bytes; a larger staging buffer takes longer to allocate */

static int64_t buffer_size(const Gl *gl, GLuint name) {
    int64_t size = 0;
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, name);
    gl->GetBufferParameteri64v(GL_COPY_WRITE_BUFFER, GL_BUFFER_SIZE, &size);
    return size;
}

/* The size is read back, in case the driver counts it in 32 bits. */
static bool make_buffer(const Gl *gl, GLuint name, const DeviceTensor *tensor) {
    if (tensor->bytes > LARGEST_BUFFER)
        return false;
    int64_t size = ceil_div(tensor->first + tensor->bytes, SKEW_PERIOD) * SKEW_PERIOD;
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, name);
    gl->BufferData(GL_COPY_WRITE_BUFFER, (ptrdiff_t)size, NULL, GL_DYNAMIC_COPY);
    return buffer_size(gl, name) == size;
}

static void make_texture(rst_gles *gles, GLuint name, const Grid *grid) {
    const Gl *gl = &gles->gl;
    GLenum target = texture_bind(gles, 0, name, grid), format = texture_format(grid);
    if (grid->layers > 1)
        gl->TexStorage3D(target, 1, format, (GLint)grid->width, (GLint)grid->height,
                         (GLint)grid->layers);
    else
        gl->TexStorage2D(target, 1, format, (GLint)grid->width, (GLint)grid->height);
    gl->TexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST); /* for the caller's shaders */
    gl->TexParameteri(target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
}

bool object_make(Gpu *gpu, DeviceObject *object, const DeviceTensor *tensor, rst_error *error) {
    rst_gles *gles = gles_of(gpu);
    const Gl *gl = &gles->gl;
    *object = (DeviceObject){.is_ours = tensor->bytes > 0};
    if (!tensor->bytes)
        return true;
    bool made = true;
    (tensor_is_buffer(tensor) ? gl->GenBuffers : gl->GenTextures)(1, &object->name);
    if (tensor_is_buffer(tensor))
        made = make_buffer(gl, object->name, tensor);
    else
        make_texture(gles, object->name, &tensor->grid);
    Phrase doing = phrase("allocating %s", bytes_text(tensor->bytes).text);
    if (gl_check(gl, doing.text, error) && (made || gl_fail(GL_OUT_OF_MEMORY, doing.text, error)))
        return true;
    object_drop(gpu, object, tensor);
    return false;
}

static bool check_buffer(const Gl *gl, GLuint name, const Layout *layout, int64_t offset,
                         const char *who, rst_error *error) {
    int64_t size = buffer_size(gl, name);
    if (offset < -layout->low || layout->high > size - size % WORD - offset)
        return fail(error, RST_ERROR_VALUE,
                    "%s has bytes from %" PRId64 " to %" PRId64 " around offset %" PRId64
                    ", which do not all lie in whole 4-byte words of its buffer of %" PRId64
                    " bytes",
                    who, layout->low, layout->high, offset, size);
    return true;
}

/* A sampler overrides neither of these. */
static bool is_read_plainly(const Gl *gl, GLenum target) {
    GLint value = 0;
    gl->GetTexParameteriv(target, GL_TEXTURE_BASE_LEVEL, &value);
    bool is_plain = value == 0;
    for (GLenum channel = 0; channel < 4; channel++) {
        gl->GetTexParameteriv(target, GL_TEXTURE_SWIZZLE_R + channel, &value);
        is_plain &= (GLenum)value == GL_RED + channel;
    }
    return is_plain;
}

/* OpenGL ES 3.0 cannot say what a texture's size and format are. */
static bool check_texture(rst_gles *gles, GLuint name, const Grid *grid, const char *who,
                          rst_error *error) {
    static const GLenum names[] = {GL_TEXTURE_WIDTH, GL_TEXTURE_HEIGHT, GL_TEXTURE_DEPTH,
                                   GL_TEXTURE_INTERNAL_FORMAT};
    const Gl *gl = &gles->gl;
    const GLint wanted[] = {(GLint)grid->width, (GLint)grid->height, (GLint)grid->layers,
                            (GLint)texture_format(grid)};
    GLenum target = texture_bind(gles, 0, name, grid), flag = gl->GetError();
    if (flag == GL_CONTEXT_LOST)
        return gl_fail(flag, "checking a texture", error);
    if (flag != GL_NO_ERROR)
        return fail(error, RST_ERROR_VALUE, "%s must be a %s", who,
                    grid->layers > 1 ? "GL_TEXTURE_2D_ARRAY" : "GL_TEXTURE_2D");
    if (!is_read_plainly(gl, target))
        return fail(error, RST_ERROR_VALUE,
                    "%s is a texture with a swizzle or a base level, but must have neither", who);
    GLint found[COUNT_OF(names)];
    memcpy(found, wanted, sizeof found);
    for (int i = 0; gl->GetTexLevelParameteriv && i < COUNT_OF(names); i++)
        gl->GetTexLevelParameteriv(target, 0, names[i], &found[i]);
    if (memcmp(found, wanted, sizeof found) != 0)
        return fail(error, RST_ERROR_VALUE,
                    "%s is a texture of %d x %d x %d in format 0x%04X but must be of %d x %d x %d "
                    "in 0x%04X",
                    who, found[0], found[1], found[2], (GLuint)found[3], wanted[0], wanted[1],
                    wanted[2], (GLuint)wanted[3]);
    return true;
}

bool object_adopt(Gpu *gpu, DeviceObject *object, const DeviceTensor *tensor, const Layout *layout,
                  const rst_tensor *given, const char *who, rst_error *error) {
    rst_gles *gles = gles_of(gpu);
    const Gl *gl = &gles->gl;
    int64_t offset = (intptr_t)given->data;
    bool is_buffer = tensor_is_buffer(tensor);
    *object = (DeviceObject){.name = (GLuint)given->handle};
    if (!tensor->bytes)
        return true;
    if (object->name != given->handle || !(is_buffer ? gl->IsBuffer : gl->IsTexture)(object->name))
        return gl_check(gl, "checking a tensor", error) &&
               fail(error, RST_ERROR_VALUE, "%s: %" PRIu64 " is no %s of this device", who,
                    given->handle, is_buffer ? "buffer" : "texture");
    if (!is_buffer && offset)
        return fail(error, RST_ERROR_VALUE, "%s is a texture, so its data must be NULL", who);
    if (!is_buffer)
        return check_texture(gles, object->name, &tensor->grid, who, error);
    if (!check_buffer(gl, object->name, layout, offset, who, error))
        return false;
    object->shift = offset - tensor->origin;
    return true;
}

void object_drop(Gpu *gpu, DeviceObject *object, const DeviceTensor *tensor) {
    const Gl *gl = &gles_of(gpu)->gl;
    if (object->is_ours)
        (tensor_is_buffer(tensor) ? gl->DeleteBuffers : gl->DeleteTextures)(1, &object->name);
    *object = (DeviceObject){0};
}

static ptrdiff_t first_offset(DeviceObject object, const DeviceTensor *tensor) {
    return (ptrdiff_t)(object.shift + tensor->first);
}

bool object_upload(Gpu *gpu, DeviceObject object, const DeviceTensor *tensor, const uint8_t *bytes,
                   rst_error *error) {
    rst_gles *gles = gles_of(gpu);
    const Gl *gl = &gles->gl;
    if (!tensor->bytes)
        return true;
    if (tensor_is_buffer(tensor)) {
        gl->BindBuffer(GL_COPY_WRITE_BUFFER, object.name);
        gl->BufferSubData(GL_COPY_WRITE_BUFFER, first_offset(object, tensor),
                          (ptrdiff_t)tensor->bytes, bytes);
    } else if (!texture_upload(gles, object.name, &tensor->grid, bytes, error)) {
        return false;
    }
    return gl_check(gl, "uploading", error);
}

/* Mapping the tensor's own buffer would be simpler. But NVIDIA's driver then moves that buffer to
 * the host's memory for good, where shaders reach it 25 times more slowly. */
static bool download_buffer(const Gl *gl, GLuint name, ptrdiff_t offset, int64_t size,
                            uint8_t *bytes, rst_error *error) {
    GLuint staging;
    gl->GenBuffers(1, &staging);
    gl->BindBuffer(GL_COPY_READ_BUFFER, name);
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, staging);
    gl->BufferData(GL_COPY_WRITE_BUFFER, (ptrdiff_t)min64(size, DOWNLOAD_CHUNK), NULL,
                   GL_STREAM_READ);
    bool done = gl_check(gl, "downloading", error);
    for (int64_t at = 0; done && at < size; at += DOWNLOAD_CHUNK) {
        ptrdiff_t chunk = (ptrdiff_t)min64(size - at, DOWNLOAD_CHUNK);
        gl->CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, offset + (ptrdiff_t)at, 0,
                              chunk);
        const void *mapped = gl->MapBufferRange(GL_COPY_WRITE_BUFFER, 0, chunk, GL_MAP_READ_BIT);
        done = gl_check(gl, "downloading", error);
        if (done && mapped)
            memcpy(bytes + at, mapped, (size_t)chunk);
        bool intact = mapped && gl->UnmapBuffer(GL_COPY_WRITE_BUFFER);
        done = done && (intact || gl_fail(GL_CONTEXT_LOST, "downloading", error));
    }
    gl->DeleteBuffers(1, &staging);
    return done;
}

bool object_download(Gpu *gpu, DeviceObject object, const DeviceTensor *tensor, uint8_t *bytes,
                     rst_error *error) {
    rst_gles *gles = gles_of(gpu);
    if (!tensor->bytes)
        return true;
    gles->has_read = true;
    return tensor_is_buffer(tensor)
               ? download_buffer(&gles->gl, object.name, first_offset(object, tensor),
                                 tensor->bytes, bytes, error)
               : texture_download(gles, object.name, &tensor->grid, bytes, error);
}

void object_copy(Gpu *gpu, DeviceObject dst, const DeviceTensor *dst_tensor, DeviceObject src,
                 const DeviceTensor *src_tensor) {
    rst_gles *gles = gles_of(gpu);
    const Gl *gl = &gles->gl;
    const Grid *grid = &src_tensor->grid;
    if (tensor_is_buffer(src_tensor) && src_tensor->bytes) {
        gl->BindBuffer(GL_COPY_READ_BUFFER, src.name);
        gl->BindBuffer(GL_COPY_WRITE_BUFFER, dst.name);
        gl->CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER,
                              first_offset(src, src_tensor), first_offset(dst, dst_tensor),
                              (ptrdiff_t)src_tensor->bytes);
    }
    for (GLint layer = 0; layer < grid->layers; layer++) {
        GLenum target = texture_bind(gles, 0, dst.name, grid);
        texture_attach(gl, src.name, grid, layer);
        if (grid->layers > 1)
            gl->CopyTexSubImage3D(target, 0, 0, 0, layer, 0, 0, (GLint)grid->width,
                                  (GLint)grid->height);
        else
            gl->CopyTexSubImage2D(target, 0, 0, 0, 0, 0, (GLint)grid->width, (GLint)grid->height);
    }
}
