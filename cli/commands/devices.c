/* restride devices */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli.h"

Exit command_devices(const CommandLine *line, Files *files) {
    (void)files;
    if (line->operand_count)
        return report(EXIT_WRONG_CALL, "devices takes no arguments, not '%s'", line->operands[0]);
    rst_device device;
    rst_error error;
    bool has_gpu = false;
    for (int i = 0; rst_device_get(i, &device, &error) == RST_OK; i++) {
        printf("%-14s %s", device.backend, device.description);
        if (strncmp(device.backend, "gles", strlen("gles")) == 0)
            has_gpu = true;
        else
            printf(", %" PRId64 " thread%s", device.threads, device.threads == 1 ? "" : "s");
        printf("\n");
    }
    if (error.status != RST_ERROR_INDEX)
        return report_error(&error, NULL);
    if (!has_gpu) {
        rst_gles_close(rst_gles_open(NULL, &error));
        printf("(no GPU is listed: %s)\n", error.message);
    }
    return EXIT_OK;
}
