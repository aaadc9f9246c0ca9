/* What the files for Windows share. */
#pragma once

#include <windows.h>

#include "files/io/os.h"

/* Windows promises that a handle fits 32 bits. */

static inline HANDLE handle_of(int file) {
    return LongToHandle(file); /* NOLINT(performance-no-int-to-ptr) */
}

/* Returns whether a call of the system has worked. If not, this sets errno. */
bool succeeded(BOOL result);

/* Others may read, write, rename and delete the file meanwhile, as on POSIX. */
int open_handle(const char *path, DWORD access, DWORD disposition, DWORD flags);
