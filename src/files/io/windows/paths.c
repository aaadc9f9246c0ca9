/* The part of os.h that takes paths. */
#include "files/io/windows/win32.h"

#include <errno.h>
#include <shlwapi.h>
#include <stdio.h>
#include <string.h>

#define SEPARATORS "/\\"

static bool has_drive(const char *path) {
    return (*path | 0x20) >= 'a' && (*path | 0x20) <= 'z' && path[1] == ':';
}

const char *path_name(const char *path) {
    path += has_drive(path) ? 2 : 0;
    for (const char *slash; (slash = strpbrk(path, SEPARATORS));)
        path = slash + 1;
    return path;
}

bool path_is_absolute(const char *path) {
    return has_drive(path) || strspn(path, SEPARATORS);
}

int path_compare(const char *a, const char *b) {
    wchar_t first[PATH_CAPACITY], second[PATH_CAPACITY];
    if (!MultiByteToWideChar(CP_UTF8, 0, a, -1, first, PATH_CAPACITY) ||
        !MultiByteToWideChar(CP_UTF8, 0, b, -1, second, PATH_CAPACITY))
        return strcmp(a, b);
    return CompareStringOrdinal(first, -1, second, -1, TRUE) - CSTR_EQUAL;
}

/* A folder can be opened only with this flag. */
static int open_to_ask(const char *path) {
    return open_handle(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

static bool fits(size_t length) {
    if (length < PATH_CAPACITY)
        return true;
    SetLastError(ERROR_FILENAME_EXCED_RANGE);
    return succeeded(FALSE);
}

/* Some drives, such as those in memory, cannot tell a final path. Those have no links either. */
static bool final_path(const char *path, char resolved[PATH_CAPACITY]) {
    int file = open_to_ask(path);
    if (file < 0)
        return false;
    DWORD length = GetFinalPathNameByHandleA(handle_of(file), resolved, PATH_CAPACITY, 0);
    os_close(file);
    if (!length)
        length = GetFullPathNameA(path, PATH_CAPACITY, resolved, NULL);
    return succeeded(length != 0) && fits(length);
}

bool path_resolve(const char *path, char resolved[PATH_CAPACITY]) {
    if (final_path(path, resolved))
        return true;
    char full[PATH_CAPACITY], folder[PATH_CAPACITY];
    DWORD length = errno == ENOENT ? GetFullPathNameA(path, PATH_CAPACITY, full, NULL) : 0;
    if (!length || !fits(length))
        return false;
    const char *name = path_name(full);
    snprintf(folder, sizeof folder, "%.*s", (int)(name - full), full);
    if (!final_path(folder, resolved))
        return false;
    size_t end = strlen(resolved) - !*path_name(resolved); /* a drive's root ends in a separator */
    if (!fits(end + 1 + strlen(name)))
        return false;
    resolved[end] = '\\';
    memcpy(resolved + end + 1, name, strlen(name) + 1);
    return true;
}

/* ---- Patterns ---- */

enum { NAME_CAPACITY = 3 * MAX_PATH }; /* in UTF-8 */

typedef struct {
    PathVisitor *visit;
    void *context;
    char path[PATH_CAPACITY];
} PathSearch;

static bool search_on(PathSearch *search, size_t length, const char *rest);

/* `rest` starts with a part that has wildcards. The system's own matching would also try each
 * file's short name, and take a.tiff for *.tif. Names are listed in UTF-16, since in UTF-8 a long
 * one does not fit the system's record. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each such part */
static bool search_folder(PathSearch *search, size_t length, const char *rest) {
    int part_length = (int)strcspn(rest, SEPARATORS);
    wchar_t all[PATH_CAPACITY], part[MAX_PATH] = {0};
    memcpy(search->path + length, "*", 2);
    if (!MultiByteToWideChar(CP_UTF8, 0, search->path, -1, all, PATH_CAPACITY) ||
        !MultiByteToWideChar(CP_UTF8, 0, rest, part_length, part, MAX_PATH - 1))
        return true;
    WIN32_FIND_DATAW found;
    HANDLE listing = FindFirstFileW(all, &found);
    if (HandleToLong(listing) == -1)
        return true;
    bool done = true;
    do {
        if ((*found.cFileName == '.' && *part != '.') ||
            PathMatchSpecExW(found.cFileName, part, PMSF_DONT_STRIP_SPACES) != S_OK)
            continue;
        int bytes = WideCharToMultiByte(CP_UTF8, 0, found.cFileName, -1, search->path + length,
                                        NAME_CAPACITY, NULL, NULL);
        done = !bytes || search_on(search, length + (size_t)bytes - 1, rest + part_length);
    } while (done && FindNextFileW(listing, &found));
    FindClose(listing);
    return done;
}

/* Goes on from the first `length` bytes of the search's path, with the rest of the pattern. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool search_on(PathSearch *search, size_t length, const char *rest) {
    size_t plain = strncmp(rest, "\\\\?\\", 4) != 0 ? 0 : 4; /* that prefix is no wildcard */
    plain += strcspn(rest + plain, "*?");
    bool has_wildcards = rest[plain];
    while (has_wildcards && plain && !strchr(SEPARATORS ":", rest[plain - 1]))
        plain--;
    if (length + plain + NAME_CAPACITY >= PATH_CAPACITY)
        return true;
    memcpy(search->path + length, rest, plain);
    search->path[length + plain] = '\0';
    if (has_wildcards)
        return search_folder(search, length + plain, rest + plain);
    return GetFileAttributesA(search->path) == INVALID_FILE_ATTRIBUTES ||
           search->visit(search->context, search->path);
}

bool path_match(const char *pattern, PathVisitor *visit, void *context) {
    return search_on(&(PathSearch){visit, context, ""}, 0, pattern);
}

/* ---- Files by their paths ---- */

const char *os_temporary_folder(void) {
    static char folder[PATH_CAPACITY];
    return GetTempPathA(sizeof folder, folder) ? folder : ".";
}

/* Opening a pipe would use up its connection. */
static bool is_pipe(const char *path) {
    return strncasecmp(path, "\\\\.\\pipe\\", 9) == 0;
}

bool os_status(const char *path, FileStatus *status) {
    if (is_pipe(path)) {
        *status = (FileStatus){OTHER_FILE, 0, UINT64_MAX, 0};
        return true;
    }
    int file = open_to_ask(path);
    bool done = file >= 0 && os_status_of(file, status);
    if (file >= 0)
        os_close(file);
    return done;
}

/* To replace a file is to delete it, which most programs forbid while they have it open. That is
 * refused now, and not after other outputs have been replaced. */
bool os_may_write(const char *path) {
    FileStatus status;
    if (is_pipe(path))
        return true;
    bool is_replaced = os_status(path, &status) && status.kind == PLAIN_FILE;
    int file = open_handle(path, GENERIC_WRITE | (is_replaced ? DELETE : 0), OPEN_EXISTING, 0);
    return file >= 0 && os_close(file);
}

int64_t os_free_bytes(const char *folder) {
    ULARGE_INTEGER bytes;
    return GetDiskFreeSpaceExA(folder, &bytes, NULL, NULL) && bytes.QuadPart < INT64_MAX
               ? (int64_t)bytes.QuadPart
               : INT64_MAX;
}

/* Virus scanners and indexers hold a file for a moment after it is written. */
bool os_replace(const char *path, const char *target) {
    enum { TRIES = 10, PAUSE_MS = 100 };
    for (int i = 1; !MoveFileExA(path, target, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH);
         i++) {
        if (i == TRIES ||
            (GetLastError() != ERROR_SHARING_VIOLATION && GetLastError() != ERROR_ACCESS_DENIED))
            return succeeded(FALSE);
        Sleep(PAUSE_MS);
    }
    return true;
}

void os_remove(const char *path) {
    DeleteFileA(path);
}

/* os_replace has seen to that. */
void os_sync_folder(const char *folder) {
    (void)folder;
}
