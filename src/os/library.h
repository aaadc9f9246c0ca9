/* Loading shared libraries at run time. They are never unloaded. */
#pragma once

#include <stdbool.h>

#ifdef _WIN32
#define PATH_SEPARATORS "/\\"
#else
#define PATH_SEPARATORS "/"
#endif

typedef void (*Procedure)(void);

/* By its path, or by a name that the system looks for. NULL on failure. */
void *library_load(const char *name);

typedef struct {
    char text[256];
} LoadFailure;

/* Why that has just failed. */
LoadFailure library_failure(void);

/* NULL if the library lacks it. */
Procedure library_find(void *library, const char *name);

/* Whether the process has more rights than whoever started it and set its environment. */
bool process_is_privileged(void);
