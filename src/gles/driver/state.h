/* The GL state that we change, so that a caller's context gets it back. */
#pragma once

#include "gles/driver/gl.h"
#include "gpu/plan/launch_plan.h"

enum { SAVED_BUFFERS = 5, SAVED_PIXEL_MODES = 10, SAVED_SWITCHES = 4 };

typedef struct {
    bool is_saved;
    GLint program, active_unit, draw_framebuffer, read_framebuffer, vertex_array, viewport[4];
    GLint buffers[SAVED_BUFFERS], pixel_modes[SAVED_PIXEL_MODES];
    GLboolean switches[SAVED_SWITCHES], color_mask[4];
    uint64_t blending; /* by draw buffer, where they can differ */

    /* These are many, so each is saved when it is first changed. */
    int unit_count, block_count;
    struct {
        GLint flat, layered, sampler;
    } units[MAX_BINDINGS];
    struct {
        GLint buffer;
        int64_t start, size;
    } blocks[MAX_BINDINGS];
} GlState;

void state_save(GlState *state, const Gl *gl);
void state_restore(GlState *state, const Gl *gl);

/* Switches off all that would change a draw or a transfer. */
void state_clear(const Gl *gl);

/* Makes a texture unit the active one. */
void state_use_unit(GlState *state, const Gl *gl, int unit);

/* Before a storage block's binding changes. */
void state_use_block(GlState *state, const Gl *gl, int block);

/* Of the first draw buffer alone, where they can differ. */
void set_color_mask(const Gl *gl, const GLboolean *mask);
