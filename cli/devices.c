/* restride devices */
#include <inttypes.h>
#include <stdio.h>

#include "cli.h"

Exit command_devices(const CommandLine *line) {
    if (line->operand_count)
        return report(EXIT_WRONG_CALL, "devices takes no arguments, not '%s'", line->operands[0]);
    rst_device device;
    rst_error error;
    for (int i = 0; rst_device_get(i, &device, &error) == RST_OK; i++)
        printf("%-10s %s, %" PRId64 " thread%s\n", device.backend, device.description,
               device.threads, device.threads == 1 ? "" : "s");
    return error.status == RST_ERROR_INDEX ? EXIT_OK : report_error(&error, NULL);
}
