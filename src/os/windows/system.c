/* system.h on Windows, where a thread's CPUs are those of one group of at most 64. */
#include "os/system.h"

#include <windows.h>

#include "base/arith.h"
#include "base/bits.h"

enum { MASK, GROUP }; /* the words of an Affinity */

/* A group has a record for each core and for each cache, of which a core has four at most. */
enum { MAX_RECORDS = 64 * 6 };

void system_affinity(Affinity *affinity) {
    GROUP_AFFINITY own = {0};
    GetThreadGroupAffinity(GetCurrentThread(), &own);
    *affinity = (Affinity){{[MASK] = own.Mask, [GROUP] = own.Group}};
}

void system_set_affinity(const Affinity *affinity) {
    GROUP_AFFINITY wanted = {.Mask = (KAFFINITY)affinity->bits[MASK],
                             .Group = (WORD)affinity->bits[GROUP]};
    SetThreadGroupAffinity(GetCurrentThread(), &wanted, NULL);
}

int64_t system_cpus(void) {
    Affinity affinity;
    system_affinity(&affinity);
    return max64(count_ones(affinity.bits[MASK]), 1);
}

int64_t system_quota(void) {
    return INT64_MAX;
}

int64_t system_memory(void) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    return GlobalMemoryStatusEx(&status)
               ? min64((int64_t)status.ullTotalPhys, (int64_t)status.ullTotalVirtual)
               : INT32_MAX;
}

/* Those of the first CPU, as on Linux. */
Caches system_caches(void) {
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION records[MAX_RECORDS];
    DWORD bytes = sizeof records;
    Caches caches = {0, 0};
    if (!GetLogicalProcessorInformation(records, &bytes))
        return caches;
    for (size_t i = 0; i < bytes / sizeof *records; i++) {
        const CACHE_DESCRIPTOR *cache = &records[i].Cache;
        if (records[i].Relationship == RelationCache && records[i].ProcessorMask & 1 &&
            cache->Type != CacheInstruction && (cache->Level == 2 || cache->Level == 3))
            *(cache->Level == 2 ? &caches.second : &caches.third) = cache->Size;
    }
    return caches;
}

int64_t process_id(void) {
    return GetCurrentProcessId();
}
