/* An old EGL on top of Mesa's. It has only the default display, and leaves the functions of GL to
 * the libGLESv2 beside it. Like PowerVR's, it crashes on leaving a context that has a framebuffer
 * bound. */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>
#include <stdlib.h>

const char *eglQueryString(EGLDisplay display, EGLint name) {
    (void)name;
    return display ? "EGL_KHR_surfaceless_context" : NULL;
}

EGLDisplay eglGetDisplay(EGLNativeDisplayType native) {
    (void)native;
    return getenv("FAKE_NO_DISPLAY")
               ? EGL_NO_DISPLAY
               : eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
}

EGLBoolean eglMakeCurrent(EGLDisplay display, EGLSurface draw, EGLSurface read,
                          EGLContext context) {
    GLint framebuffer = 0;
    if (eglGetCurrentContext())
        glGetIntegerv(GL_FRAMEBUFFER_BINDING, &framebuffer);
    if (framebuffer)
        abort();
    return ((PFNEGLMAKECURRENTPROC)eglGetProcAddress("eglMakeCurrent"))(display, draw, read,
                                                                        context);
}
