/* Stands between the library and the real driver: counts its calls, and can make them fail. */
#pragma once

#include <GLES3/gl32.h>
#include <stdbool.h>

extern struct Spy {
    int objects; /* of every kind that are alive */
    int compiles, launches;
    bool breaks_shaders;
    bool counts_writes;  /* a compute shader adds 1 to each word in place of writing it */
    int failing_storage; /* which allocation from now runs out of memory, from 1 */
    bool is_lost;
    GLenum error;
} spy;

void (*spy_find(const char *name))(void);
