#include "files/numbering.h"

#include <stdlib.h>
#include <string.h>

#include "files/names.h"

enum {
    LARGEST_COUNTER = 999999, /* a larger number in a file's name is likely a date or a time */
    LONG_RUN = 16,
};

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Both start with a digit. */
static int compare_numbers(const char *a, const char *b) {
    a += strspn(a, "0");
    b += strspn(b, "0");
    size_t length = strspn(a, DIGITS);
    int order = compare64((int64_t)length, (int64_t)strspn(b, DIGITS));
    return order ? order : strncmp(a, b, length);
}

/* Where two names first differ in a character, or in the value of a number. */
typedef struct {
    const char *a, *b;
    int order; /* 0 if they never do */
    bool is_number;
} NameDifference;

static NameDifference find_difference(const char *a, const char *b) {
    while (*a || *b) {
        bool is_number = is_digit(*a) && is_digit(*b);
        int order = is_number ? compare_numbers(a, b) : (uint8_t)*a - (uint8_t)*b;
        if (order)
            return (NameDifference){a, b, order, is_number};
        a += is_number ? strspn(a, DIGITS) : 1;
        b += is_number ? strspn(b, DIGITS) : 1;
    }
    return (NameDifference){a, b, 0, false};
}

int compare_naturally(const char *a, const char *b) {
    int order = find_difference(a, b).order;
    return order ? order : strcmp(a, b);
}

/* The number at the start of the text; it saturates. */
static int64_t value_at(const char *digits) {
    return strtoll(digits, NULL, 10);
}

/* How far the number moves from one name to the other; 0 if they differ in something else. */
static int64_t step_of(NameDifference found) {
    return found.is_number ? value_at(found.b) - value_at(found.a) : 0;
}

/* As in t0.5 and t0.25, or in z-1 and z0. */
static bool may_be_real(const char *name, NameDifference found) {
    if (!found.is_number)
        return *found.a == '-' && is_digit(found.a[1]) && is_digit(*found.b);
    return found.a - name >= 2 && found.a[-1] == '.' && is_digit(found.a[-2]) &&
           strncmp(found.a, found.b, strspn(found.a, DIGITS)) > 0;
}

static bool check_order(Files *files, NameList list, bool may_hold_reals) {
    for (int64_t i = 1; i < list.count; i++) {
        const char *a = list.names[i - 1], *b = list.names[i];
        NameDifference found = find_difference(a, b);
        if (found.is_number && found.order > 0)
            file_warn(files, list.place,
                      "'%.120s' comes before '%.120s', as they were given; for numeric order, put "
                      "the pattern in quotes",
                      a, b);
        else if (!found.order && strcmp(a, b) != 0)
            file_warn(files, list.place, "'%.120s' and '%.120s' have the same number", a, b);
        else if (may_hold_reals && may_be_real(a, found))
            file_warn(files, list.place,
                      "'%.120s' comes before '%.120s'; the order is that of whole numbers, without "
                      "signs or decimal points",
                      a, b);
        else
            continue;
        return false;
    }
    return true;
}

static void check_steps(Files *files, NameList list, int64_t usual) {
    for (int64_t i = 1; i < list.count; i++) {
        if (step_of(find_difference(list.names[i - 1], list.names[i])) > usual) {
            file_warn(files, list.place,
                      "the numbers have a gap between '%.120s' and '%.120s', which the list closes",
                      list.names[i - 1], list.names[i]);
            return;
        }
    }
}

/* The step by which the files evidently count: the least, if there is a long run of it, or if few
 * numbers are missing. Otherwise 0. */
static int64_t usual_step(NameList list) {
    int64_t least = INT64_MAX, count = 0, span = 0;
    for (int64_t i = 1; i < list.count; i++) {
        NameDifference found = find_difference(list.names[i - 1], list.names[i]);
        if (!found.is_number || value_at(found.b) > LARGEST_COUNTER)
            continue;
        int64_t step = step_of(found);
        count = step < least ? 1 : count + (step == least);
        least = min64(least, step);
        span += step;
    }
    return count && (least == 1 || 2 * count >= list.count - 1) &&
                   (count >= LONG_RUN || 2 * span <= 3 * list.count * least)
               ? least
               : 0;
}

void numbering_check_files(Files *files, NameList list) {
    int64_t usual = check_order(files, list, true) ? usual_step(list) : 0;
    if (usual)
        check_steps(files, list, usual);
}

void numbering_check_tensors(Files *files, NameList list, const char *first_number) {
    if (first_number && value_at(first_number))
        file_warn(files, list.place, "the list starts with '%.120s', which becomes its item 0",
                  *list.names);
    else if (check_order(files, list, false))
        check_steps(files, list, 1);
}

/* What tells an item from its neighbour. */
static const char *own_number(NameList list, int64_t i) {
    NameDifference found = find_difference(list.names[i], list.names[i ? i - 1 : 1]);
    return found.is_number ? found.a : NULL;
}

void numbering_check_pair(Files *files, NameList a, NameList b) {
    for (int64_t i = 0; a.count == b.count && a.count > 1 && i < a.count; i++) {
        const char *ours = own_number(a, i), *theirs = own_number(b, i);
        if (ours && theirs && compare_numbers(ours, theirs)) {
            file_warn(files, a.place,
                      "'%.120s' and '%.120s' are both item %" PRId64
                      " of their lists, but their numbers differ",
                      a.names[i], b.names[i], i);
            return;
        }
    }
}
