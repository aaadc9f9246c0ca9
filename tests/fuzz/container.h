/* Few mutations would keep a container whole. So some targets put their data into one of ours. */
#pragma once

#include <string.h>

#include "archive.h"

typedef struct {
    uint8_t bytes[1 << 16];
    size_t size;
} Container;

enum { LONGEST_CONTENT = 1 << 14 };

static inline void put_bytes(Container *file, const void *bytes, size_t size) {
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
}

/* Little-endian, with as many bytes for each as its digit in `sizes` says. */
static inline void put_numbers(Container *file, const char *sizes, const uint64_t *numbers) {
    for (; *sizes; sizes++, numbers++)
        for (int i = 0; i < *sizes - '0'; i++)
            file->bytes[file->size++] = (uint8_t)(*numbers >> 8 * i);
}
#define PUT(file, sizes, ...) put_numbers(file, sizes, (uint64_t[]){__VA_ARGS__})

typedef struct {
    const char *name;
    const void *bytes;
    size_t size;
    size_t offset; /* is set */
} Content;

static inline uint32_t checksum(const Content *content) {
    uint32_t crc = ~0U;
    for (size_t bit = 0; bit < 8 * content->size; bit++)
        crc = crc >> 1 ^
              ((crc ^ ((const uint8_t *)content->bytes)[bit / 8] >> bit % 8) & 1) * 0xEDB88320;
    return ~crc;
}

/* A zip archive that stores them as they are. */
static inline void try_zipped(Content *contents, int count, const Format *format) {
    static Container file;
    file.size = 0;
    for (Content *at = contents; at < contents + count; at++) {
        at->offset = file.size;
        PUT(&file, "4284444", 0x04034B50, 20, 0, checksum(at), at->size, at->size,
            strlen(at->name));
        put_bytes(&file, at->name, strlen(at->name));
        put_bytes(&file, at->bytes, at->size);
    }
    size_t directory = file.size;
    for (const Content *at = contents; at < contents + count; at++) {
        PUT(&file, "42284446624", 0x02014B50, 20, 20, 0, checksum(at), at->size, at->size,
            strlen(at->name), 0, 0, at->offset);
        put_bytes(&file, at->name, strlen(at->name));
    }
    PUT(&file, "4422442", 0x06054B50, 0, count, count, file.size - directory, directory, 0);
    try_archive(file.bytes, file.size, format);
}
