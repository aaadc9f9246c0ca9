/* Python's pickles, of protocols 2 to 5, as plain data. Nothing is imported or run: a name stays a
 * name, and a call stays a record of what would have been called. */
#pragma once

#include "files/files.h"

enum { PICKLE_MAX_BYTES = 64 << 20, PICKLE_MAX_MEMORY = 192 << 20 };

typedef enum {
    PICKLED_MARK, /* only while it is read */
    PICKLED_NONE,
    PICKLED_BOOL,
    PICKLED_INTEGER, /* of 64 bits */
    PICKLED_NUMBER,  /* any other, without its value */
    PICKLED_BYTES,
    PICKLED_TEXT,
    PICKLED_NAME, /* such as torch.float32 */

    /* These have an object. */
    PICKLED_TUPLE,
    PICKLED_LIST,
    PICKLED_SET,
    PICKLED_DICT,
    PICKLED_CALL,
    PICKLED_REFERENCE, /* to data outside the pickle. Its one item says which */
} PickledKind;

typedef struct {
    PickledKind kind;
    int32_t length; /* of a text or a name, which no zero byte ends */
    union {
        int64_t integer;
        const char *text;
        struct PickledObject *object;
    };
} Pickled;

/* Objects may be shared, and may contain themselves. */
typedef struct PickledObject {
    Pickled *items; /* for a dict or a call, keys and values in turn */
    int64_t count;
    const Pickled *call; /* the function and its arguments */
    bool has_state;      /* which it was given after it was made */
} PickledObject;

typedef struct {
    Arena arena;
    rst_error error;
    int64_t room; /* that is left of PICKLE_MAX_MEMORY */
    Pickled root;
} Pickle;

/* The values point into `bytes`. The caller frees the arena, whether this fails or not. */
bool pickle_read(Pickle *pickle, Files *files, const char *path, const uint8_t *bytes,
                 int64_t size);

/* Whether it is this very text or name. */
bool pickled_is(Pickled value, PickledKind kind, const char *text);
