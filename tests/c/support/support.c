#include "support/support.h"

#include <math.h>
#include <stdlib.h>

#include "support/pages.h"

static _Thread_local uint64_t random_state;
static long seed, skipped;
static _Thread_local const uint8_t *choices;
static _Thread_local size_t choices_left;

static double setting(const char *name, double usual) {
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : usual;
}

void for_seeds(int usual, void (*trial)(void)) {
    long first = (long)setting("TEST_SEED", (double)skipped);
    long count = (long)ceil(setting("TEST_SCALE", 1) * usual / (SANITIZED ? 4 : 1));
    for (seed = first; seed < first + count; seed++) {
        random_state = (uint64_t)seed << 32;
        trial();
    }
}

void skip_seeds(long count) {
    skipped += count;
}

long current_seed(void) {
    return seed;
}

/* A Weyl sequence, scrambled. */
static uint64_t random_word(void) {
    uint64_t word = random_state += 0x9E3779B97F4A7C15U;
    for (int i = 0; i < 2; i++)
        word = (word ^ word >> 32) * 0xD6E8FEB86659FD93U;
    return word ^ word >> 32;
}

void follow_choices(const uint8_t *bytes, size_t count) {
    choices = bytes;
    choices_left = count;
    random_state = 0;
}

int64_t random_in(int64_t low, int64_t high) {
    uint64_t range = (uint64_t)(high - low + 1);
    bool is_chosen = choices_left && range > 1 && range <= UINT8_MAX;
    choices_left -= is_chosen;
    return low + (int64_t)((is_chosen ? *choices++ : random_word()) % range);
}

void random_bytes(uint8_t *bytes, int64_t count) {
    for (int64_t at = 0; at < count; at += 8) {
        uint64_t word = random_word();
        memcpy(bytes + at, &word, min64(count - at, 8));
    }
}

void random_permutation(int64_t *values, int count) {
    for (int i = 0; i < count; i++) {
        int64_t j = random_in(0, i);
        values[i] = j < i ? values[j] : i;
        values[j] = i;
    }
}

Guarded guarded_new(int64_t size) {
    size_t area_size = (size + 64 + page_size()) / page_size() * page_size();
    uint8_t *area = map_area(area_size);
    assert_non_null(area);
    random_bytes(area, (int64_t)area_size);
    return (Guarded){area + PICK(0, (int64_t)area_size - size, random_in(1, 64), 16), area,
                     area_size};
}

Guarded guarded_clone(const Guarded *model) {
    uint8_t *area = memcpy(map_area(model->area_size), model->area, model->area_size);
    return (Guarded){area + (model->data - model->area), area, model->area_size};
}

void guarded_free(Guarded *guarded) {
    unmap_area(guarded->area, guarded->area_size);
}

void assert_same_area(const Guarded *actual, const Guarded *expected, const char *what) {
    if (memcmp(actual->area, expected->area, actual->area_size) == 0)
        return;
    ptrdiff_t at = 0;
    while (actual->area[at] == expected->area[at])
        at++;
    fail_msg("seed %ld: byte %td differs: %s", seed, actual->area + at - actual->data, what);
}
