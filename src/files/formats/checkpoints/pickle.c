/* A pickle is a program for a machine with a stack and a memo, and with no jumps. */
#include "files/formats/checkpoints/pickle.h"

#include <stdlib.h>
#include <string.h>

#include "files/formats/bytes.h"

enum { TO_MARK = -1, LONGEST_NAME = 200 };

typedef struct {
    Files *files;
    const char *path;
    Arena *arena;
    const uint8_t *start, *at, *end;
    const uint8_t *code; /* of the current operation */
    Pickled *stack, *memo;
    int64_t height, greatest_height, memo_count;
} Unpickler;

/* What an operation works on. */
typedef struct {
    PickledKind kind;
    uint64_t number;       /* that follows its code */
    const Pickled *values; /* that it has taken off the stack */
    int64_t count;
} OpcodeArguments;

static bool damaged(const Unpickler *machine, const char *cause) {
    return file_fail(machine->files, machine->path, "is damaged at byte %" PRId64 ": %s",
                     (int64_t)(machine->code - machine->start), cause);
}

static const uint8_t *take_bytes(Unpickler *machine, uint64_t count) {
    if (count > (uint64_t)(machine->end - machine->at))
        return damaged(machine, "the pickle ends too soon"), NULL;
    return (machine->at += count) - count;
}

static bool take_values(Unpickler *machine, int count, OpcodeArguments *arguments) {
    int64_t first = machine->height;
    while (first && machine->stack[first - 1].kind != PICKLED_MARK &&
           machine->height - first != count)
        first--;
    if (count == TO_MARK ? !first : machine->height - first < count)
        return damaged(machine, "an operation lacks its values");
    arguments->count = machine->height - first;
    arguments->values = arguments->count ? machine->stack + first : NULL;
    machine->height = first - (count == TO_MARK);
    return true;
}

static const Pickled *peek(Unpickler *machine) {
    OpcodeArguments top;
    return take_values(machine, 1, &top) ? &machine->stack[machine->height++] : NULL;
}

static bool append(Arena *arena, Pickled **items, int64_t *count, Pickled value) {
    if (!(*items = arena_grow(arena, *items, *count, sizeof value)))
        return false;
    (*items)[(*count)++] = value;
    return true;
}

static bool push(Unpickler *machine, Pickled value) {
    if (machine->height++ == machine->greatest_height)
        return append(machine->arena, &machine->stack, &machine->greatest_height, value);
    machine->stack[machine->height - 1] = value;
    return true;
}

/* ---- Operations */

static bool ignore(Unpickler *machine, OpcodeArguments arguments) {
    (void)machine, (void)arguments;
    return true;
}

static bool push_scalar(Unpickler *machine, OpcodeArguments arguments) {
    return push(machine, (Pickled){arguments.kind, .integer = (int64_t)arguments.number});
}

static bool push_true(Unpickler *machine, OpcodeArguments arguments) {
    return push(machine, (Pickled){arguments.kind, .integer = 1});
}

static bool push_int32(Unpickler *machine, OpcodeArguments arguments) {
    return push(machine, (Pickled){arguments.kind, .integer = (int32_t)arguments.number});
}

static bool push_long(Unpickler *machine, OpcodeArguments arguments) {
    const uint8_t *bytes = take_bytes(machine, arguments.number);
    if (!bytes || arguments.number > 8)
        return bytes && push(machine, (Pickled){.kind = PICKLED_NUMBER});
    uint64_t value = integer_at(bytes, (int64_t)arguments.number, false),
             sign = arguments.number ? (uint64_t)1 << (8 * arguments.number - 1) : 0;
    return push(machine, (Pickled){arguments.kind, .integer = (int64_t)((value ^ sign) - sign)});
}

static bool push_text(Unpickler *machine, OpcodeArguments arguments) {
    const char *text = (const char *)take_bytes(machine, arguments.number);
    return text &&
           push(machine, (Pickled){arguments.kind, (int32_t)arguments.number, .text = text});
}

/* Of a module and a name in it. One that is longer than any which matters is cut short. */
static bool push_name(Unpickler *machine, OpcodeArguments arguments) {
    char name[2 * LONGEST_NAME + 2];
    int32_t length = 0;
    for (const Pickled *part = arguments.values; part < arguments.values + 2; part++) {
        if (part->kind != PICKLED_TEXT)
            return damaged(machine, "a name is not text");
        int32_t kept = (int32_t)min64(part->length, LONGEST_NAME);
        memcpy(name + length, part->text, (size_t)kept);
        name[length += kept] = '.';
        length++;
    }
    const char *text = arena_copy(machine->arena, name, length, 1);
    return text && push(machine, (Pickled){PICKLED_NAME, length - 1, .text = text});
}

