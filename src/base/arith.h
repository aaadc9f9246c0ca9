/* 64-bit size arithmetic. The checked functions return false on overflow. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

#if GNU_C

static inline bool checked_add(int64_t a, int64_t b, int64_t *sum) {
    return !__builtin_add_overflow(a, b, sum);
}

static inline bool checked_sub(int64_t a, int64_t b, int64_t *difference) {
    return !__builtin_sub_overflow(a, b, difference);
}

static inline bool checked_mul(int64_t a, int64_t b, int64_t *product) {
    return !__builtin_mul_overflow(a, b, product);
}

#else

static inline bool checked_add(int64_t a, int64_t b, int64_t *sum) {
    *sum = (int64_t)((uint64_t)a + (uint64_t)b);
    return (*sum < a) == (b < 0);
}

static inline bool checked_sub(int64_t a, int64_t b, int64_t *difference) {
    *difference = (int64_t)((uint64_t)a - (uint64_t)b);
    return (*difference > a) == (b < 0);
}

static inline bool checked_mul(int64_t a, int64_t b, int64_t *product) {
    *product = (int64_t)((uint64_t)a * (uint64_t)b);
    return a == -1 ? b != INT64_MIN : a == 0 || *product / a == b;
}

#endif

/* True when a * b is exactly `product`. */
static inline bool is_product(int64_t product, int64_t a, int64_t b) {
    int64_t exact;
    return checked_mul(a, b, &exact) && exact == product;
}

static inline int64_t min64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t clamp64(int64_t value, int64_t low, int64_t high) {
    return min64(max64(value, low), high);
}

static inline int64_t abs64(int64_t a) {
    return a < 0 ? -a : a;
}

static inline int compare64(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

/* The divisor is positive in these three. */

static inline int64_t ceil_div(int64_t a, int64_t divisor) {
    return a / divisor + (a % divisor > 0);
}

static inline int64_t floor_div(int64_t a, int64_t divisor) {
    return a / divisor - (a % divisor < 0);
}

static inline int64_t floor_mod(int64_t a, int64_t divisor) {
    int64_t rest = a % divisor;
    return rest < 0 ? rest + divisor : rest;
}

/* Of two numbers that are not negative. */
static inline int64_t gcd64(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static inline int64_t dot(const int64_t *a, const int64_t *b, int count) {
    int64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}
