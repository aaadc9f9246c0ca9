/* An output file that appears whole or not at all. Its bytes go to a temporary file in the same
 * folder, which then takes its name. Devices, pipes and "-" cannot be replaced, so they are written
 * through. The functions are called in the order in which they stand here. */
#pragma once

#include "files/io/store.h"

typedef struct AtomicFile {
    struct AtomicFile *next;
    Files *files;
    const char *path;   /* as the user gave it */
    const char *target; /* the absolute path to replace, past any links; NULL to write through */
    const char *folder; /* that holds the target, with a slash at its end */
    const char *volatile temporary; /* the name that the new file has meanwhile, if any */
    int stream;                     /* the open file that the path stands for, or -1 */
    int file;

    int64_t size;    /* so far */
    int64_t settled; /* the disk has been asked to write this much */
    bool is_staged;  /* a pipe's bytes are collected first, for a library */
    TemporaryStore stage;
    uint8_t *gathered; /* short writes that follow each other */
    int64_t gathered_at, gathered_size, last_end;
} AtomicFile;

/* Checks the path, and changes nothing. */
AtomicFile *atomic_file_find(Files *files, const char *path);

/* Refuses two that are one file. A device may be given twice, as /dev/null is for the parts that
 * nobody wants. */
bool outputs_are_distinct(Files *files);

/* `size` is what to reserve on the disk, or 0. Libraries write a little at a time, and seek. */
bool atomic_file_begin(AtomicFile *output, int64_t size, bool is_for_library);

/* Unless it has a target or is for a library, each write goes on from the last. */
bool atomic_file_write(AtomicFile *output, int64_t offset, const void *bytes, int64_t size);
bool atomic_file_read(AtomicFile *output, int64_t offset, void *bytes, int64_t size);

/* Says that the bytes before `end` will not change, so that the disk can start on them. */
void atomic_file_settle(AtomicFile *output, int64_t end);

bool atomic_file_sync(AtomicFile *output);

/* After this, only a rename is left to fail; but a kill may leave the temporary file behind. */
bool atomic_file_finish(AtomicFile *output);

bool atomic_file_publish(AtomicFile *output);

/* Makes the new name last. */
void atomic_file_sync_folder(const AtomicFile *output);

/* How many may be begun and not yet synced. */
int64_t outputs_most_open(void);

/* That of the first output with a target, or NULL. */
const char *outputs_folder(const Files *files);

/* Removes the temporary files that have names. A signal handler may call this. */
void outputs_discard(const Files *files);

void outputs_close(Files *files);
