#include "gles/driver/state.h"

static const struct {
    GLenum target, binding;
    int since;
} buffers[SAVED_BUFFERS] = {
    {GL_COPY_READ_BUFFER, GL_COPY_READ_BUFFER_BINDING, 30},
    {GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER_BINDING, 30},
    {GL_PIXEL_PACK_BUFFER, GL_PIXEL_PACK_BUFFER_BINDING, 30},
    {GL_PIXEL_UNPACK_BUFFER, GL_PIXEL_UNPACK_BUFFER_BINDING, 30},
    {GL_SHADER_STORAGE_BUFFER, GL_SHADER_STORAGE_BUFFER_BINDING, 31},
};

/* We want the first two at 1, and the rest at 0. */
static const GLenum pixel_modes[SAVED_PIXEL_MODES] = {
    GL_PACK_ALIGNMENT,      GL_UNPACK_ALIGNMENT,  GL_PACK_ROW_LENGTH,  GL_PACK_SKIP_ROWS,
    GL_PACK_SKIP_PIXELS,    GL_UNPACK_ROW_LENGTH, GL_UNPACK_SKIP_ROWS, GL_UNPACK_SKIP_PIXELS,
    GL_UNPACK_IMAGE_HEIGHT, GL_UNPACK_SKIP_IMAGES};

/* Dithering leaves integers alone, and we attach no depth, stencil or further samples.
 */
static const GLenum switches[SAVED_SWITCHES] = {GL_BLEND, GL_CULL_FACE, GL_SCISSOR_TEST,
                                                GL_RASTERIZER_DISCARD};

void set_color_mask(const Gl *gl, const GLboolean *mask) {
    if (gl->ColorMaski)
        gl->ColorMaski(0, mask[0], mask[1], mask[2], mask[3]);
    else
        gl->ColorMask(mask[0], mask[1], mask[2], mask[3]);
}

void state_save(GlState *state, const Gl *gl) {
    state->is_saved = true;
    state->unit_count = state->block_count = 0;
    state->program = gl_integer(gl, GL_CURRENT_PROGRAM);
    state->active_unit = gl_integer(gl, GL_ACTIVE_TEXTURE);
    state->draw_framebuffer = gl_integer(gl, GL_DRAW_FRAMEBUFFER_BINDING);
    state->read_framebuffer = gl_integer(gl, GL_READ_FRAMEBUFFER_BINDING);
    state->vertex_array = gl_integer(gl, GL_VERTEX_ARRAY_BINDING);
    gl->GetIntegerv(GL_VIEWPORT, state->viewport);
    gl->GetBooleanv(GL_COLOR_WRITEMASK, state->color_mask);
    for (int i = 0; i < SAVED_BUFFERS && buffers[i].since <= gl->version; i++)
        state->buffers[i] = gl_integer(gl, buffers[i].binding);
    for (int i = 0; i < SAVED_PIXEL_MODES; i++)
        state->pixel_modes[i] = gl_integer(gl, pixel_modes[i]);
    for (int i = 0; i < SAVED_SWITCHES; i++)
        state->switches[i] = gl->IsEnabled(switches[i]);
    state->blending = 0;
    for (GLint i = gl->IsEnabledi ? gl_integer(gl, GL_MAX_DRAW_BUFFERS) : 0; i--;)
        state->blending = state->blending << 1 | gl->IsEnabledi(GL_BLEND, (GLuint)i);
}

void state_clear(const Gl *gl) {
    gl->BindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    gl->BindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
    for (int i = 0; i < SAVED_PIXEL_MODES; i++)
        gl->PixelStorei(pixel_modes[i], i < 2);
    for (int i = 0; i < SAVED_SWITCHES; i++)
        gl->Disable(switches[i]);
}

void state_use_unit(GlState *state, const Gl *gl, int unit) {
    for (; state->is_saved && state->unit_count <= unit; state->unit_count++) {
        gl->ActiveTexture(GL_TEXTURE0 + (GLenum)state->unit_count);
        state->units[state->unit_count].flat = gl_integer(gl, GL_TEXTURE_BINDING_2D);
        state->units[state->unit_count].layered = gl_integer(gl, GL_TEXTURE_BINDING_2D_ARRAY);
        state->units[state->unit_count].sampler = gl_integer(gl, GL_SAMPLER_BINDING);
    }
    gl->ActiveTexture(GL_TEXTURE0 + (GLenum)unit);
}

void state_use_block(GlState *state, const Gl *gl, int block) {
    for (; state->is_saved && state->block_count <= block; state->block_count++) {
        GLuint i = (GLuint)state->block_count;
        gl->GetIntegeri_v(GL_SHADER_STORAGE_BUFFER_BINDING, i, &state->blocks[i].buffer);
        gl->GetInteger64i_v(GL_SHADER_STORAGE_BUFFER_START, i, &state->blocks[i].start);
        gl->GetInteger64i_v(GL_SHADER_STORAGE_BUFFER_SIZE, i, &state->blocks[i].size);
    }
}

void state_restore(GlState *state, const Gl *gl) {
    state->is_saved = false;
    for (GLuint i = 0; i < (GLuint)state->unit_count; i++) {
        gl->ActiveTexture(GL_TEXTURE0 + i);
        gl->BindTexture(GL_TEXTURE_2D, (GLuint)state->units[i].flat);
        gl->BindTexture(GL_TEXTURE_2D_ARRAY, (GLuint)state->units[i].layered);
        gl->BindSampler(i, (GLuint)state->units[i].sampler);
    }
    for (GLuint i = 0; i < (GLuint)state->block_count;
         i++) { /* which also sets the plain binding */
        GLuint buffer = (GLuint)state->blocks[i].buffer;
        if (buffer && state->blocks[i].size > 0)
            gl->BindBufferRange(GL_SHADER_STORAGE_BUFFER, i, buffer,
                                (ptrdiff_t)state->blocks[i].start,
                                (ptrdiff_t)state->blocks[i].size);
        else
            gl->BindBufferBase(GL_SHADER_STORAGE_BUFFER, i, buffer);
    }
    for (int i = 0; i < SAVED_BUFFERS && buffers[i].since <= gl->version; i++)
        gl->BindBuffer(buffers[i].target, (GLuint)state->buffers[i]);
    for (int i = 0; i < SAVED_PIXEL_MODES; i++)
        gl->PixelStorei(pixel_modes[i], state->pixel_modes[i]);
    for (int i = 0; i < SAVED_SWITCHES; i++)
        if (state->switches[i] && !(switches[i] == GL_BLEND && gl->Enablei))
            gl->Enable(switches[i]);
    for (GLuint i = 0; gl->Enablei && state->blending >> i; i++)
        if (state->blending >> i & 1)
            gl->Enablei(GL_BLEND, i);
    /* One that was deleted lasted only while it was in use. */
    gl->UseProgram(gl->IsProgram((GLuint)state->program) ? (GLuint)state->program : 0);
    gl->ActiveTexture((GLenum)state->active_unit);
    gl->BindFramebuffer(GL_DRAW_FRAMEBUFFER, (GLuint)state->draw_framebuffer);
    gl->BindFramebuffer(GL_READ_FRAMEBUFFER, (GLuint)state->read_framebuffer);
    gl->BindVertexArray((GLuint)state->vertex_array);
    gl->Viewport(state->viewport[0], state->viewport[1], state->viewport[2], state->viewport[3]);
    set_color_mask(gl, state->color_mask);
}
