/* The data is the description of a stack, after a byte that gives its pages and their samples. */
#include "container.h"

enum { WIDTH = 4, HEIGHT = 2, MAX_PAGES = 16, MAX_SAMPLES = 3, TEXT = 2, LONG = 4, HEADER = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const uint8_t pixels[MAX_PAGES * HEIGHT * WIDTH * MAX_SAMPLES];
    static Container file;
    if (size < 6 || size > LONGEST_CONTENT) /* a shorter text would lie in its tag */
        return 0;
    uint64_t pages = 1 + data[0] % MAX_PAGES, samples = data[0] & 0x10 ? MAX_SAMPLES : 1,
             bytes = samples * HEIGHT * WIDTH, described = data[0] & 0x20 ? pages : 1;
    file.size = 0;
    PUT(&file, "44", 0x2A4949, HEADER + sizeof pixels + size);
    put_bytes(&file, pixels, sizeof pixels);
    put_bytes(&file, data + 1, size - 1);
    PUT(&file, "1", 0);
    for (uint64_t page = 0; page < pages; page++) {
        const uint64_t tags[][4] = {
            {256, LONG, 1, WIDTH},
            {257, LONG, 1, HEIGHT},
            {258, LONG, 1, 8},
            {262, LONG, 1, samples > 1 ? 2 : 1},
            {page < described ? 270 : 269, TEXT, size, HEADER + sizeof pixels},
            {273, LONG, 1, HEADER + page * bytes},
            {277, LONG, 1, samples},
            {279, LONG, 1, bytes},
        };
        PUT(&file, "2", COUNT_OF(tags));
        for (int i = 0; i < COUNT_OF(tags); i++)
            put_numbers(&file, "2244", tags[i]);
        PUT(&file, "4", page + 1 < pages ? file.size + 4 : 0);
    }
    try_archive(file.bytes, file.size, &formats[TIFF_STACK]);
    return 0;
}
