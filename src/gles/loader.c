#include "gles/loader.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#include <unistd.h>
#endif
#ifdef __linux__
#include <sys/auxv.h>
#endif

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

typedef struct {
    char text[256];
} Reason;

#ifdef _WIN32

static const char separators[] = "/\\";

static bool is_privileged(void) {
    return false;
}

/* A bare name is looked for beside the program and in the system, not in the working folder. With
 * a path, what the library needs is also looked for beside it, which takes the whole path. */
static void *open_handle(const char *name) {
    if (!strpbrk(name, separators))
        return LoadLibraryExA(name, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    char path[MAX_PATH];
    return LoadLibraryExA(_fullpath(path, name, sizeof path) ? path : name, NULL,
                          LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR);
}

static Reason last_failure(void) {
    Reason reason = {"no reason is known"};
    FormatMessageA(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL, GetLastError(),
                   0, reason.text, sizeof reason.text, NULL);
    reason.text[strcspn(reason.text, "\r\n")] = '\0';
    return reason;
}

Function library_function(const SharedLibrary *library, const char *name) {
    return library->handle ? (Function)GetProcAddress(library->handle, name) : NULL;
}

#else

static const char separators[] = "/";

static bool is_privileged(void) {
#ifdef __linux__
    return getauxval(AT_SECURE);
#else
    return getuid() != geteuid() || getgid() != getegid();
#endif
}

static void *open_handle(const char *name) {
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

static Reason last_failure(void) {
    Reason reason;
    Text text = text_over(reason.text, sizeof reason.text);
    text_add(&text, "%s", dlerror());
    return reason;
}

Function library_function(const SharedLibrary *library, const char *name) {
    void *symbol = library->handle ? dlsym(library->handle, name) : NULL;
    Function function;
    memcpy(&function, &symbol, sizeof function);
    return function;
}

#endif

/* In the folder of `neighbour`, if that has one. */
static bool open_library(SharedLibrary *library, const char *neighbour, const char *name) {
    int folder = (int)strlen(neighbour);
    while (folder && !strchr(separators, neighbour[folder - 1]))
        folder--;
    Text text = text_over(library->name, sizeof library->name);
    text_add(&text, "%.*s%s", folder, neighbour, name);
    return (library->handle = open_handle(library->name)) != NULL;
}

bool library_open_egl(SharedLibrary *egl, rst_error *error) {
    /* Whoever starts a set-user-ID program must not choose the code that it runs. */
    const char *chosen = is_privileged() ? NULL : getenv("RESTRIDE_GL_LIBRARY");
    if (chosen && *chosen)
        return open_library(egl, "", chosen) || fail(error, RST_ERROR_SYSTEM,
                                                     "gles: no GPU driver: RESTRIDE_GL_LIBRARY is "
                                                     "'%.160s', which cannot be loaded (%s)",
                                                     chosen, last_failure().text);
    char attempts[sizeof error->message];
    Text text = text_over(attempts, sizeof attempts);
    for (int i = 0; i < COUNT_OF(egl_names); i++) {
        if (open_library(egl, "", egl_names[i]))
            return true;
        text_add(&text, "%s%s (%s)", i ? " or " : "", egl_names[i], last_failure().text);
    }
    return fail(error, RST_ERROR_SYSTEM,
                "gles: no GPU driver: cannot load %s; %s, or set RESTRIDE_GL_LIBRARY", attempts,
                advice);
}

void library_open_gles(SharedLibrary *gles, const SharedLibrary *egl) {
    for (int i = 0; i < COUNT_OF(gles_names) && !gles->handle; i++)
        open_library(gles, egl->name, gles_names[i]);
}
