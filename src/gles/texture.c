/* Textures, and the order of their texels on the host. */
#include <string.h>

#include "base/arith.h"
#include "gles/object.h"

enum {
    STRIP = 1 << 20,  /* bytes of texels that are on the host at a time */
    READ_CHANNEL = 4, /* every device reads integer texels back as four of these */
    READ_TEXEL = 4 * READ_CHANNEL,
};

GLenum texture_format(const Grid *grid) {
    if (grid->lane < 4)
        return grid->lane == 1 ? (grid->packed ? GL_RGBA8UI : GL_R8UI)
               : grid->packed  ? GL_RGBA16UI
                               : GL_R16UI;
    return grid->channels == 1 ? GL_R32UI : grid->channels == 2 ? GL_RG32UI : GL_RGBA32UI;
}

GLenum texture_bind(rst_gles *gles, int unit, GLuint name, const Grid *grid) {
    GLenum target = grid->layers > 1 ? GL_TEXTURE_2D_ARRAY : GL_TEXTURE_2D;
    state_use_unit(&gles->state, &gles->gl, unit);
    gles->gl.BindTexture(target, name);
    return target;
}

void texture_attach(const Gl *gl, GLuint name, const Grid *grid, int64_t layer) {
    if (grid->layers > 1)
        gl->FramebufferTextureLayer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, name, 0, (GLint)layer);
    else
        gl->FramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, name, 0);
}

/* Some whole rows of one layer, on the host. */
typedef struct {
    const Grid *grid;
    uint8_t *texels;
    int64_t channel_bytes, texel_bytes;
    int64_t max_rows, layer, top, rows;
} TexelRows;

static bool strip_init(TexelRows *strip, const Grid *grid, int64_t channel_bytes,
                       int64_t texel_bytes, Arena *arena) {
    int64_t rows = clamp64(STRIP / (grid->width * texel_bytes), 1, grid->height);
    *strip = (TexelRows){grid,
                         arena_buffer(arena, rows * grid->width * texel_bytes),
                         channel_bytes,
                         texel_bytes,
                         rows,
                         0,
                         0,
                         0};
    return strip->texels != NULL;
}

static bool strip_next(TexelRows *strip) {
    if ((strip->top += strip->rows) == strip->grid->height) {
        strip->top = 0;
        strip->layer++;
    }
    strip->rows = min64(strip->max_rows, strip->grid->height - strip->top);
    return strip->layer < strip->grid->layers;
}

INLINE void move_lanes(uint8_t *dst, int64_t dst_step, const uint8_t *src, int64_t src_step,
                       int64_t count, size_t lane) {
    for (int64_t i = 0; i < count; i++)
        memcpy(dst + i * dst_step, src + i * src_step, lane);
}

static void move_any_lanes(uint8_t *dst, int64_t dst_step, const uint8_t *src, int64_t src_step,
                           int64_t count, int64_t lane) {
    if (lane == 1)
        move_lanes(dst, dst_step, src, src_step, count, 1);
    else if (lane == 2)
        move_lanes(dst, dst_step, src, src_step, count, 2);
    else
        move_lanes(dst, dst_step, src, src_step, count, 4);
}

/* Moves the strip's lanes from the tensor, or to it. One of the two pointers is NULL. */
static void strip_exchange(const TexelRows *strip, const uint8_t *from, uint8_t *to) {
    const Grid *grid = strip->grid;
    int64_t first = (strip->layer * grid->height + strip->top) * grid->width;
    int64_t stop = min64(first + strip->rows * grid->width, grid->texels);
    int64_t step = grid->packed ? 2 : grid->channels;
    for (int64_t texel = first, count; texel < stop; texel += count) {
        int64_t y = texel / grid->across, x = texel % grid->across;
        count = grid->packed ? min64(stop - texel, grid->across - x) : stop - texel;
        for (int channel = 0; channel < grid->channels; channel++) {
            int64_t lane = texel * step + channel, lanes = count;
            if (grid->packed) {
                int64_t row = y % grid->down * 2 + channel / 2, column = 2 * x + channel % 2;
                lane = (y / grid->down * grid->rows + row) * grid->columns + column;
                lanes = row < grid->rows ? min64(count, ceil_div(grid->columns - column, 2)) : 0;
            }
            uint8_t *held = strip->texels + (texel - first) * strip->texel_bytes +
                            channel * strip->channel_bytes;
            if (lanes && from)
                move_any_lanes(held, strip->texel_bytes, from + lane * grid->lane,
                               step * grid->lane, lanes, grid->lane);
            else if (lanes && to)
                move_any_lanes(to + lane * grid->lane, step * grid->lane, held, strip->texel_bytes,
                               lanes, grid->lane);
        }
    }
}

bool texture_upload(rst_gles *gles, GLuint name, const Grid *grid, const uint8_t *bytes,
                    rst_error *error) {
    const Gl *gl = &gles->gl;
    GLenum target = texture_bind(gles, 0, name, grid);
    GLenum format = grid->channels == 1   ? GL_RED_INTEGER
                    : grid->channels == 2 ? GL_RG_INTEGER
                                          : GL_RGBA_INTEGER;
    GLenum type = grid->lane == 1   ? GL_UNSIGNED_BYTE
                  : grid->lane == 2 ? GL_UNSIGNED_SHORT
                                    : GL_UNSIGNED_INT;
    Arena arena = arena_new(&gles->cache.allocator, error);
    TexelRows strip;
    bool done = strip_init(&strip, grid, grid->lane, grid->channels * grid->lane, &arena);
    while (done && strip_next(&strip)) {
        memset(strip.texels, 0, (size_t)(strip.rows * grid->width * strip.texel_bytes));
        strip_exchange(&strip, bytes, NULL);
        if (grid->layers > 1)
            gl->TexSubImage3D(target, 0, 0, (GLint)strip.top, (GLint)strip.layer,
                              (GLint)grid->width, (GLint)strip.rows, 1, format, type, strip.texels);
        else
            gl->TexSubImage2D(target, 0, 0, (GLint)strip.top, (GLint)grid->width, (GLint)strip.rows,
                              format, type, strip.texels);
    }
    arena_free(&arena);
    return done;
}

bool texture_download(rst_gles *gles, GLuint name, const Grid *grid, uint8_t *bytes,
                      rst_error *error) {
    const Gl *gl = &gles->gl;
    Arena arena = arena_new(&gles->cache.allocator, error);
    TexelRows strip;
    bool done = strip_init(&strip, grid, READ_CHANNEL, READ_TEXEL, &arena);
    while (done && strip_next(&strip)) {
        texture_attach(gl, name, grid, strip.layer);
        gl->ReadPixels(0, (GLint)strip.top, (GLint)grid->width, (GLint)strip.rows, GL_RGBA_INTEGER,
                       GL_UNSIGNED_INT, strip.texels);
        if ((done = gl_check(gl, "downloading", error)))
            strip_exchange(&strip, NULL, bytes);
    }
    arena_free(&arena);
    return done;
}
