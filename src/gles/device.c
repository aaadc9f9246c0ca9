/* Taking turns at a device. */
#include "gles/device.h"

#include <unistd.h>

bool process_check(rst_error *error) {
    static _Atomic pid_t user;
    pid_t self = getpid(), first = 0;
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
    if (!gles->is_borrowed)
        egl_bind(&gles->displaced, &gles->context, &(rst_error){0});
}

bool device_enter(rst_gles *gles, rst_error *error) {
    const Gl *gl = &gles->gl;
    if (!device_lock(gles, error))
        return false;
    bool attached = device_attach(gles, error);
    if (!attached || !gl_forget(gl, error)) {
        if (attached)
            device_detach(gles);
        device_unlock(gles);
        return false;
    }
    if (MAY_BORROW && gles->is_borrowed) {
        state_save(&gles->state, gl);
        state_clear(gl);
    }
    gl->BindFramebuffer(GL_FRAMEBUFFER, gles->framebuffer);
    gl->BindVertexArray(gles->vertex_array);
    return true;
}

bool device_leave(rst_gles *gles, bool done, const char *doing, rst_error *error) {
    const Gl *gl = &gles->gl;
    gl->FramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, 0, 0);
    if (cache_overflows(&gles->cache))
        cache_trim(&gles->cache, gl, false);
    if (MAY_BORROW && gles->is_borrowed)
        state_restore(&gles->state, gl);
    done &= gl_check(gl, doing, done ? error : &(rst_error){0});
    device_detach(gles);
    device_unlock(gles);
    return done;
}