static bool push_name_from_lines(Unpickler *machine, OpcodeArguments arguments) {
    Pickled lines[2];
    for (int i = 0; i < 2; i++) {
        const uint8_t *end = memchr(machine->at, '\n', (size_t)(machine->end - machine->at));
        int32_t length = (int32_t)((end ? end : machine->end) - machine->at);
        lines[i] = (Pickled){PICKLED_TEXT, length, .text = (const char *)machine->at};
        if (!take_bytes(machine, (uint64_t)length + 1))
            return false;
    }
    arguments.values = lines;
    return push_name(machine, arguments);
}

static bool push_object(Unpickler *machine, OpcodeArguments arguments) {
    PickledObject *object = ARENA_NEW(machine->arena, PickledObject, 1);
    Pickled *values = arena_copy(machine->arena, arguments.values, arguments.count, sizeof *values);
    if (!object || !values)
        return false;
    *object = arguments.kind == PICKLED_CALL
                  ? (PickledObject){.call = values}
                  : (PickledObject){.items = values, .count = arguments.count};
    return push(machine, (Pickled){arguments.kind, .object = object});
}

/* Only the items of dicts and lists are kept. What else an object is given counts as state. */
static bool extend(Unpickler *machine, OpcodeArguments arguments) {
    const Pickled *top = peek(machine);
    if (!top)
        return false;
    if ((top->kind != arguments.kind && top->kind != PICKLED_CALL) ||
        (arguments.kind == PICKLED_DICT && arguments.count % 2))
        return damaged(machine, "an object is given what it cannot hold");
    bool keeps = arguments.kind == PICKLED_DICT || top->kind == PICKLED_LIST;
    top->object->has_state |= !keeps;
    for (int64_t i = 0; keeps && i < arguments.count; i++)
        if (!append(machine->arena, &top->object->items, &top->object->count, arguments.values[i]))
            return false;
    return true;
}

/* Python numbers them in turn. */
static bool memoize_at(Unpickler *machine, OpcodeArguments arguments) {
    const Pickled *top = peek(machine);
    if (!top || arguments.number > (uint64_t)(machine->at - machine->start))
        return damaged(machine, "it skips a part of its memo");
    while ((uint64_t)machine->memo_count <= arguments.number)
        if (!append(machine->arena, &machine->memo, &machine->memo_count,
                    (Pickled){.kind = PICKLED_MARK}))
            return false;
    machine->memo[arguments.number] = *top;
    return true;
}

static bool memoize(Unpickler *machine, OpcodeArguments arguments) {
    arguments.number = (uint64_t)machine->memo_count;
    return memoize_at(machine, arguments);
}

static bool recall(Unpickler *machine, OpcodeArguments arguments) {
    return arguments.number < (uint64_t)machine->memo_count &&
                   machine->memo[arguments.number].kind != PICKLED_MARK
               ? push(machine, machine->memo[arguments.number])
               : damaged(machine, "it recalls what is not in its memo");
}

typedef struct {
    bool (*run)(Unpickler *machine, OpcodeArguments arguments);
    int number_bytes, values;
    PickledKind kind;
} Opcode;

enum { PROTO = 0x80, STOP = '.' };

