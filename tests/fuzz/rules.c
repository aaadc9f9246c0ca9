/* Any text is refused with a message, or gives tensors with distinct names in each part. */
#include <string.h>

#include "files/map/mapping.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const names[] = {"a.w", "a.b", "b.10.w", "b.9.w", "drop", "k:0", ""};
    static const int16_t elements[2][4];
    Files files;
    files_open(&files, 1 << 20, NULL);
    Archive archive = {.files = &files,
                       .source = source_over(&files, "fuzz", elements, sizeof elements)};
    for (int i = 0; i < COUNT_OF(names); i++)
        entry_describe(archive_add(&archive, names[i]), RST_INT16, RST_DIMS(2, 4), false);

    /* Expressions have a target of their own. Without long numbers, theirs stay small. */
    char *text = strndup((const char *)data, size);
    for (char *at = text; *at; at++)
        if ((at[0] >= '0' && at[0] <= '9' && at[1] >= '0' && at[1] <= '9') ||
            (at[0] == '*' && at[1] == '*'))
            *at = '.';
    Rules rules = {&files, .part_count = 2};
    Mapping mapping = {&files, &rules, (const Archive *[]){&archive, &archive}, .most = 1000,
                       .options = RST_OPTIONS_INIT};
    bool done = rules_add_lines(&rules, text, "fuzz");
    mapping.input_count = rules.last_merge ? 2 : 1;
    done = done && mapping_apply(&mapping);
    REQUIRE(!done == (files.error.status && files.error.message[0]));
    for (int64_t i = 0; done && i < min64(mapping.count, 50); i++)
        for (int64_t j = 0; j < i; j++)
            REQUIRE(strcmp(mapping.tensors[i]->name, mapping.tensors[j]->name) != 0 ||
                    mapping.tensors[i]->part != mapping.tensors[j]->part);
    files_close(&files);
    free(text);
    return 0;
}
