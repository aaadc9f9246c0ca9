/* restride info */
#include <stdio.h>

#include "input.h"

static void print_entry(const Entry *entry) {
    rst_tensor tensor = entry_seen(entry);
    if (entry->foreign) {
        print_name(entry->foreign);
    } else {
        print_tensor(entry->archive->files, &tensor);
        printf(", %s order", entry->is_fortran ? "Fortran" : tensor.strides ? "permuted" : "C");
    }
    printf(", %s", bytes_text(entry->bytes).text);
}

static void print_plainly(const Archive *archive) {
    print_name(archive->source->path);
    printf(": ");
    if (archive->count == 1 && !archive->entries[0]->name) {
        print_entry(archive->entries[0]);
        printf(", %s\n", archive->variant);
        return;
    }
    int64_t bytes = 0;
    for (int64_t i = 0; i < archive->count; i++)
        bytes += min64(archive->entries[i]->bytes, INT64_MAX - bytes);
    printf("%" PRId64 " tensor%s, %s, %s\n", archive->count, plural(archive->count),
           bytes_text(bytes).text, archive->variant);
    for (int64_t i = 0; i < archive->count; i++) {
        printf("  ");
        print_name(archive->entries[i]->name);
        printf(": ");
        print_entry(archive->entries[i]);
        printf("\n");
    }
    for (int64_t i = 0; i < archive->metadata.count; i++) {
        printf("  metadata ");
        print_name(archive->metadata.items[i].key);
        printf(" = ");
        print_name(archive->metadata.items[i].json);
        printf("\n");
    }
}

static void print_member(const char *key, const char *value) {
    printf("\"%s\": ", key);
    if (value)
        print_json(value);
    else
        printf("null");
    printf(", ");
}

static void print_entry_as_json(const Entry *entry) {
    rst_tensor tensor = entry_seen(entry);
    printf("{");
    print_member("name", entry->name);
    print_member("dtype", entry->foreign ? NULL : type_name(entry->archive->files, tensor.dtype));
    printf("\"shape\": %s", entry->foreign ? "null" : "[");
    for (int i = 0; !entry->foreign && i < tensor.rank; i++)
        printf("%s%" PRId64, i ? ", " : "", tensor.shape[i]);
    printf("%s, ", entry->foreign ? "" : "]");
    if (entry->archive->index)
        print_member("shard", path_name(entry->archive->source->path));
    if (entry->foreign)
        print_member("problem", entry->foreign);
    printf("\"bytes\": %" PRId64 ", \"big_endian\": %s, \"fortran_order\": %s}", entry->bytes,
           type_is_big_endian(tensor.dtype) ? "true" : "false",
           entry->is_fortran ? "true" : "false");
}

static void print_as_json(const Archive *archive) {
    printf("{");
    print_member("path", archive->source->path);
    print_member("format", archive->format->name);
    printf("\"metadata\": {");
    for (int64_t i = 0; i < archive->metadata.count; i++) {
        printf("%s", i ? ", " : "");
        print_json(archive->metadata.items[i].key);
        printf(": %s", archive->metadata.items[i].json);
    }
    printf("}, \"tensors\": [");
    for (int64_t i = 0; i < archive->count; i++) {
        printf("%s\n    ", i ? "," : "");
        print_entry_as_json(archive->entries[i]);
    }
    printf("\n  ]}");
}

/* It goes on past a file that it cannot read. */
Exit command_info(const CommandLine *line, Files *files) {
    if (!line->operand_count)
        return report(EXIT_WRONG_CALL, "info needs a file");
    Inputs inputs;
    Exit exit = inputs_parse(&inputs, files, line->operands, line->operand_count, false);
    if (exit)
        return exit;
    int printed = 0;
    for (int i = 0; i < inputs.count; i++) {
        const Archive *archive = input_list(files, &inputs.items[i]);
        if (!archive) {
            exit = report_files(files);
            files->error.status = RST_OK;
        } else if (line->json) {
            printf("%s\n  ", printed++ ? "," : "[");
            print_as_json(archive);
        } else {
            print_plainly(archive);
        }
    }
    if (printed)
        printf("\n]\n");
    return exit;
}
