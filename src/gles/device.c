/* Taking turns at a device. */
#include "gles/device.h"

#include "os/system.h"

bool process_check(rst_error *error) {
    static _Atomic int64_t user;
    int64_t self = process_id(), first = 0;
    if (!atomic_compare_exchange_strong(&user, &first, self) && first != self)
        return fail(error, RST_ERROR_SYSTEM,
                    "gles: a GPU cannot be used after fork() from a process that has used one; "
                    "start the child afresh, or use the back end 'cpu'");
    return true;
}

bool device_lock(rst_gles *gles, rst_error *error) {
    if (!process_check(error))
        return false;
    lock_take(&gles->lock);
    return true;
}

void device_unlock(rst_gles *gles) {
    lock_give(&gles->lock);
}

bool device_attach(rst_gles *gles, rst_error *error) {
    if (!gles->is_borrowed) {
        gles->displaced = egl_current();
        return egl_bind(&gles->context, &gles->context, error);
    }
    if (gles->context.context ? egl_current().context != gles->context.context
                              : gles->gl.GetString && !gles->gl.GetString(GL_VERSION))
        return fail(
            error, RST_ERROR_SYSTEM,
            "gles: the context that the device was opened on is not current in this thread");
    return true;
}

void device_detach(rst_gles *gles) {
    if (gles->is_borrowed)
        return;
    if (gles->gl.Flush) /* releasing our context may not do that */
        gles->gl.Flush();
    gles->unflushed = 0;
    egl_bind(&gles->displaced, &gles->context, &(rst_error){0});
}

/* Clears the error flags, and returns the chief one. A loss, however it was reported, is kept. */
static GLenum take_error(rst_gles *gles) {
    const Gl *gl = &gles->gl;
    GLenum flag = gl_take_error(gl);
    if (flag == GL_CONTEXT_LOST || (gl->GetGraphicsResetStatus && gl->GetGraphicsResetStatus()))
        gles->is_lost = true;
    return flag;
}

static bool check_loss(const rst_gles *gles, const char *doing, rst_error *error) {
    return !gles->is_lost || gl_fail(GL_CONTEXT_LOST, doing, error);
}

bool device_enter(rst_gles *gles, rst_error *error) {
    const Gl *gl = &gles->gl;
    if (!device_lock(gles, error))
        return false;
    bool attached = device_attach(gles, error);
    if (attached)
        take_error(gles); /* short of a loss, it is the caller's own */
    if (!check_loss(gles, "idle", error) || !attached) {
        if (attached)
            device_detach(gles);
        device_unlock(gles);
        return false;
    }
    if (MAY_BORROW && gles->is_borrowed) {
        state_save(&gles->state, gl);
        state_clear(gl);
        device_barrier(gles, GL_ALL_BARRIER_BITS); /* for what the caller's shaders wrote */
    }
    gl->BindFramebuffer(GL_FRAMEBUFFER, gles->framebuffer);
    gl->BindVertexArray(gles->vertex_array);
    gles->has_read = false;
    return true;
}

bool device_leave(rst_gles *gles, bool done, const char *doing, rst_error *error) {
    const Gl *gl = &gles->gl;
    bool is_silent = (gles->has_read || !done) && !canary_is_alive(&gles->canary, gl);
    gl->FramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, 0, 0);
    if (cache_overflows(&gles->cache))
        cache_trim(&gles->cache, gl, false);
    if (MAY_BORROW && gles->is_borrowed)
        state_restore(&gles->state, gl);
    else /* PowerVR and Vivante go wrong if contexts are switched while one is bound */
        gl->BindFramebuffer(GL_FRAMEBUFFER, 0);

    GLenum flag = take_error(gles);
    if (is_silent && !flag) /* a flag, as for a lack of memory, would explain the silence */
        gles->is_lost = true;
    done = check_loss(gles, doing, error) && done && (!flag || gl_fail(flag, doing, error));
    device_detach(gles);
    device_unlock(gles);
    return done;
}

void device_barrier(const rst_gles *gles, GLuint bits) {
    if (!gles->gl.MemoryBarrier)
        return;
    gles->gl.MemoryBarrier(bits);
    if (gles->quirks.needs_barrier_flush)
        gles->gl.Flush();
}
