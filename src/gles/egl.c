#include "gles/egl.h"

#include <dlfcn.h>
#include <string.h>

#include "base/text.h"
#include "cpu/sys/pool.h"

enum {
    EGL_OPENGL_ES3_BIT = 0x00000040,
    EGL_SURFACE_TYPE = 0x3033,
    EGL_NONE = 0x3038,
    EGL_RENDERABLE_TYPE = 0x3040,
    EGL_EXTENSIONS = 0x3055,
    EGL_DRAW = 0x3059,
    EGL_READ = 0x305A,
    EGL_CONTEXT_MAJOR_VERSION = 0x3098,
    EGL_OPENGL_ES_API = 0x30A0,
    EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT = 0x3138,
    EGL_PLATFORM_DEVICE_EXT = 0x313F,
    EGL_LOSE_CONTEXT_ON_RESET_EXT = 0x31BF,
    EGL_PLATFORM_SURFACELESS_MESA = 0x31DD,
};

enum { MAX_DEVICES = 64 };

/* Displays are never terminated: the rest of the process may be using the same ones. */
static struct {
    rst_error failure;
    void *library, *gles_library;
    void *devices[MAX_DEVICES];
    GLint device_count;

    FindFunction *GetProcAddress;
    GLint (*GetError)(void);
    const char *(*QueryString)(void *display, GLint name);
    void *(*GetDisplay)(void *native);
    GLuint (*Initialize)(void *display, GLint *major, GLint *minor);
    GLuint (*BindAPI)(GLenum api);
    GLenum (*QueryAPI)(void);
    GLuint (*ChooseConfig)(void *display, const GLint *wanted, void **configs, GLint room,
                           GLint *count);
    void *(*CreateContext)(void *display, void *config, void *shared, const GLint *wanted);
    GLuint (*DestroyContext)(void *display, void *context);
    GLuint (*MakeCurrent)(void *display, void *draw, void *read, void *context);
    void *(*GetCurrentDisplay)(void);
    void *(*GetCurrentContext)(void);
    void *(*GetCurrentSurface)(GLint which);
    void *(*GetPlatformDisplay)(GLenum platform, void *native,
                                const GLint *wanted); /* may be NULL */
} egl;

static void *open_library(const char *name, const char *version) {
    void *library = dlopen(phrase("%s.%s", name, version).text, RTLD_NOW | RTLD_LOCAL);
    return library ? library : dlopen(name, RTLD_NOW | RTLD_LOCAL); /* as Android names it */
}

static void need_symbol(void *pointer, const char *name) {
    void *symbol = dlsym(egl.library, name);
    memcpy(pointer, &symbol, sizeof symbol);
    if (!symbol)
        error_set(&egl.failure, RST_ERROR_SYSTEM, "gles: libEGL has no function %s", name);
}

static bool has_extension(void *display, const char *name) {
    return extensions_have(egl.QueryString(display, EGL_EXTENSIONS), name);
}

static void load(void) {
    if (!(egl.library = open_library("libEGL.so", "1"))) {
        error_set(
            &egl.failure, RST_ERROR_SYSTEM,
            "gles: no GPU driver: libEGL.so.1 cannot be loaded (on Debian, it is in libegl1)");
        return;
    }
#define NEED(name) need_symbol(&egl.name, "egl" #name)
    NEED(GetProcAddress), NEED(GetError), NEED(QueryString), NEED(GetDisplay), NEED(Initialize);
    NEED(BindAPI), NEED(QueryAPI), NEED(ChooseConfig), NEED(CreateContext), NEED(DestroyContext);
    NEED(MakeCurrent), NEED(GetCurrentDisplay), NEED(GetCurrentContext), NEED(GetCurrentSurface);
    if (egl.failure.status != RST_OK)
        return;
    if (!has_extension(NULL, "EGL_KHR_client_get_all_proc_addresses"))
        egl.gles_library = open_library("libGLESv2.so", "2");
    if (has_extension(NULL, "EGL_EXT_platform_base"))
        egl.GetPlatformDisplay = (void *(*)(GLenum, void *, const GLint *))egl.GetProcAddress(
            "eglGetPlatformDisplayEXT");
    Function list = egl.GetPlatformDisplay && has_extension(NULL, "EGL_EXT_platform_device")
                        ? egl.GetProcAddress("eglQueryDevicesEXT")
                        : NULL;
    if (!list ||
        !((GLuint(*)(GLint, void **, GLint *))list)(MAX_DEVICES, egl.devices, &egl.device_count))
        egl.device_count = 0;
}

