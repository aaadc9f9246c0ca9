/* A transpose in one call. */
#include <restride.h>
#include <stdio.h>

int main(void) {
    float a[2][3] = {{1, 2, 3}, {4, 5, 6}}, b[3][2];
    rst_tensor src = {.data = a, .dtype = RST_FLOAT32, .rank = 2, .shape = (int64_t[]){2, 3}};
    rst_tensor dst = {.data = b, .dtype = RST_FLOAT32, .rank = 2, .shape = (int64_t[]){3, 2}};

    rst_error error;
    if (rst_copy(&dst, &src, (int64_t[]){1, 0}, NULL, &error) != RST_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("the last row of the transpose is %g %g\n", b[2][0], b[2][1]);
    return b[2][0] != 3 || b[2][1] != 6;
}
