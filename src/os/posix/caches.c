/* For a system that does not tell. */
#include "os/system.h"

Caches system_caches(void) {
    return (Caches){0, 0};
}
