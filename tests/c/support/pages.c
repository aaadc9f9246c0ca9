#include "support/pages.h"

#ifdef _WIN32

#include <windows.h>

size_t page_size(void) {
    return 4096;
}

uint8_t *map_area(size_t size) {
    uint8_t *start = VirtualAlloc(NULL, size + 2 * page_size(), MEM_RESERVE, PAGE_NOACCESS);
    return start ? VirtualAlloc(start + page_size(), size, MEM_COMMIT, PAGE_READWRITE) : NULL;
}

void unmap_area(uint8_t *area, size_t size) {
    (void)size;
    VirtualFree(area - page_size(), 0, MEM_RELEASE);
}

#else

#include <sys/mman.h>
#include <unistd.h>

size_t page_size(void) {
    return sysconf(_SC_PAGESIZE);
}

uint8_t *map_area(size_t size) {
    uint8_t *start = mmap(NULL, size + 2 * page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    return start != MAP_FAILED && mprotect(start + page_size(), size, PROT_READ | PROT_WRITE) == 0
               ? start + page_size()
               : NULL;
}

void unmap_area(uint8_t *area, size_t size) {
    munmap(area - page_size(), size + 2 * page_size());
}

#endif
