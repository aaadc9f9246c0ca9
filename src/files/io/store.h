/* Temporary bytes: in memory while all stores together fit in their share of it, and otherwise in a
 * file without a name. */
#pragma once

#include "files/files.h"

typedef enum {
    STORE_NONE,
    STORE_BORROWED,
    STORE_MEMORY,
    STORE_SHARED_FILE,
    STORE_OWN_FILE
} StoreKind;

/* All zero is an empty store, which grows as it is written. */
typedef struct {
    StoreKind kind;
    uint8_t *memory;
    int file;
    int64_t offset; /* in the file */
    int64_t size, capacity;
} TemporaryStore;

/* The part of the memory that stores may hold. */
static inline int64_t stores_share(const Files *files) {
    return files->memory / 8;
}

/* These two make stores that cannot grow. `what` is for a lack of space. */
bool store_new(Files *files, TemporaryStore *store, int64_t size, const char *what);
TemporaryStore store_over(void *memory, int64_t size);

bool store_write(Files *files, TemporaryStore *store, int64_t offset, const void *bytes,
                 int64_t size);
bool store_read(Files *files, const TemporaryStore *store, int64_t offset, void *bytes,
                int64_t size);

/* Leaves it empty. */
void store_free(Files *files, TemporaryStore *store);
