/* What libFuzzer calls. scripts/fuzz runs the targets, from the seeds that seeds.py writes. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fputs("does not hold: " #condition "\n", stderr), abort()))