/* clang-format off */
static const Opcode operations[256] = {
    [PROTO] = {ignore, 1, 0, 0},
    [0x95] = {ignore, 8, 0, 0},                             /* FRAME */
    ['0']  = {ignore, 0, 1, 0},                             /* POP */
    ['1']  = {ignore, 0, TO_MARK, 0},                       /* POP_MARK */
    ['(']  = {push_scalar, 0, 0, PICKLED_MARK},             /* MARK */
    ['N']  = {push_scalar, 0, 0, PICKLED_NONE},             /* NONE */
    [0x88] = {push_true, 0, 0, PICKLED_BOOL},               /* NEWTRUE */
    [0x89] = {push_scalar, 0, 0, PICKLED_BOOL},             /* NEWFALSE */
    ['K']  = {push_scalar, 1, 0, PICKLED_INTEGER},          /* BININT1 */
    ['M']  = {push_scalar, 2, 0, PICKLED_INTEGER},          /* BININT2 */
    ['J']  = {push_int32, 4, 0, PICKLED_INTEGER},           /* BININT */
    [0x8A] = {push_long, 1, 0, PICKLED_INTEGER},            /* LONG1 */
    [0x8B] = {push_long, 4, 0, PICKLED_INTEGER},            /* LONG4 */
    ['G']  = {push_scalar, 8, 0, PICKLED_NUMBER},           /* BINFLOAT */
    ['U']  = {push_text, 1, 0, PICKLED_TEXT},               /* SHORT_BINSTRING */
    ['T']  = {push_text, 4, 0, PICKLED_TEXT},               /* BINSTRING */
    [0x8C] = {push_text, 1, 0, PICKLED_TEXT},               /* SHORT_BINUNICODE */
    ['X']  = {push_text, 4, 0, PICKLED_TEXT},               /* BINUNICODE */
    ['C']  = {push_text, 1, 0, PICKLED_BYTES},              /* SHORT_BINBYTES */
    ['B']  = {push_text, 4, 0, PICKLED_BYTES},              /* BINBYTES */
    [0x96] = {push_text, 8, 0, PICKLED_BYTES},              /* BYTEARRAY8 */
    ['c']  = {push_name_from_lines, 0, 0, 0},               /* GLOBAL */
    [0x93] = {push_name, 0, 2, 0},                          /* STACK_GLOBAL */
    [')']  = {push_object, 0, 0, PICKLED_TUPLE},            /* EMPTY_TUPLE */
    [0x85] = {push_object, 0, 1, PICKLED_TUPLE},            /* TUPLE1 */
    [0x86] = {push_object, 0, 2, PICKLED_TUPLE},            /* TUPLE2 */
    [0x87] = {push_object, 0, 3, PICKLED_TUPLE},            /* TUPLE3 */
    ['t']  = {push_object, 0, TO_MARK, PICKLED_TUPLE},      /* TUPLE */
    [']']  = {push_object, 0, 0, PICKLED_LIST},             /* EMPTY_LIST */
    ['}']  = {push_object, 0, 0, PICKLED_DICT},             /* EMPTY_DICT */
    [0x8F] = {push_object, 0, 0, PICKLED_SET},              /* EMPTY_SET */
    [0x91] = {push_object, 0, TO_MARK, PICKLED_SET},        /* FROZENSET */
    ['R']  = {push_object, 0, 2, PICKLED_CALL},             /* REDUCE */
    [0x81] = {push_object, 0, 2, PICKLED_CALL},             /* NEWOBJ */
    [0x92] = {push_object, 0, 3, PICKLED_CALL},             /* NEWOBJ_EX */
    ['Q']  = {push_object, 0, 1, PICKLED_REFERENCE},        /* BINPERSID */
    ['a']  = {extend, 0, 1, PICKLED_LIST},                  /* APPEND */
    ['e']  = {extend, 0, TO_MARK, PICKLED_LIST},            /* APPENDS */
    ['s']  = {extend, 0, 2, PICKLED_DICT},                  /* SETITEM */
    ['u']  = {extend, 0, TO_MARK, PICKLED_DICT},            /* SETITEMS */
    [0x90] = {extend, 0, TO_MARK, PICKLED_SET},             /* ADDITEMS */
    ['b']  = {extend, 0, 1, PICKLED_CALL},                  /* BUILD */
    ['q']  = {memoize_at, 1, 0, 0},                         /* BINPUT */
    ['r']  = {memoize_at, 4, 0, 0},                         /* LONG_BINPUT */
    [0x94] = {memoize, 0, 0, 0},                            /* MEMOIZE */
    ['h']  = {recall, 1, 0, 0},                             /* BINGET */
    ['j']  = {recall, 4, 0, 0},                             /* LONG_BINGET */
};
/* clang-format on */

static bool step(Unpickler *machine) {
    const Opcode *operation = &operations[*machine->code];
    if (!operation->run)
        return file_fail(machine->files, machine->path,
                         "has the operation 0x%02x at byte %" PRId64 ", which no checkpoint needs",
                         *machine->code, (int64_t)(machine->code - machine->start));
    const uint8_t *number = take_bytes(machine, (uint64_t)operation->number_bytes);
    OpcodeArguments arguments = {
        operation->kind, .number = number ? integer_at(number, operation->number_bytes, false) : 0};
    return number && take_values(machine, operation->values, &arguments) &&
           operation->run(machine, arguments);
}

static const Pickled *run(Unpickler *machine) {
    if (machine->at == machine->end || *machine->at != PROTO)
        return file_fail(machine->files, machine->path,
                         "is not a pickle of protocol 2 or later, as torch.save writes by default"),
               NULL;
    do {
        machine->code = machine->at;
        if (!take_bytes(machine, 1))
            return NULL;
        if (*machine->code == STOP)
            return peek(machine);
    } while (step(machine));
    return NULL;
}

/* ---- Memory */

static void *allocate(void *context, size_t size) {
    Pickle *pickle = context;
    return (pickle->room -= (int64_t)size) < 0 ? NULL : malloc(size);
}

static void release(void *context, void *memory) {
    (void)context;
    free(memory);
}

bool pickle_read(Pickle *pickle, Files *files, const char *path, const uint8_t *bytes,
                 int64_t size) {
    *pickle = (Pickle){arena_new(&(rst_allocator){allocate, release, pickle}, &pickle->error),
                       .room = PICKLE_MAX_MEMORY};
    const Pickled *root =
        run(&(Unpickler){files, path, &pickle->arena, bytes, bytes, bytes + size, .code = bytes});
    if (root)
        pickle->root = *root;
    else if (pickle->room < 0)
        file_fail(files, path, "has so many objects that they pass the limit of %s",
                  bytes_text(PICKLE_MAX_MEMORY).text);
    else if (pickle->error.status)
        files_out_of_memory(files);
    return root != NULL;
}

bool pickled_is(Pickled value, PickledKind kind, const char *text) {
    return value.kind == kind && (size_t)value.length == strlen(text) &&
           !memcmp(value.text, text, (size_t)value.length);
}
