/* Stands between the library and the real driver: counts its calls, and can make them fail. */
#pragma once

#include <GLES3/gl32.h>
#include <stdbool.h>

/* How a driver acts once its context is lost. It drops the launch or the read that it was at. */
typedef enum {
    NO_LOSS,
    RAISES_FLAGS,  /* as KHR_robustness says: it drops each command, with GL_CONTEXT_LOST */
    READS_NOTHING, /* as a browser that does not know yet: the same, with no flag */
    READS_ZEROS,   /* the same, but its memory is wiped and can be read */
    READS_OLD,     /* the same, but its memory is intact and can be read */
    RESETS,        /* it goes on working, and only the reset status tells */
    LOSS_COUNT,
} Loss;

extern struct Spy {
    int objects; /* of every kind that are alive */
    int compiles, launches;
    bool breaks_shaders, rejects_readonly;
    int failing_storage; /* which allocation from now runs out of memory, from 1 */
    GLenum error;

    Loss loss;
    int commands_left;   /* launches, clears and reads before it; negative after it */
    GLenum reset_status; /* given once */
    int largest_group;   /* in invocations */
    int mapped_tensors;  /* mappings of buffers that were not made to be read by the host */
    int barriers, flushed_barriers;
    int unflushed, most_unflushed; /* work groups, or rows that were drawn */

    const char *renderer, *version, *extensions; /* NULL for the real ones */
    const char *reset_suffix; /* if not NULL, glGetGraphicsResetStatus works only with this one */
} spy;

void (*spy_find(const char *name))(void);
