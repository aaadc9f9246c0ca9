#include "os/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/auxv.h>
#endif

void *library_load(const char *name) {
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

LoadFailure library_failure(void) {
    LoadFailure failure;
    snprintf(failure.text, sizeof failure.text, "%s", dlerror());
    return failure;
}

Procedure library_find(void *library, const char *name) {
    void *symbol = dlsym(library, name);
    Procedure function;
    memcpy(&function, &symbol, sizeof function);
    return function;
}

bool process_is_privileged(void) {
#ifdef __linux__
    return getauxval(AT_SECURE);
#else
    return getuid() != geteuid() || getgid() != getegid();
#endif
}
