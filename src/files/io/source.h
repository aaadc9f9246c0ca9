/* The bytes of an input file, at any offset. Only a few files are open at a time, and the others
 * are opened again when they are read. What cannot seek is copied to a store first. Nothing is
 * mapped, so a file that shrinks is an error and not a signal. */
#pragma once

#include "files/io/store.h"

typedef struct Source {
    struct Source *next;
    Files *files;
    const char *path;
    int64_t size;

    int file;          /* -1 while it is closed */
    int64_t start;     /* the standard input may have been read in part */
    FileStatus status; /* when it was first opened */
    TemporaryStore copy;
} Source;

/* Whether more is worth reading of a pipe that has given `size` bytes, of which these are the
 * first. */
typedef bool HeadCheck(const uint8_t *head, int64_t size);
enum { HEAD_BYTES = 16 };

/* "-" is the standard input. `wants_more` may be NULL. */
Source *source_open(Files *files, const char *path, HeadCheck *wants_more);

/* Of memory that the caller keeps. */
Source *source_over(Files *files, const char *name, const void *bytes, int64_t size);

/* Fails as truncated unless the file has `needed` bytes for `what`. */
bool source_has(const Source *source, uint64_t needed, const char *what);

bool source_read(Source *source, int64_t offset, void *bytes, int64_t size);

/* For libraries that expect a file: reads as much as there is at `*position`, and moves that on.
 * Returns the count, or -1. */
int64_t source_read_on(Source *source, int64_t *position, void *bytes, uint64_t size);

PageCacheState source_cache_state(Source *source, int64_t offset);

/* Asks the disk for bytes that will soon be read. */
void source_expect(Source *source, int64_t offset, int64_t size);

/* Whether it is this very file. */
bool source_is(const Source *source, const FileStatus *status);

enum { LONGEST_TEXT = 64 << 20 };

/* The whole of a text file. `limit` is at most LONGEST_TEXT. */
const char *source_text(Files *files, const char *path, int64_t limit);

/* Closes the files that are open, until they are next read. */
void sources_let_go(Files *files);

void sources_close(Files *files);
