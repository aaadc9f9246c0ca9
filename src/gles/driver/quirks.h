/* What a driver does not say about itself, and we know by its name. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool is_software;
    bool is_fast;                  /* one submission may hold more work */
    bool rejects_readonly;         /* as in Limits */
    bool needs_barrier_flush;      /* glFlush must follow each glMemoryBarrier */
    int64_t invocations, textures; /* caps on those limits, or 0 */
} Quirks;

/* By the string GL_RENDERER. */
Quirks quirks_find(const char *renderer);
