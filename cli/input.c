#include "input.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "files/names.h"
#include "files/numbering.h"

/* Extents with commas between them, and none for rank 0. Those of raw data may have one -1, and end
 * at the colon before an offset. */
static Exit parse_shape(Input *input, Files *files, const char *text, bool is_raw) {
    int64_t shape[RST_MAX_RANK];
    int rank = 0, open = 0;
    char *end;
    for (; *text && !(is_raw && *text == ':'); text = end + (*end == ',')) {
        errno = 0;
        int64_t extent = strtoll(text, &end, 10);
        if (end == text || (extent < 0 && (!is_raw || extent != -1 || open++)) ||
            !strchr(is_raw ? ",:" : ",", *end))
            return report(EXIT_WRONG_CALL, "%s: a shape is written like 8,224,224,3",
                          input->operand);
        if (errno)
            return report(EXIT_WRONG_CALL, "%s: an extent overflows the limit of 2^63 - 1",
                          input->operand);
        if (rank == RST_MAX_RANK)
            return report(EXIT_WRONG_CALL, "%s: more axes than the limit of %d", input->operand,
                          RST_MAX_RANK);
        shape[rank++] = extent;
    }
    errno = 0;
    if (*text &&
        (!strspn(++text, DIGITS) || (input->offset = strtoll(text, &end, 10), *end || errno)))
        return report(EXIT_WRONG_CALL, "%s: an offset is a number of bytes, such as 512",
                      input->operand);
    input->given.rank = rank;
    input->given.shape = arena_copy(&files->arena, shape, rank, sizeof *shape);
    return input->given.shape ? EXIT_OK : report_files(files);
}

/* The type before the first colon, or 0. Raw data may add "be" or "le" for its byte order. */
static rst_dtype parse_type(const char *text, bool is_raw) {
    char name[24] = "";
    size_t length = strspn(text, NAME_CHARACTERS);
    if (text[length] == ':' && length < sizeof name)
        memcpy(name, text, length);
    if (!is_raw)
        return rst_dtype_from_name(name);
    char *order = name + (strlen(name) > 2 ? length - 2 : 0);
    bool is_big = !strcmp(order, "be");
    if (is_big || !strcmp(order, "le"))
        *order = '\0';
    return rst_dtype_from_name(name) ? type_in_order(rst_dtype_from_name(name), is_big) : 0;
}

static Exit add_input(Inputs *inputs, Files *files, Input input, const char *path) {
    if ((path && !(input.path = files_print(files, "%s", path))) ||
        !(inputs->items = arena_grow(&files->arena, inputs->items, inputs->count, sizeof input)))
        return report_files(files);
    inputs->items[inputs->count++] = input;
    return EXIT_OK;
}

/* Reads what follows the path, which ends at `end`. */
static Exit parse_suffix(Input *input, Files *files, const char *end) {
    if (*end && (input->given.dtype = parse_type(end + 1, true)))
        return parse_shape(input, files, strchr(end + 1, ':') + 1, true);
    input->pick = *end ? end + 1 : NULL;
    return EXIT_OK;
}

typedef struct {
    Inputs *inputs;
    Files *files;
    Input input;
    Exit exit;
} InputMatches;

static bool add_match(void *context, const char *path) {
    InputMatches *matches = context;
    return !(matches->exit = add_input(matches->inputs, matches->files, matches->input, path));
}

static int compare_paths(const void *a, const void *b) {
    return compare_naturally(((const Input *)a)->path, ((const Input *)b)->path);
}

/* Adds nothing unless the text up to `end` is a file, or as a pattern matches some. */
static Exit try_path(Inputs *inputs, Files *files, Input input, const char *text, const char *end,
                     bool as_pattern) {
    const char *path = files_print(files, "%.*s", (int)(end - text), text);
    if (!path)
        return report_files(files);
    if (as_pattern ? !path[strcspn(path, "*?[")]
                   : strcmp(path, "-") != 0 && !os_status(path, &(FileStatus){0}))
        return EXIT_OK;
    Exit exit = parse_suffix(&input, files, end);
    if (exit || !as_pattern)
        return exit ? exit : add_input(inputs, files, input, path);
    input.is_item = true;
    int first = inputs->count;
    InputMatches matches = {inputs, files, input, EXIT_OK};
    if (!path_match(path, add_match, &matches))
        return matches.exit ? matches.exit : report_no_memory();
    if (inputs->count > first)
        qsort(inputs->items + first, (size_t)(inputs->count - first), sizeof input, compare_paths);
    return EXIT_OK;
}