bool egl_load(rst_error *error) {
    static Once loaded = ONCE_INIT;
    run_once(&loaded, load);
    if (egl.failure.status != RST_OK)
        *error = egl.failure;
    return egl.failure.status == RST_OK;
}

Function egl_find(const char *name) {
    void *symbol = egl.gles_library ? dlsym(egl.gles_library, name) : NULL;
    Function function;
    memcpy(&function, &symbol, sizeof function);
    return symbol ? function : egl.GetProcAddress(name);
}

int egl_device_count(void) {
    return egl.device_count ? egl.device_count : 1;
}

static void *started(void *display) {
    return display && egl.Initialize(display, NULL, NULL) ? display : NULL;
}

/* The first device falls back on the surfaceless platform, or where there is none, as on Android,
 * on the default display. */
static void *open_display(int device) {
    void *display =
        egl.device_count
            ? started(egl.GetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, egl.devices[device], NULL))
            : NULL;
    if (display || device)
        return display;
    if (egl.GetPlatformDisplay && has_extension(NULL, "EGL_MESA_platform_surfaceless"))
        return started(egl.GetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL));
    return started(egl.GetDisplay(NULL));
}

bool egl_context_new(EglBinding *binding, int device, rst_error *error) {
    *binding = (EglBinding){.display = open_display(device), .api = EGL_OPENGL_ES_API};
    if (!binding->display)
        return fail(error, RST_ERROR_SYSTEM,
                    "gles: no GPU driver: EGL cannot open device %d (error 0x%04X)", device,
                    (GLuint)egl.GetError());
    if (!has_extension(binding->display, "EGL_KHR_surfaceless_context"))
        return fail(
            error, RST_ERROR_SYSTEM,
            "gles: device %d lacks EGL_KHR_surfaceless_context; bring a context of your own",
            device);
    static const GLint needs[] = {EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT, EGL_SURFACE_TYPE, 0,
                                  EGL_NONE};
    void *config = NULL;
    GLint count = 0;
    egl.ChooseConfig(binding->display, needs, &config, 1, &count);

    /* Without the second pair, a reset of the GPU could go unnoticed. */
    GLint wanted[] = {EGL_CONTEXT_MAJOR_VERSION, 3,
                      EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT,
                      EGL_LOSE_CONTEXT_ON_RESET_EXT, EGL_NONE};
    GLenum api = egl.QueryAPI();
    egl.BindAPI(binding->api);
    if (has_extension(binding->display, "EGL_EXT_create_context_robustness"))
        binding->context = egl.CreateContext(binding->display, config, NULL, wanted);
    wanted[2] = EGL_NONE;
    if (!binding->context &&
        !(binding->context = egl.CreateContext(binding->display, config, NULL, wanted)))
        error_set(error, RST_ERROR_SYSTEM,
                  "gles: device %d offers no OpenGL ES 3 context (error 0x%04X)", device,
                  (GLuint)egl.GetError());
    egl.BindAPI(api);
    return binding->context != NULL;
}

void egl_context_free(const EglBinding *binding) {
    egl.DestroyContext(binding->display, binding->context);
}

EglBinding egl_current(void) {
    return (EglBinding){egl.GetCurrentDisplay(), egl.GetCurrentContext(),
                        egl.GetCurrentSurface(EGL_DRAW), egl.GetCurrentSurface(EGL_READ),
                        egl.QueryAPI()};
}

bool egl_bind(const EglBinding *binding, const EglBinding *own, rst_error *error) {
    if (binding->context)
        egl.BindAPI(binding->api);
    if (!egl.MakeCurrent(binding->context ? binding->display : own->display, binding->draw,
                         binding->read, binding->context))
        return fail(
            error, RST_ERROR_SYSTEM,
            "gles: EGL cannot make the context current (error 0x%04X): it was lost, or this "
            "thread has one from another window system",
            (GLuint)egl.GetError());
    if (!binding->context)
        egl.BindAPI(binding->api);
    return true;
}
