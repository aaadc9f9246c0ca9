#include "gles/driver/limits.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "gpu/plan/launch_plan.h"

/* A system resets a GPU that is busy for about two seconds. This is a tenth of that at 10^10
 * instructions a second, and lets one dispatch move 256 MiB of words. */
#define SAFE_WORK (INT64_C(1) << 31)

/* The same at 1.7 * 10^11, for NVIDIA's GPUs. On an H100, flushing after each SAFE_WORK would take
 * a good part of the time. */
#define FAST_WORK (INT64_C(1) << 35)

static const struct {
    const char *name;
    size_t offset;
    int64_t least;    /* that we can work with */
    int64_t standard; /* that every device has */
} fields[] = {
    {"block", offsetof(Limits, block), 1024, 128 << 20},
    {"buffers", offsetof(Limits, buffers), 2, 4},
    {"shared", offsetof(Limits, shared), 256, 16 << 10},
    {"invocations", offsetof(Limits, invocations), 1, 128},
    {"groups", offsetof(Limits, groups), 1, 65535},
    {"side", offsetof(Limits, side), 8, 2048},
    {"layers", offsetof(Limits, layers), 1, 256},
    {"textures", offsetof(Limits, textures), 3, 16},
    {"work", offsetof(Limits, work), 1, SAFE_WORK},
};

enum { STANDARD_ALIGNMENT = 256 };

static int64_t first_of(const Gl *gl, GLenum name) {
    int64_t value = 0;
    gl->GetInteger64i_v(name, 0, &value);
    return value;
}

static void query(Limits *limits, const Gl *gl) {
    GLint viewport[2] = {0};
    gl->GetIntegerv(GL_MAX_VIEWPORT_DIMS, viewport);
    *limits = (Limits){
        .work = SAFE_WORK,
        .side = min64(gl_integer(gl, GL_MAX_TEXTURE_SIZE), min64(viewport[0], viewport[1])),
        .layers = gl_integer(gl, GL_MAX_ARRAY_TEXTURE_LAYERS),
        .textures = min64(gl_integer(gl, GL_MAX_TEXTURE_IMAGE_UNITS), MAX_IN_BATCH)};
    if (gl->version < 31)
        return;
    gl->GetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &limits->block);
    limits->block = limits->block < 0 ? MAX_ADDRESSED : min64(limits->block, MAX_ADDRESSED);
    limits->alignment =
        max64(gl_integer(gl, GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT), SKEW_PERIOD);
    limits->buffers = min64(min64(gl_integer(gl, GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS),
                                  gl_integer(gl, GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS)),
                            MAX_IN_BATCH + 1);
    limits->shared = gl_integer(gl, GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
    limits->invocations = min64(gl_integer(gl, GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS),
                                first_of(gl, GL_MAX_COMPUTE_WORK_GROUP_SIZE));
    limits->groups = first_of(gl, GL_MAX_COMPUTE_WORK_GROUP_COUNT);
    limits->textures = min64(limits->textures, gl_integer(gl, GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS));
}

static void allow_for(Limits *limits, const Quirks *quirks) {
    limits->rejects_readonly = quirks->rejects_readonly;
    if (quirks->is_fast)
        limits->work = FAST_WORK;
    if (quirks->invocations)
        limits->invocations = min64(limits->invocations, quirks->invocations);
    if (quirks->textures)
        limits->textures = min64(limits->textures, quirks->textures);
}

static void lower_field(Limits *limits, int field, int64_t cap) {
    int64_t *value = (int64_t *)((char *)limits + fields[field].offset);
    *value = min64(*value, cap);
}

/* "minimum", or "side=64". */
static bool apply(Limits *limits, const char *item, size_t length, rst_error *error) {
    if (length == strlen("minimum") && strncmp(item, "minimum", length) == 0) {
        for (int i = 0; i < COUNT_OF(fields); i++)
            lower_field(limits, i, fields[i].standard);
        limits->alignment = max64(limits->alignment, STANDARD_ALIGNMENT);
        return true;
    }
    Phrase known;
    Text text = text_over(known.text, sizeof known.text);
    for (int i = 0; i < COUNT_OF(fields); i++) {
        size_t name = strlen(fields[i].name);
        text_add(&text, ", %s=N", fields[i].name);
        if (strncmp(item, fields[i].name, name) != 0 || item[name] != '=')
            continue;
        char *end;
        int64_t cap = strtoll(item + name + 1, &end, 10);
        if (end != item + length || cap < fields[i].least)
            return fail(error, RST_ERROR_SYSTEM,
                        "RESTRIDE_GL_LIMITS has '%.*s' but %s must be a number from %" PRId64 " up",
                        (int)min64((int64_t)length, 40), item, fields[i].name, fields[i].least);
        lower_field(limits, i, cap);
        return true;
    }
    return fail(error, RST_ERROR_SYSTEM,
                "RESTRIDE_GL_LIMITS has '%.*s' but must be a list of: minimum%s",
                (int)min64((int64_t)length, 40), item, known.text);
}

bool limits_find(Limits *limits, const Gl *gl, const Quirks *quirks, rst_error *error) {
    query(limits, gl);
    allow_for(limits, quirks);
    for (const char *item = getenv("RESTRIDE_GL_LIMITS"); item && *item; item += *item == ',') {
        size_t length = strcspn(item, ",");
        if (!apply(limits, item, length, error))
            return false;
        item += length;
    }
    return gl_check(gl, "asking for its limits", error);
}

void limits_describe(const Limits *limits, bool compute, Text *text) {
    if (compute)
        text_add(text,
                 "%" PRId64 " buffers of %s, %" PRId64 " groups of %" PRId64
                 " invocations, %s shared; ",
                 limits->buffers, bytes_text(limits->block).text, limits->groups,
                 limits->invocations, bytes_text(limits->shared).text);
    text_add(text, "%" PRId64 " textures of %" PRId64 " x %" PRId64 " x %" PRId64, limits->textures,
             limits->side, limits->side, limits->layers);
}
