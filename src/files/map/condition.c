#include "files/map/condition.h"

#include "files/map/reader.h"

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

/* It is passed by a tensor that meets all that it gives. */
typedef struct ConditionTest {
    bool follows_or, is_negated;
    const char *type;   /* the name of a type, or NULL */
    const char *family; /* a part of the names of some types, or NULL */
    int rank, relations;
} ConditionTest;

static const struct {
    const char *word, *family;
} families[] = {{"floating", "float"}, {"integer", "int"}, {"complex", "complex"}, {"tensor", ""}};

static const struct {
    const char *sign;
    int relations;
} comparisons[] = {{"==", EQUAL},        {"!=", LESS | GREATER},
                   {"<=", LESS | EQUAL}, {">=", GREATER | EQUAL},
                   {"<", LESS},          {">", GREATER}};

static bool read_rank(RuleReader *reader, ConditionTest *test) {
    for (int i = 0; i < COUNT_OF(comparisons); i++) {
        test->relations = comparisons[i].relations;
        if (accept(reader, comparisons[i].sign))
            return read_integer(reader, &test->rank, 0, "a rank");
    }
    return refuse_word(reader, "==, !=, <, <=, > or >=");
}

static bool read_test(RuleReader *reader, ConditionTest *test) {
    test->is_negated = accept_word(reader, "not");
    if (accept_word(reader, "rank"))
        return read_rank(reader, test);
    for (int i = 0; i < COUNT_OF(families); i++)
        if (accept_word(reader, families[i].word))
            return (test->family = families[i].family);
    Phrase word = phrase("%.*s", (int)strspn(reader->at, NAME_CHARACTERS), reader->at);
    return (test->type = rst_dtype_name(rst_dtype_from_name(word.text)))
               ? accept(reader, word.text)
               : refuse_word(reader, "a type such as float32, or floating, integer, complex, "
                                     "tensor or rank");
}

bool condition_read(RuleReader *reader, RuleCondition *condition) {
    bool follows_or = false;
    do {
        ConditionTest test = {follows_or, .relations = LESS | EQUAL | GREATER};
        if (!read_test(reader, &test) ||
            !(condition->tests = arena_grow(&reader->files->arena, condition->tests,
                                            condition->count, sizeof test)))
            return false;
        condition->tests[condition->count++] = test;
    } while ((follows_or = accept_word(reader, "or")) || accept_word(reader, "and"));
    return true;
}

static bool passes(const ConditionTest *test, const rst_tensor *tensor) {
    const char *type = rst_dtype_name(tensor->dtype);
    return (!test->type || !strcmp(type, test->type)) &&
           (!test->family || strstr(type, test->family)) &&
           test->relations & 1 << (compare64(tensor->rank, test->rank) + 1);
}

bool condition_holds(RuleCondition condition, const rst_tensor *tensor) {
    bool holds = true; /* since the last "or" */
    for (int i = 0; i < condition.count; i++) {
        const ConditionTest *test = &condition.tests[i];
        if (test->follows_or && holds)
            return true;
        holds = (holds || test->follows_or) && (tensor && passes(test, tensor)) != test->is_negated;
    }
    return holds;
}
