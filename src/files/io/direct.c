#include "files/io/direct.h"

#if defined(__linux__) && !defined(__ANDROID__) /* which may kill a process for these calls */

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    BLOCK = 4096, /* offsets, sizes and addresses must be multiples of the disk's own */
    SLOT = 64 << 10,
    DEPTH = 32,
};

/* The kernel's records, which not every C library has a header for. Zero is the code of a read. */
typedef struct {
    uint64_t tag, unused;
    uint32_t code, file;
    uint64_t buffer, bytes;
    int64_t offset;
    uint64_t more_unused[2];
} AioCall;

typedef struct {
    uint64_t tag, call;
    int64_t result, unused;
} AioEvent;

/* A read of whole blocks, of which `size` bytes after the first `skip` are wanted. */
typedef struct {
    AioCall call;
    uint8_t *destination;
    int64_t skip, size;
} ReadRequest;

/* It is kept, because the kernel takes many milliseconds to destroy a context. */
typedef struct ReadQueue {
    _Alignas(BLOCK) uint8_t slots[DEPTH][SLOT];
    ReadRequest requests[DEPTH];
    AioCall *idle[DEPTH];
    int idle_count;
    unsigned long context;
} ReadQueue;

static bool queue_open(Files *files) {
    ReadQueue *queue = files->queue = aligned_alloc(BLOCK, sizeof *queue);
    if (!queue)
        return false;
    for (int i = 0; i < DEPTH; i++) {
        queue->requests[i].call =
            (AioCall){.tag = (unsigned)i, .buffer = (uintptr_t)queue->slots[i]};
        queue->idle[i] = &queue->requests[i].call;
    }
    queue->idle_count = DEPTH;
    queue->context = 0;
    return syscall(SYS_io_setup, (long)DEPTH, &queue->context) == 0;
}

/* What is yet to be asked for. */
typedef struct {
    Runs runs;
    int64_t done; /* of the current run */
    uint8_t *destination;
} PendingRuns;

static bool submit(ReadQueue *queue, int file, PendingRuns *rest) {
    long count = 0;
    for (; queue->idle_count && rest->runs.left; count++) {
        ReadRequest *request = &queue->requests[queue->idle[--queue->idle_count]->tag];
        int64_t offset = rest->runs.offset + rest->done;
        request->destination = rest->destination;
        request->skip = offset % BLOCK;
        request->size = min64(rest->runs.bytes - rest->done, SLOT - request->skip);
        request->call.file = (uint32_t)file;
        request->call.offset = offset - request->skip;
        request->call.bytes = (uint64_t)ceil_div(request->skip + request->size, BLOCK) * BLOCK;
        rest->destination += request->size;
        if ((rest->done += request->size) == rest->runs.bytes) {
            rest->done = 0;
            runs_next(&rest->runs);
        }
    }
    AioCall *ascending[DEPTH];
    for (long i = 0; i < count; i++)
        ascending[i] = queue->idle[queue->idle_count + count - 1 - i];
    return !count || syscall(SYS_io_submit, queue->context, count, ascending) == count;
}

/* Waits for half of the queue, so that the disk has the other half to do meanwhile. */
static bool collect(ReadQueue *queue) {
    AioEvent events[DEPTH];
    long least = (long)min64(DEPTH - queue->idle_count, DEPTH / 2);
    long count = syscall(SYS_io_getevents, queue->context, least, (long)DEPTH, events, NULL);
    for (long i = 0; i < count; i++) {
        ReadRequest *request = &queue->requests[events[i].tag];
        if (events[i].result < request->skip + request->size)
            return false;
        memcpy(request->destination, queue->slots[events[i].tag] + request->skip,
               (size_t)request->size);
        queue->idle[queue->idle_count++] = &request->call;
    }
    return count >= 0 || errno == EINTR;
}

bool direct_read(Files *files, int file, Runs runs, uint8_t *bytes) {
    if (files->needs_cache)
        return false;
    /* Opened anew, because its flags may be shared with another process. */
    file = open(phrase("/proc/self/fd/%d", file).text, O_RDONLY | O_DIRECT | O_CLOEXEC);
    bool works = file >= 0 && (files->queue || queue_open(files));
    PendingRuns rest = {.runs = runs};
    rest.destination = bytes;
    while (works && (rest.runs.left || files->queue->idle_count < DEPTH))
        works = submit(files->queue, file, &rest) && collect(files->queue);
    if ((files->needs_cache = !works))
        direct_close(files);
    if (file >= 0)
        close(file);
    return works;
}

void direct_close(Files *files) {
    if (files->queue && files->queue->context) /* this waits for reads that are under way */
        syscall(SYS_io_destroy, files->queue->context);
    free(files->queue);
    files->queue = NULL;
}

#else

bool direct_read(Files *files, int file, Runs runs, uint8_t *bytes) {
    return (void)files, (void)file, (void)runs, (void)bytes, false;
}

void direct_close(Files *files) {
    (void)files;
}

#endif
