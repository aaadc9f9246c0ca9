#include "gles/driver/loader.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Windows and macOS have no OpenGL ES of their own. Android's libraries have no version. */
#if defined(_WIN32)
static const char *const egl_names[] = {"libEGL.dll"}, *const gles_names[] = {"libGLESv2.dll"};
static const char advice[] = "install ANGLE";
#elif defined(__APPLE__)
static const char *const egl_names[] = {"libEGL.dylib"}, *const gles_names[] = {"libGLESv2.dylib"};
static const char advice[] = "install ANGLE";
#else
static const char *const egl_names[] = {"libEGL.so.1", "libEGL.so"};
static const char *const gles_names[] = {"libGLESv2.so.2", "libGLESv2.so"};
static const char advice[] = "install EGL (on Debian, libegl1)";
#endif

Procedure library_function(const SharedLibrary *library, const char *name) {
    return library->handle ? library_find(library->handle, name) : NULL;
}

/* In the folder of `neighbour`, if that has one. */
static bool open_library(SharedLibrary *library, const char *neighbour, const char *name) {
    int folder = (int)strlen(neighbour);
    while (folder && !strchr(PATH_SEPARATORS, neighbour[folder - 1]))
        folder--;
    Text text = text_over(library->name, sizeof library->name);
    text_add(&text, "%.*s%s", folder, neighbour, name);
    return (library->handle = library_load(library->name)) != NULL;
}

bool library_open_egl(SharedLibrary *egl, rst_error *error) {
    /* Whoever starts a set-user-ID program must not choose the code that it runs. */
    const char *chosen = process_is_privileged() ? NULL : getenv("RESTRIDE_GL_LIBRARY");
    if (chosen && *chosen)
        return open_library(egl, "", chosen) || fail(error, RST_ERROR_SYSTEM,
                                                     "gles: no GPU driver: RESTRIDE_GL_LIBRARY is "
                                                     "'%.160s', which cannot be loaded (%s)",
                                                     chosen, library_failure().text);
    char attempts[sizeof error->message];
    Text text = text_over(attempts, sizeof attempts);
    for (int i = 0; i < COUNT_OF(egl_names); i++) {
        if (open_library(egl, "", egl_names[i]))
            return true;
        text_add(&text, "%s%s (%s)", i ? " or " : "", egl_names[i], library_failure().text);
    }
    return fail(error, RST_ERROR_SYSTEM,
                "gles: no GPU driver: cannot load %s; %s, or set RESTRIDE_GL_LIBRARY", attempts,
                advice);
}

void library_open_gles(SharedLibrary *gles, const SharedLibrary *egl) {
    for (int i = 0; i < COUNT_OF(gles_names) && !gles->handle; i++)
        open_library(gles, egl->name, gles_names[i]);
}