/* Paths and names may both have colons, so the files that exist decide. */
static Exit parse_source(Inputs *inputs, Files *files, Input input, const char *text) {
    if ((input.given.dtype = parse_type(text, false))) {
        Exit exit = parse_shape(&input, files, strchr(text, ':') + 1, false);
        return exit ? exit : add_input(inputs, files, input, NULL);
    }
    if (!*text)
        return report(EXIT_WRONG_CALL, "'%s' names no file", input.operand);
    int before = inputs->count;
    for (int as_pattern = 0; as_pattern < 2; as_pattern++) {
        for (const char *end = text + strlen(text); end > text; end--) {
            Exit exit = *end && *end != ':' ? EXIT_OK
                                            : try_path(inputs, files, input, text, end, as_pattern);
            if (exit || inputs->count > before)
                return exit;
        }
    }
    int length = (int)strspn(text, NAME_CHARACTERS);
    if (length && text[length] == ':' &&
        !text[length + 1 + (int)strspn(text + length + 1, DIGITS ",")])
        return report(EXIT_WRONG_CALL,
                      "%s: unknown type '%.*s'; there are: bool, int8 to int64, uint8 to uint64, "
                      "float16, bfloat16, float32, float64, complex64, complex128",
                      input.operand, length, text);
    return add_input(inputs, files, input, text); /* which will fail to open, and say why */
}

/* It can be read once, though many tensors may then be picked from it. */
static Exit check_standard_input(const Inputs *inputs) {
    const Input *first = NULL;
    for (int i = 0; i < inputs->count; i++) {
        const Input *input = &inputs->items[i];
        if (!input->path || strcmp(input->path, "-") != 0)
            continue;
        if (first && !(first->pick && input->pick))
            return report(EXIT_WRONG_CALL, "%s: only one input can be the standard input",
                          input->operand);
        first = input;
    }
    return EXIT_OK;
}

Exit inputs_parse(Inputs *inputs, Files *files, const char *const *operands, int count,
                  bool have_names) {
    *inputs = (Inputs){0};
    Exit exit = EXIT_OK;
    for (int i = 0; i < count && !exit; i++) {
        const char *operand = operands[i];
        int length =
            !have_names || strspn(operand, DIGITS) ? 0 : (int)strspn(operand, NAME_CHARACTERS);
        bool is_named = length && operand[length] == '=';
        Input input = {operand, is_named ? files_print(files, "%.*s", length, operand) : NULL,
                       .offset = -1};
        exit = is_named && !input.name
                   ? report_files(files)
                   : parse_source(inputs, files, input, operand + (is_named ? length + 1 : 0));
    }
    return exit ? exit : check_standard_input(inputs);
}

/* The files of one pattern are a list, and so are single files without a name. */
static bool share_list(const Input *a, const Input *b) {
    if (a->is_item || b->is_item)
        return a->operand == b->operand;
    return a->path && b->path && !a->name && !b->name;
}

bool inputs_check_lists(Inputs inputs, Files *files) {
    const char **paths = ARENA_NEW(&files->arena, const char *, inputs.count);
    NameList previous = {0};
    const char *previous_name = "";
    for (int first = 0, end = 0; paths && first < inputs.count; first = end) {
        const Input *input = &inputs.items[first];
        do
            paths[end] = inputs.items[end].path;
        while (++end < inputs.count && share_list(input, &inputs.items[end]));
        if (end - first < 2)
            continue;
        const char *name = input->name ? input->name : "x";
        NameList list = {input->is_item ? input->operand : "the list x", paths + first,
                         end - first};
        numbering_check_files(files, list);
        if (strcmp(name, previous_name) != 0) /* two patterns with one name are one list */
            numbering_check_pair(files, previous, list);
        previous = list;
        previous_name = name;
    }
    return paths != NULL;
}

Archive *input_open(Files *files, const Input *input) {
    if (!input->path) {
        file_refuse(files, input->operand, "a file is needed, not a type and a shape");
        return NULL;
    }
    if (input->given.dtype)
        return archive_open_raw(files, input->path, input->given, input->offset);
    for (Archive *archive = files->archives; archive && input->pick && !input->is_item;
         archive = archive->next)
        if (!strcmp(archive->source->path, input->path))
            return archive;
    return archive_open(files, input->path);
}

const Archive *input_list(Files *files, const Input *input) {
    const Archive *archive = input_open(files, input);
    if (!archive || !input->pick)
        return archive;
    Entry *entry = archive_pick(archive, input->pick);
    Archive *narrow = entry ? arena_copy(&files->arena, archive, 1, sizeof *archive) : NULL;
    if (!narrow || !(narrow->entries = arena_copy(&files->arena, &entry, 1, sizeof(Entry *))))
        return NULL;
    narrow->count = 1;
    return narrow;
}
