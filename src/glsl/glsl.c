#include "glsl/glsl.h"

#include <string.h>

#include "base/hash.h"
#include "glsl/writer.h"

enum { FIRST_CAPACITY = 16 << 10 };

static const char vertex_shader[] =
    "#version 300 es\n"
    "void main() {\n"
    "    ivec2 corner = ivec2(gl_VertexID & 1, gl_VertexID >> 1) * 4 - 1;\n"
    "    gl_Position = vec4(corner, 0, 1);\n"
    "}\n";

/* Empties the text. If it did not hold what was last written, it grows. */
static bool make_room(Text *text, Arena *arena) {
    size_t capacity =
        text->length < text->capacity ? text->capacity : 2 * text->length + FIRST_CAPACITY;
    char *data = capacity > text->capacity ? ARENA_NEW(arena, char, (int64_t)capacity) : text->data;
    *text = text_over(data, capacity);
    return data != NULL;
}

/* The number of the shader with this source, which it adds if need be; or -1. */
static int find_shader(LaunchPlan *plan, const Text *source, const PieceBatch *batch,
                       Arena *arena) {
    Shader shader = {.length = (int64_t)source->length,
                     .hash = hash_bytes(source->data, source->length)};
    for (int i = plan->shader_count; i--;)
        if (plan->shaders[i].hash == shader.hash &&
            strcmp(plan->shaders[i].source, source->data) == 0)
            return i;
    for (const Binding *binding = batch->bindings; binding < batch->bindings + batch->binding_count;
         binding++)
        shader.textures +=
            !binding->is_written && !tensor_is_buffer(&plan->tensors[binding->tensor]);
    if (!(shader.source = arena_copy(arena, source->data, shader.length + 1, 1)) ||
        !(plan->shaders = arena_grow(arena, plan->shaders, plan->shader_count, sizeof shader)))
        return -1;
    plan->shaders[plan->shader_count] = shader;
    return plan->shader_count++;
}

/* `body` and `whole` are scratch, which lasts from launch to launch. */
static bool write_launch(LaunchPlan *plan, Launch *launch, Text *body, Text *whole, Arena *arena) {
    ShaderWriter writer;
    do {
        if (!make_room(body, arena))
            return false;
        writer = (ShaderWriter){.plan = plan,
                                .launch = launch,
                                .text = *body,
                                .arg_count = FIXED_ARGS,
                                .args = {{0, -1}, {0, -1}}};
        if (!MAY_COMPUTE || launch->kind == LAUNCH_DRAW)
            emit_fragment(&writer);
        else
            (launch->kind == LAUNCH_TILES ? emit_tiles : emit_gather)(&writer);
        *body = writer.text;
    } while (body->length >= body->capacity);
    do {
        if (!make_room(whole, arena))
            return false;
        emit_whole(&writer, whole);
    } while (whole->length >= whole->capacity);

    if (writer.arg_count > MAX_ARGS)
        return fail(arena->error, RST_ERROR_LIMIT,
                    "plan: a shader needs %d arguments, above the limit of %d", writer.arg_count,
                    MAX_ARGS);
    launch->arg_count = writer.arg_count;
    return (launch->args = arena_copy(arena, writer.args, writer.arg_count, sizeof(Arg))) &&
           (launch->shader = find_shader(plan, whole, &launch->batch, arena)) >= 0;
}

bool glsl_write(LaunchPlan *plan, Arena *arena) {
    Text body = {0}, whole = {0};
    for (const LaunchPass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++)
        for (int64_t i = 0; i < pass->launch_count; i++)
            if (!write_launch(plan, &pass->launches[i], &body, &whole, arena))
                return false;
    plan->vertex_shader = plan->compute || !plan->shader_count ? NULL : vertex_shader;
    return true;
}
