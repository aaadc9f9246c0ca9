/* From source to a program. */
#include "gles/compile.h"

#include <string.h>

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

bool compile_program(Entry *entry, rst_gles *gles, const LaunchPlan *plan, const Shader *shader,
                     rst_error *error) {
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
