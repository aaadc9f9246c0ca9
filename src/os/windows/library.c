#include "os/library.h"

#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* A bare name is looked for beside the program and in the system, not in the working folder. With
 * a path, what the library needs is also looked for beside it, which takes the whole path. */
void *library_load(const char *name) {
    if (!strpbrk(name, PATH_SEPARATORS))
        return LoadLibraryExA(name, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    char path[MAX_PATH];
    return LoadLibraryExA(_fullpath(path, name, sizeof path) ? path : name, NULL,
                          LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR);
}

LoadFailure library_failure(void) {
    LoadFailure failure = {"no reason is known"};
    FormatMessageA(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL, GetLastError(),
                   0, failure.text, sizeof failure.text, NULL);
    failure.text[strcspn(failure.text, "\r\n")] = '\0';
    return failure;
}

Procedure library_find(void *library, const char *name) {
    return (Procedure)GetProcAddress(library, name);
}

bool process_is_privileged(void) {
    return false;
}
