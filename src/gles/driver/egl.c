#include "gles/driver/egl.h"

#include <string.h>

#include "os/threads.h"

enum {
    EGL_CONTEXT_RELEASE_BEHAVIOR_NONE_KHR = 0,
    EGL_OPENGL_ES3_BIT = 0x00000040,
    EGL_CONTEXT_RELEASE_BEHAVIOR_KHR = 0x2097,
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
    SharedLibrary library, gles_library;
    void *devices[MAX_DEVICES];
    GLint device_count;

    Procedure(GL_CALL *GetProcAddress)(const char *name);
    GLint(GL_CALL *GetError)(void);
    const char *(GL_CALL *QueryString)(void *display, GLint name);
    void *(GL_CALL *GetDisplay)(void *native);
    GLuint(GL_CALL *Initialize)(void *display, GLint *major, GLint *minor);
    GLuint(GL_CALL *BindAPI)(GLenum api);
    GLenum(GL_CALL *QueryAPI)(void);
    GLuint(GL_CALL *ChooseConfig)(void *display, const GLint *wanted, void **configs, GLint room,
                                  GLint *count);
    void *(GL_CALL *CreateContext)(void *display, void *config, void *shared, const GLint *wanted);
    GLuint(GL_CALL *DestroyContext)(void *display, void *context);
    GLuint(GL_CALL *MakeCurrent)(void *display, void *draw, void *read, void *context);
    void *(GL_CALL *GetCurrentDisplay)(void);
    void *(GL_CALL *GetCurrentContext)(void);
    void *(GL_CALL *GetCurrentSurface)(GLint which);
    void *(GL_CALL *GetPlatformDisplay)(GLenum platform, void *native,
                                        const GLint *wanted); /* may be NULL */
} egl;

static void need_function(void *pointer, const char *name) {
    Procedure function = library_function(&egl.library, name);
    memcpy(pointer, &function, sizeof function);
    if (!function && egl.failure.status == RST_OK)
        error_set(&egl.failure, RST_ERROR_SYSTEM, "gles: no GPU driver: %.300s has no function %s",
                  egl.library.name, name);
}

static bool has_extension(void *display, const char *name) {
    return extensions_have(egl.QueryString(display, EGL_EXTENSIONS), name);
}

static void load(void) {
    if (!library_open_egl(&egl.library, &egl.failure))
        return;
#define NEED(name) need_function(&egl.name, "egl" #name)
    NEED(GetProcAddress), NEED(GetError), NEED(QueryString), NEED(GetDisplay), NEED(Initialize);
    NEED(BindAPI), NEED(QueryAPI), NEED(ChooseConfig), NEED(CreateContext), NEED(DestroyContext);
    NEED(MakeCurrent), NEED(GetCurrentDisplay), NEED(GetCurrentContext), NEED(GetCurrentSurface);
    if (egl.failure.status != RST_OK)
        return;
    if (!has_extension(NULL, "EGL_KHR_client_get_all_proc_addresses"))
        library_open_gles(&egl.gles_library, &egl.library);
    if (has_extension(NULL, "EGL_EXT_platform_base"))
        egl.GetPlatformDisplay =
            (void *(GL_CALL *)(GLenum, void *, const GLint *))egl.GetProcAddress(
                "eglGetPlatformDisplayEXT");
    Procedure list = egl.GetPlatformDisplay && has_extension(NULL, "EGL_EXT_platform_device")
                         ? egl.GetProcAddress("eglQueryDevicesEXT")
                         : NULL;
    if (!list || !((GLuint(GL_CALL *)(GLint, void **, GLint *))list)(MAX_DEVICES, egl.devices,
                                                                     &egl.device_count))
        egl.device_count = 0;
}

bool egl_load(rst_error *error) {
    static Once loaded = ONCE_INIT;
    run_once(&loaded, load);
    if (egl.failure.status != RST_OK)
        *error = egl.failure;
    return egl.failure.status == RST_OK;
}

Procedure egl_find(const char *name) {
    Procedure function = library_function(&egl.gles_library, name);
    return function ? function : egl.GetProcAddress(name);
}

int egl_device_count(void) {
    return egl.device_count ? egl.device_count : 1;
}

static void *started(void *display) {
    return display && egl.Initialize(display, NULL, NULL) ? display : NULL;
}

/* The first device falls back on the surfaceless platform, or where there is none, as on Android
 * and with ANGLE, on the default display. */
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
                    "gles: no GPU driver: %.300s cannot open device %d (error 0x%04X)",
                    egl.library.name, device, (GLuint)egl.GetError());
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

    /* Without the second pair, a reset of the GPU could go unnoticed. But with it, NVIDIA's driver
     * waits for the GPU whenever the context is released, unless the third pair is there too. */
    GLint wanted[] = {EGL_CONTEXT_MAJOR_VERSION,
                      3,
                      EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT,
                      EGL_LOSE_CONTEXT_ON_RESET_EXT,
                      EGL_CONTEXT_RELEASE_BEHAVIOR_KHR,
                      EGL_CONTEXT_RELEASE_BEHAVIOR_NONE_KHR,
                      EGL_NONE};
    ptrdiff_t pairs = !has_extension(binding->display, "EGL_EXT_create_context_robustness") ? 1
                      : !has_extension(binding->display, "EGL_KHR_context_flush_control")   ? 2
                                                                                            : 3;
    GLenum api = egl.QueryAPI();
    egl.BindAPI(binding->api);
    for (; pairs && !binding->context; pairs--) {
        wanted[2 * pairs] = EGL_NONE;
        binding->context = egl.CreateContext(binding->display, config, NULL, wanted);
    }
    if (!binding->context)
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
