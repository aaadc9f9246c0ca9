/* What goes with fake_egl.c: Mesa under another name. Setting FAKE_RESET resets it once. */
#include <GLES3/gl32.h>
#include <stdlib.h>

const GLubyte *glGetString(GLenum name) {
    return (const GLubyte *)(name == GL_VERSION    ? "OpenGL ES 3.2"
                             : name == GL_RENDERER ? "Fake"
                                                   : "");
}

GLenum glGetGraphicsResetStatus(void) {
    GLenum status = getenv("FAKE_RESET") ? GL_UNKNOWN_CONTEXT_RESET : GL_NO_ERROR;
    unsetenv("FAKE_RESET");
    return status;
}
