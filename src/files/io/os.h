/* What files need of the operating system: posix/ and windows/ each have it.
 *
 * An open file is a number, and -1 is none. Paths are UTF-8 on Windows too, as the command's
 * manifest arranges. After a failure, errno tells ENOENT and EEXIST from other causes, and
 * os_failure has the cause in words. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

#ifdef _MSC_VER
#include <string.h>
#define strcasecmp _stricmp
#define strncasecmp _strnicmp
#else
#include <strings.h>
#endif

Phrase os_failure(void);

/* ---- Paths ---- */

/* What follows the last slash. */
const char *path_name(const char *path);

bool path_is_absolute(const char *path);

/* As strcmp, but 0 for resolved paths that name one file, as "a" and "A" do on Windows. */
int path_compare(const char *a, const char *b);

enum { PATH_CAPACITY = 4096 };

/* Gives the absolute path, past any links, of a file that need not exist. Its folder must. */
bool path_resolve(const char *path, char resolved[PATH_CAPACITY]);

/* Calls `visit` with each path that a pattern matches, in any order. False if that returns false,
 * or if memory runs out. */
typedef bool PathVisitor(void *context, const char *path);
bool path_match(const char *pattern, PathVisitor *visit, void *context);

/* For large files, which /tmp often has no room for. */
const char *os_temporary_folder(void);

/* ---- Files by their paths ---- */

typedef struct {
    enum { PLAIN_FILE, FOLDER, BLOCK_DEVICE, OTHER_FILE } kind;
    int64_t size;
    uint64_t device, number; /* which together tell it from any other */
} FileStatus;

static inline bool is_same_file(const FileStatus *a, const FileStatus *b) {
    return a->device == b->device && a->number == b->number;
}

bool os_status(const char *path, FileStatus *status);
bool os_may_write(const char *path);

/* Of the file system that holds a folder; INT64_MAX if it does not tell. */
int64_t os_free_bytes(const char *folder);

/* At once, so that `target` is always one file or the other. Neither may be open. */
bool os_replace(const char *path, const char *target);

/* A signal handler may call this. */
void os_remove(const char *path);

/* Makes the names in a folder last, if its file system can. */
void os_sync_folder(const char *folder);

/* ---- Opening ---- */

int os_open_to_read(const char *path);
int os_open_to_write(const char *path); /* a device or a pipe */

/* The process's standard input. */
int os_input(void);

/* The open file that an output's path stands for, as "-" does; or -1. */
int os_named_stream(const char *path);

int os_duplicate(int file);

/* A new file for the process alone, which vanishes however that ends. */
int os_create_scratch(const char *folder);

/* Fails if there is such a file. */
int os_create(const char *path);

/* A new file that has no name until it gets one. Only Linux has these, and not in every folder. */
int os_create_unnamed(const char *folder);
bool os_give_name(int file, const char *path);

bool os_close(int file);

/* How many files the process may have open. */
int64_t os_max_open(void);

/* ---- Open files ---- */

bool os_status_of(int file, FileStatus *status);

/* Of a file that can seek: its own position, which is then moved to its end. */
bool os_find_end(int file, int64_t *position, int64_t *end);

/* An offset that stands for the file's own position, as a pipe needs. */
enum { IN_TURN = -1 };

/* One call, for up to 1 GiB. These return the bytes that were moved, or -1. */
int64_t os_read(int file, int64_t offset, void *bytes, int64_t size);
int64_t os_write(int file, int64_t offset, const void *bytes, int64_t size);

bool os_sync(int file);

/* ---- Hints, which a system may ignore ---- */

/* Fails only if there is certainly no room. */
bool os_reserve(int file, int64_t size);

void os_start_writing(int file, int64_t offset, int64_t size);
void os_start_reading(int file, int64_t offset, int64_t size);

/* Whether reading here would wait for the disk. Not every file system can tell. */
typedef enum { WARM, MAYBE_COLD, COLD } PageCacheState;
PageCacheState os_cache_state(int file, int64_t offset);
