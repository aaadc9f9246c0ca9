/* restride info */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "input.h"

static void print_type(const Npy *npy) {
    const char *name = rst_dtype_name(npy->dtype);
    if (strcmp(name, "opaque") != 0) {
        bool swapped = npy->dtype != rst_dtype_from_name(name);
        printf("%s%s",
               !swapped                    ? ""
               : npy_native_order() == '<' ? "big-endian "
                                           : "little-endian ",
               name);
        return;
    }
    for (size_t i = 0; i < npy->descr.length; i++) {
        uint8_t byte = (uint8_t)npy->descr.text[i];
        printf(byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
}

static void print_npy(const char *path, const Npy *npy) {
    printf("%s: ", path);
    print_type(npy);
    printf(", shape (");
    for (int i = 0; i < npy->rank; i++)
        printf("%s%" PRId64, i ? ", " : "", npy->shape[i]);
    printf("%s), %s order, ", npy->rank == 1 ? "," : "", npy->fortran_order ? "Fortran" : "C");
    print_bytes(npy->data_bytes);
    printf(", .npy version %d.0\n", npy->version);
}

Exit command_info(const CommandLine *line) {
    if (!line->operand_count)
        return report(EXIT_WRONG_CALL, "info needs a file");
    Exit exit = EXIT_OK;
    for (int i = 0; i < line->operand_count; i++) {
        Input input = {.path = line->operands[i]};
        if (input_load(&input) == EXIT_OK)
            print_npy(input.path, &input.npy);
        else
            exit = EXIT_FAILED;
        input_close(&input);
    }
    return exit;
}
