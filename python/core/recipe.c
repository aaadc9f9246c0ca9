#include "recipe.h"

typedef enum {
    OP_NUMBER,
    OP_EXPECT,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_FLOOR_DIVIDE,
    OP_REMAINDER,
    OP_LESS,
    OP_EQUAL,
    OP_INPUT,
    OP_CONSTANT,
    OP_SHARED,
    OP_PARSE,
    OP_RETURN,
} RecipeOp;

enum { ANY_EXTENT = -1, NUMBER_MARK = 1, MAX_DIGITS = 20 };

/* The code starts with the room that it needs. */
typedef struct {
    int64_t integers, numbers, values, shared, names, text;
} RecipeSizes;

typedef char RecipeName[MAX_DIGITS + 4];

typedef struct {
    const int64_t *next;
    PyObject *blobs;
    rst_graph *graph; /* made only once the first expectations are met */
    int64_t *numbers, *free_number;
    rst_value *values, *free_value;
    rst_tensor *tensors, *free_tensor; /* the call's inputs, then the shared constants */
    rst_named_value *named;
    RecipeName *names;
    char *text;
} RecipeInterpreter;

static int64_t next_word(RecipeInterpreter *follower) {
    return *follower->next++;
}

static int64_t next_number(RecipeInterpreter *follower) {
    return follower->numbers[next_word(follower)];
}

static char *next_blob(RecipeInterpreter *follower) {
    return PyBytes_AsString(PyTuple_GetItem(follower->blobs, (Py_ssize_t)next_word(follower)));
}

/* A type, a rank and the extents. */
static rst_tensor next_tensor(RecipeInterpreter *follower) {
    rst_tensor tensor = {.dtype = (rst_dtype)next_word(follower)};
    tensor.rank = (int32_t)next_word(follower);
    tensor.shape = follower->next;
    follower->next += tensor.rank;
    return tensor;
}

/* As Python's integers, as far as 64 bits go. */
static bool compute(RecipeOp op, int64_t a, int64_t b, int64_t *result) {
    switch (op) {
    case OP_ADD:
        return checked_add(a, b, result);
    case OP_SUBTRACT:
        return checked_sub(a, b, result);
    case OP_MULTIPLY:
        return checked_mul(a, b, result);
    case OP_LESS:
        return *result = a < b, true;
    case OP_EQUAL:
        return *result = a == b, true;
    default:
        if (b == 0 || a == INT64_MIN)
            return false;
        bool rounds_up = a % b != 0 && (a < 0) != (b < 0);
        *result = op == OP_FLOOR_DIVIDE ? a / b - rounds_up : a % b + (rounds_up ? b : 0);
        return true;
    }
}

/* Compares a tensor with the one that comes next in the code. Its free extents become numbers. */
static bool matches(RecipeInterpreter *follower, rst_tensor found) {
    rst_tensor wanted = next_tensor(follower);
    if (found.dtype != wanted.dtype || found.rank != wanted.rank)
        return false;
    for (int i = 0; i < wanted.rank; i++) {
        if (wanted.shape[i] == ANY_EXTENT)
            *follower->free_number++ = found.shape[i];
        else if (wanted.shape[i] != found.shape[i])
            return false;
    }
    return true;
}

static rst_graph *graph_of(RecipeInterpreter *follower) {
    return follower->graph ? follower->graph : (follower->graph = rst_graph_new(NULL));
}

static void add_input(RecipeInterpreter *follower, rst_tensor tensor) {
    *follower->free_tensor++ = tensor;
    *follower->free_value++ =
        rst_input(graph_of(follower), NULL, tensor.dtype, (rst_dims){tensor.shape, tensor.rank});
}

/* Returns the end. snprintf takes longer than parsing does, when its code is not in the cache. */
static char *put_number(char *text, int64_t number) {
    char digits[MAX_DIGITS], *first = digits + MAX_DIGITS;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--first = '-';
    while (first < digits + MAX_DIGITS)
        *text++ = *first++;
    return text;
}

static bool parse(RecipeInterpreter *follower) {
    char *end = follower->text;
    for (const char *from = next_blob(follower); *from; from++) {
        if (*from == NUMBER_MARK)
            end = put_number(end, next_number(follower));
        else
            *end++ = *from;
    }
    *end = 0;
    int64_t count = next_word(follower);
    for (int64_t i = 0; i < count; i++) {
        char *name = follower->names[i];
        *name = '_';
        *put_number(name + 1, i) = 0;
        follower->named[i] = (rst_named_value){name, follower->values[next_word(follower)]};
    }
    rst_results results =
        rst_parse_with(graph_of(follower), follower->text, follower->named, count);
    bool holds = results.count == next_word(follower);
    for (int32_t i = 0; holds && i < results.count; i++)
        holds = matches(follower, rst_value_tensor(*follower->free_value++ = results.values[i]));
    return holds;
}

