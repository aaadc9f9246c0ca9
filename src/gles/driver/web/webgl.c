/* egl.h in WebAssembly: contexts and functions are imports, which js/src/webgl.ts supplies from
 * WebGL 2. There is one device, and the contexts are ours alone. */
#include <string.h>

#include "base/macros.h"
#include "gles/driver/egl.h"

#define IMPORT(name) __attribute__((import_module("webgl"), import_name(#name)))

IMPORT(ContextNew) void *webgl_context_new(void); /* NULL if there is no WebGL 2 */
IMPORT(ContextFree) void webgl_context_free(void *context);
IMPORT(ContextBind) void webgl_context_bind(void *context);
IMPORT(Renderer) void webgl_renderer(char *text, size_t capacity);

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define DECLARE(since, Result, name, parameters) IMPORT(name) Result webgl##name parameters;
GL_DRAWING_FUNCTIONS(DECLARE)

bool egl_load(rst_error *error) {
    (void)error;
    return true;
}

int egl_device_count(void) {
    return 1;
}

bool egl_context_new(EglBinding *binding, int device, rst_error *error) {
    (void)device;
    *binding = (EglBinding){.context = webgl_context_new()};
    return binding->context ||
           fail(error, RST_ERROR_SYSTEM,
                "gles: there is no WebGL 2 here; the back end 'cpu' works without it");
}

void egl_context_free(const EglBinding *binding) {
    webgl_context_free(binding->context);
}

EglBinding egl_current(void) {
    return (EglBinding){0};
}

bool egl_bind(const EglBinding *binding, const EglBinding *own, rst_error *error) {
    (void)own, (void)error;
    webgl_context_bind(binding->context);
    return true;
}

/* JavaScript has no strings to point at. */
static const char *get_string(GLenum name) {
    static char renderer[128];
    if (name != GL_RENDERER)
        return name == GL_VERSION ? "OpenGL ES 3.0" : "";
    webgl_renderer(renderer, sizeof renderer);
    return renderer;
}

Procedure egl_find(const char *name) {
#define ROW(since, Result, name, parameters) {"gl" #name, (Procedure)webgl##name},
    static const struct {
        const char *name;
        Procedure function;
    } functions[] = {{"glGetString", (Procedure)get_string}, GL_DRAWING_FUNCTIONS(ROW)};

    for (int i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(functions[i].name, name) == 0)
            return functions[i].function;
    return NULL;
}
