#include "gles/programs.h"

#include <string.h>

#include "gles/object.h"

enum { LOG = 300 };

static bool refuse(const Gl *gl, const char *verb, char *log, rst_error *error) {
    for (char *c = log; (c = strchr(c, '\n'));)
        *c = ' ';
    return gl_check(gl, "compiling a shader", error) &&
           fail(error, RST_ERROR_SYSTEM, "gles: the driver failed to %s a shader: %s", verb, log);
}

static bool attach(const Gl *gl, GLuint program, GLenum stage, const char *source,
                   rst_error *error) {
    GLuint shader = gl->CreateShader(stage);
    GLint compiled = 0;
    char log[LOG] = "";
    gl->ShaderSource(shader, 1, &source, NULL);
    gl->CompileShader(shader);
    gl->GetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
    if (compiled)
        gl->AttachShader(program, shader);
    else
        gl->GetShaderInfoLog(shader, LOG, NULL, log);
    gl->DeleteShader(shader); /* which waits for the program's end */
    return compiled || refuse(gl, "compile", log, error);
}

static bool link_program(const Gl *gl, GLuint program, rst_error *error) {
    GLint linked = 0;
    char log[LOG] = "";
    gl->LinkProgram(program);
    gl->GetProgramiv(program, GL_LINK_STATUS, &linked);
    if (!linked)
        gl->GetProgramInfoLog(program, LOG, NULL, log);
    return linked || refuse(gl, "link", log, error);
}

static bool compile_program(CacheEntry *entry, rst_gles *gles, const LaunchPlan *plan,
                            const Shader *shader, rst_error *error) {
    const Gl *gl = &gles->gl;
    bool compute = plan->compute;
    GLuint program = gl->CreateProgram();
    if (!(compute || attach(gl, program, GL_VERTEX_SHADER, plan->vertex_shader, error)) ||
        !attach(gl, program, compute ? GL_COMPUTE_SHADER : GL_FRAGMENT_SHADER, shader->source,
                error) ||
        !link_program(gl, program, error)) {
        gl->DeleteProgram(program);
        return false;
    }
    gl->UseProgram(program);
    for (int unit = 0; unit < shader->textures; unit++)
        gl->Uniform1i(gl->GetUniformLocation(program, phrase("texture%d", unit).text), unit);
    entry->name = program;
    entry->args = gl->GetUniformLocation(program, "args");
    gles->compiled++;
    return true;
}

/* Unless it is pinned already. NULL when out of memory. */
static CacheEntry *pin(rst_gles *gles, void **held, bool is_program, const void *key, int64_t size,
                       rst_error *error) {
    return *held = *held ? *held : cache_pin(&gles->cache, is_program, key, (size_t)size, error);
}

static bool load_constants(Gpu *gpu, const LaunchPlan *plan, LoadedPrograms *loaded,
                           rst_error *error) {
    const DeviceTensor *tensor = &plan->tensors[constants_tensor(plan)];
    CacheEntry *entry = pin(gles_of(gpu), &loaded->constants, false, plan->constants.bytes,
                            plan->constants.size, error);
    if (!entry)
        return false;
    DeviceObject object = {.name = entry->name};
    if (!entry->name && !(object_make(gpu, &object, tensor, error) &&
                          object_upload(gpu, object, tensor, plan->constants.bytes, error))) {
        object_drop(gpu, &object, tensor);
        return false;
    }
    loaded->constants_object.name = entry->name = object.name;
    return true;
}

bool programs_load(Gpu *gpu, const LaunchPlan *plan, LoadedPrograms *loaded, rst_error *error) {
    rst_gles *gles = gles_of(gpu);
    for (int i = 0; i < plan->shader_count; i++) {
        const Shader *shader = &plan->shaders[i];
        CacheEntry *entry =
            pin(gles, &loaded->programs[i], true, shader->source, shader->length, error);
        if (!entry || (!entry->name && !compile_program(entry, gles, plan, shader, error)))
            return false;
    }
    return !plan->constants.size || load_constants(gpu, plan, loaded, error);
}

void programs_unload(Gpu *gpu, const LaunchPlan *plan, LoadedPrograms *loaded) {
    ProgramCache *cache = &gles_of(gpu)->cache;
    for (int i = 0; i < plan->shader_count; i++)
        cache_unpin(cache, loaded->programs[i]);
    cache_unpin(cache, loaded->constants);
}