/* Stops after OP_RETURN, or at the first expectation that is not met. */
static bool build_graph(RecipeInterpreter *follower, const ParsedCall *call) {
    for (RecipeOp op; (op = (RecipeOp)next_word(follower)) != OP_RETURN;) {
        bool holds = true;
        if (op == OP_NUMBER) {
            *follower->free_number++ = next_word(follower);
        } else if (op == OP_EXPECT) {
            int64_t number = next_number(follower);
            holds = number == next_word(follower);
        } else if (op == OP_INPUT) {
            rst_tensor input =
                call_tensor(call, (size_t)(follower->free_tensor - follower->tensors));
            if ((holds = matches(follower, input)))
                add_input(follower, input);
        } else if (op == OP_CONSTANT) {
            rst_tensor constant = next_tensor(follower);
            constant.data = next_blob(follower);
            *follower->free_value++ = rst_constant(graph_of(follower), &constant);
        } else if (op == OP_SHARED) {
            add_input(follower, next_tensor(follower));
        } else if (op == OP_PARSE) {
            holds = parse(follower);
        } else {
            int64_t a = next_number(follower), b = next_number(follower);
            holds = compute(op, a, b, follower->free_number++);
        }
        if (!holds)
            return false;
    }
    return true;
}

static PyObject *plan_results(RecipeInterpreter *follower, PyObject *recipe, const ParsedCall *call,
                              size_t inputs, PyObject **returned) {
    int64_t count = next_word(follower);
    size_t given = call->array_count - inputs;
    if (given && (int64_t)given != count)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        follower->free_value[i] = follower->values[next_word(follower)];
    for (size_t i = 0; i < given; i++)
        follower->free_tensor[i] = call_tensor(call, inputs + i);

    rst_options options = RST_OPTIONS_INIT;
    options.backend = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(recipe, RECIPE_BACKEND), NULL);
    options.threads = PyLong_AsLongLong(PyTuple_GetItem(recipe, RECIPE_THREADS));
    options.gles = device_of(PyTuple_GetItem(recipe, RECIPE_DEVICE));
    options.inputs = follower->tensors;
    options.outputs = given ? follower->free_tensor : NULL;
    rst_plan *plan = rst_plan_new(follower->free_value, count, &options, NULL);
    PyObject *capsule = plan ? plan_capsule(plan) : NULL;

    count = next_word(follower);
    for (int64_t i = 0; i < count; i++)
        follower->free_number[i] = next_number(follower);
    if (capsule && !(*returned = tuple_of(follower->free_number, count)))
        Py_CLEAR(capsule);
    return capsule;
}

static void *carve(char **memory, int64_t count, size_t size) {
    void *start = *memory;
    *memory += (size_t)count * size;
    return start;
}

PyObject *recipe_follow(PyObject *recipe, const ParsedCall *call, size_t inputs,
                        PyObject **returned) {
    const RecipeSizes *room =
        (const RecipeSizes *)PyBytes_AsString(PyTuple_GetItem(recipe, RECIPE_CODE));
    if ((size_t)room->integers != call_integers(call, NULL))
        return NULL;
    char *memory = PyMem_Malloc(
        ((size_t)room->shared + call->array_count) * sizeof(rst_tensor) +
        (size_t)room->numbers * sizeof(int64_t) + (size_t)room->values * sizeof(rst_value) +
        (size_t)room->names * (sizeof(rst_named_value) + sizeof(RecipeName)) + (size_t)room->text);
    if (!memory)
        return PyErr_NoMemory();
    RecipeInterpreter follower = {.next = (const int64_t *)(room + 1),
                                  .blobs = PyTuple_GetItem(recipe, RECIPE_BLOBS)};
    char *rest = memory;
    follower.tensors = follower.free_tensor =
        carve(&rest, room->shared + (int64_t)call->array_count, sizeof(rst_tensor));
    follower.numbers = carve(&rest, room->numbers, sizeof(int64_t));
    follower.values = follower.free_value = carve(&rest, room->values, sizeof(rst_value));
    follower.named = carve(&rest, room->names, sizeof(rst_named_value));
    follower.names = carve(&rest, room->names, sizeof(RecipeName));
    follower.text = rest;
    follower.free_number = follower.numbers + call_integers(call, follower.numbers);

    PyObject *plan = build_graph(&follower, call)
                         ? plan_results(&follower, recipe, call, inputs, returned)
                         : NULL;
    rst_graph_free(follower.graph);
    PyMem_Free(memory);
    return plan;
}
