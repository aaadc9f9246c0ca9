#include "gles/driver/gl.h"

#include <string.h>

#include "base/text.h"

static bool read_version(Gl *gl, rst_error *error) {
    static const char prefix[] = "OpenGL ES ";
    const char *text = gl->GetString(GL_VERSION);
    if (!text)
        return fail(error, RST_ERROR_SYSTEM, "gles: no GL context is current");
    const char *number = strncmp(text, prefix, strlen(prefix)) ? "" : text + strlen(prefix);
    if (number[0] < '3' || number[0] > '9' || number[1] != '.')
        return fail(error, RST_ERROR_SYSTEM,
                    "gles: the context is '%.80s' but must be OpenGL ES 3.0 or later", text);
    gl->version = number[0] > '3' || number[2] >= '2' ? 32 : number[2] == '1' ? 31 : 30;
    return true;
}

bool extensions_have(const char *list, const char *name) {
    size_t length = strlen(name);
    for (const char *at = list; at && (at = strstr(at, name)); at += length)
        if (at[length] == ' ' || !at[length])
            return true;
    return false;
}

/* The table takes from 3.2 only the state of single draw buffers, which two extensions have too. */
static const char *indexed_suffix(const Gl *gl) {
    const char *list = gl->GetString(GL_EXTENSIONS);
    return extensions_have(list, "GL_OES_draw_buffers_indexed")   ? "OES"
           : extensions_have(list, "GL_EXT_draw_buffers_indexed") ? "EXT"
                                                                  : NULL;
}

/* Any name may resolve, to a stub, so the choice goes by what the driver says that it has. */
static Procedure find_reset_status(const Gl *gl, FindFunction *find) {
    const char *list = gl->GetString(GL_EXTENSIONS);
    return extensions_have(list, "GL_EXT_robustness")   ? find("glGetGraphicsResetStatusEXT")
           : extensions_have(list, "GL_KHR_robustness") ? find("glGetGraphicsResetStatusKHR")
           : gl->version >= 32                          ? find("glGetGraphicsResetStatus")
                                                        : NULL;
}

bool gl_load(Gl *gl, FindFunction *find, rst_error *error) {
#define GL_ROW(since, Result, name, parameters) {"gl" #name, since, offsetof(Gl, name)},
    static const struct {
        const char *name;
        int since;
        size_t offset;
    } functions[] = {GL_LOADED(GL_ROW)};

    *gl = (Gl){.version = 30, .GetString = (const char *(GL_CALL *)(GLenum))find("glGetString")};
    if (!gl->GetString)
        return fail(error, RST_ERROR_SYSTEM, "gles: the driver has no function glGetString");
    if (!read_version(gl, error))
        return false;
    gl->GetGraphicsResetStatus = (GLenum(GL_CALL *)(void))find_reset_status(gl, find);
    for (int i = 0; i < COUNT_OF(functions); i++) {
        const char *suffix = functions[i].since <= gl->version ? ""
                             : functions[i].since == 32        ? indexed_suffix(gl)
                                                               : NULL;
        if (!suffix)
            continue;
        Procedure function = find(phrase("%s%s", functions[i].name, suffix).text);
        if (!function)
            return fail(error, RST_ERROR_SYSTEM, "gles: the driver has no function %s",
                        functions[i].name);
        memcpy((char *)gl + functions[i].offset, &function, sizeof function);
    }
    return true;
}

bool gl_fail(GLenum flag, const char *doing, rst_error *error) {
    if (flag == GL_CONTEXT_LOST)
        return fail(error, RST_ERROR_SYSTEM,
                    "gles: the context was lost while %s, with its tensors; open the device again",
                    doing);
    if (flag == GL_OUT_OF_MEMORY)
        return fail(error, RST_ERROR_MEMORY, "gles: the device ran out of memory while %s", doing);
    return fail(error, RST_ERROR_SYSTEM, "gles: GL error 0x%04X while %s", flag, doing);
}

GLenum gl_take_error(const Gl *gl) {
    enum { MAX_FLAGS = 8 }; /* a broken driver may report one for ever */
    GLenum cause = GL_NO_ERROR;
    for (GLenum i = 0, flag; i < MAX_FLAGS && (flag = gl->GetError()) != GL_NO_ERROR; i++) {
        if (flag == GL_CONTEXT_LOST)
            return flag;
        if (!cause || flag == GL_OUT_OF_MEMORY)
            cause = flag;
    }
    return cause;
}

bool gl_check(const Gl *gl, const char *doing, rst_error *error) {
    GLenum flag = gl_take_error(gl);
    return flag == GL_NO_ERROR || gl_fail(flag, doing, error);
}
