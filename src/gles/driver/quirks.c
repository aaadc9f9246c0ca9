#include "gles/driver/quirks.h"

#include <string.h>

#include "base/text.h"

/* The first whose name occurs in the renderer's, in lower case, wins. */
static const struct {
    const char *name;
    Quirks quirks;
} drivers[] = {
    {"llvmpipe", {.is_software = true}},
    {"softpipe", {.is_software = true}},
    {"swiftshader", {.is_software = true}},
    {"software", {.is_software = true}},
    {"basic render", {.is_software = true}},

    /* As in TensorFlow Lite's GL delegate, these apply to the whole family. Under Android 8, Mali's
     * compiler fails on `readonly` buffers; older Adrenos go wrong without the flush. */
    {"mali", {.rejects_readonly = true, .invocations = 128}},
    {"adreno", {.needs_barrier_flush = true}},

    /* As in Chromium's list of driver bugs, entry 491. */
    {"powervr", {.textures = 13}},

    {"nvidia", {.is_fast = true}},
};

Quirks quirks_find(const char *renderer) {
    Phrase lower = phrase("%s", renderer);
    for (char *c = lower.text; *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c += 'a' - 'A';
    for (int i = 0; i < COUNT_OF(drivers); i++)
        if (strstr(lower.text, drivers[i].name))
            return drivers[i].quirks;
    return (Quirks){0};
}
