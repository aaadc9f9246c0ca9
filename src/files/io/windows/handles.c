/* The part of os.h that opens files, and uses them. It goes past the C library, so no byte is taken
 * for the end of a line or of the text. */
#include "files/io/windows/win32.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static DWORD last_failure;

bool succeeded(BOOL result) {
    if (result)
        return true;
    last_failure = GetLastError();
    errno = last_failure == ERROR_FILE_NOT_FOUND || last_failure == ERROR_PATH_NOT_FOUND ? ENOENT
            : last_failure == ERROR_FILE_EXISTS                                          ? EEXIST
                                                                                         : EIO;
    return false;
}

Phrase os_failure(void) {
    Phrase words = phrase("error %lu", last_failure);
    char text[512];
    DWORD flags =
        FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    DWORD length = FormatMessageA(flags, NULL, last_failure, 0, text, sizeof text, NULL);
    while (length && strchr(". \r\n", text[length - 1]))
        length--;
    return length ? phrase("%.*s", (int)length, text) : words;
}

/* ---- Opening ---- */

int open_handle(const char *path, DWORD access, DWORD disposition, DWORD flags) {
    int file = HandleToLong(CreateFileA(path, access,
                                        FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                                        NULL, disposition, flags, NULL));
    succeeded(file != -1);
    return file;
}

int os_open_to_read(const char *path) {
    return open_handle(path, GENERIC_READ, OPEN_EXISTING, 0);
}

int os_open_to_write(const char *path) {
    return open_handle(path, GENERIC_WRITE, OPEN_EXISTING, 0);
}

int os_input(void) {
    return HandleToLong(GetStdHandle(STD_INPUT_HANDLE));
}

/* A process without the stream gets 0, which fails when it is used. */
int os_named_stream(const char *path) {
    int file = HandleToLong(GetStdHandle(STD_OUTPUT_HANDLE));
    return strcmp(path, "-") != 0 ? -1 : file < 0 ? 0 : file;
}

int os_duplicate(int file) {
    HANDLE self = GetCurrentProcess(), copy;
    return succeeded(
               DuplicateHandle(self, handle_of(file), self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS))
               ? HandleToLong(copy)
               : -1;
}

int os_create_scratch(const char *folder) {
    static unsigned serial;
    char path[PATH_CAPACITY];
    int file;
    do {
        snprintf(path, sizeof path, "%.4000s%s.restride-%lu-s%u", folder,
                 *path_name(folder) ? "\\" : "", GetCurrentProcessId(), serial++);
        file = open_handle(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                           FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
    } while (file < 0 && errno == EEXIST);
    return file;
}

/* Not every folder lets its files' permissions be changed. */
int os_create(const char *path) {
    DWORD access = GENERIC_READ | GENERIC_WRITE;
    int file = open_handle(path, access | WRITE_DAC, CREATE_NEW, 0);
    if (file < 0 && last_failure == ERROR_ACCESS_DENIED)
        file = open_handle(path, access, CREATE_NEW, 0);
    return file;
}

int os_create_unnamed(const char *folder) {
    return (void)folder, -1;
}

bool os_give_name(int file, const char *path) {
    return (void)file, (void)path, false;
}

bool os_close(int file) {
    return succeeded(CloseHandle(handle_of(file)));
}

int64_t os_max_open(void) {
    return 1 << 24;
}

/* ---- Open files ---- */

bool os_status_of(int file, FileStatus *status) {
    DWORD type = GetFileType(handle_of(file));
    *status = (FileStatus){OTHER_FILE, 0, UINT64_MAX, (uint64_t)file};
    if (type != FILE_TYPE_DISK)
        return succeeded(type != FILE_TYPE_UNKNOWN);
    BY_HANDLE_FILE_INFORMATION own;
    if (!succeeded(GetFileInformationByHandle(handle_of(file), &own)))
        return false;
    *status =
        (FileStatus){own.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? FOLDER : PLAIN_FILE,
                     (int64_t)own.nFileSizeHigh << 32 | own.nFileSizeLow, own.dwVolumeSerialNumber,
                     (uint64_t)own.nFileIndexHigh << 32 | own.nFileIndexLow};
    return true;
}

static bool seek(int file, DWORD whence, int64_t *position) {
    LARGE_INTEGER reached = {0};
    BOOL done = SetFilePointerEx(handle_of(file), reached, &reached, whence);
    *position = reached.QuadPart;
    return succeeded(done);
}

bool os_find_end(int file, int64_t *position, int64_t *end) {
    return seek(file, FILE_CURRENT, position) && seek(file, FILE_END, end);
}

static OVERLAPPED *place_at(OVERLAPPED *place, int64_t offset) {
    *place = (OVERLAPPED){0};
    place->Offset = (DWORD)offset;
    place->OffsetHigh = (DWORD)(offset >> 32);
    return offset == IN_TURN ? NULL : place;
}

/* The ends of a file and of a pipe both come as errors. */
int64_t os_read(int file, int64_t offset, void *bytes, int64_t size) {
    OVERLAPPED place;
    DWORD count;
    if (succeeded(ReadFile(handle_of(file), bytes, (DWORD)size, &count, place_at(&place, offset))))
        return count;
    return last_failure == ERROR_HANDLE_EOF || last_failure == ERROR_BROKEN_PIPE ? 0 : -1;
}

int64_t os_write(int file, int64_t offset, const void *bytes, int64_t size) {
    OVERLAPPED place;
    DWORD count;
    return succeeded(
               WriteFile(handle_of(file), bytes, (DWORD)size, &count, place_at(&place, offset)))
               ? (int64_t)count
               : -1;
}

bool os_sync(int file) {
    return succeeded(FlushFileBuffers(handle_of(file)));
}

/* ---- Hints ---- */

bool os_reserve(int file, int64_t size) {
    FILE_ALLOCATION_INFO room = {.AllocationSize.QuadPart = size};
    return succeeded(SetFileInformationByHandle(handle_of(file), FileAllocationInfo, &room,
                                                sizeof room)) ||
           last_failure != ERROR_DISK_FULL;
}

void os_start_writing(int file, int64_t offset, int64_t size) {
    (void)file, (void)offset, (void)size;
}

void os_start_reading(int file, int64_t offset, int64_t size) {
    (void)file, (void)offset, (void)size;
}

PageCacheState os_cache_state(int file, int64_t offset) {
    return (void)file, (void)offset, MAYBE_COLD;
}
