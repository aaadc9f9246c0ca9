/* Writes the demo's input: a .npy file with eight RGB test images. */
#include <stdio.h>

enum { IMAGES = 8, HEIGHT = 720, WIDTH = 1280, HEADER = 128 - 10 };

static void write_batch(FILE *file) {
    char dict[HEADER];
    snprintf(dict, sizeof dict,
             "{'descr': '|u1', 'fortran_order': False, 'shape': (%d, %d, %d, 3)}", IMAGES, HEIGHT,
             WIDTH);
    fprintf(file, "\x93NUMPY\1%c%c%c%-*s\n", 0, HEADER, 0, HEADER - 1, dict);
    for (int y = 0; y < IMAGES * HEIGHT; y++) {
        unsigned char row[WIDTH][3];
        for (int x = 0; x < WIDTH; x++) {
            row[x][0] = (unsigned char)(x / 5);
            row[x][1] = (unsigned char)(y / 3);
            row[x][2] = (unsigned char)(x ^ y);
        }
        fwrite(row, sizeof row, 1, file);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: make_batch FILE.npy\n");
        return 2;
    }
    FILE *file = fopen(argv[1], "wb");
    if (file)
        write_batch(file);
    if (!file || ferror(file) || fclose(file) != 0) {
        perror(argv[1]);
        return 1;
    }
    return 0;
}
