/* cmocka, seeded random numbers, and memory between guard pages. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"

#undef fail /* cmocka has its own */
#include <cmocka.h>

#define TEST(name) static void name(void **state MAYBE_UNUSED)

#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) ||                               \
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED 1
#else
#define SANITIZED 0
#endif

/* Runs `trial` with `usual` seeds from 0, or a quarter as many under a sanitizer. TEST_SEED=N
 * starts from seed N, and TEST_SCALE=N runs N times as many. */
void for_seeds(int usual, void (*trial)(void));

/* Makes later calls start that many seeds further on. */
void skip_seeds(long count);

/* The seed in use, for messages. */
long current_seed(void);

/* For a fuzzer: while they last, these bytes make every choice among a few. */
void follow_choices(const uint8_t *bytes, size_t count);

/* From `low` to `high`, both included. */
int64_t random_in(int64_t low, int64_t high);

static inline bool one_in(int64_t n) {
    return random_in(1, n) == 1;
}

#define PICK(...) pick(RST_DIMS(__VA_ARGS__))

static inline int64_t pick(rst_dims choices) {
    return choices.values[random_in(0, choices.count - 1)];
}

void random_bytes(uint8_t *bytes, int64_t count);
void random_permutation(int64_t *values, int count);

/* Random bytes that, by chance, start just after an inaccessible page, end just before one, or lie
 * at any alignment between the two. */
typedef struct {
    uint8_t *data;
    uint8_t *area; /* everything between the guards */
    size_t area_size;
} Guarded;

Guarded guarded_new(int64_t size);

/* With the same place between its guards, and the same bytes. */
Guarded guarded_clone(const Guarded *model);

void guarded_free(Guarded *guarded);

/* Compares everything between the guards. */
void assert_same_area(const Guarded *actual, const Guarded *expected, const char *what);

/* Checks the status, and that the message holds `text`. */
#define assert_error(error, wanted, text)                                                          \
    do {                                                                                           \
        if ((error).status != (wanted) || !strstr((error).message, text))                          \
            fail_msg("status %d, message '%s'", (error).status, (error).message);                  \
    } while (0)
