/* What an x86-64 CPU offers. The compiler's own answer needs a library that not every linker has.
 */
#pragma once

#include <stdbool.h>

/* A set counts only if the operating system saves its registers. All false on other CPUs. */
typedef struct {
    bool is_amd, is_intel;
    bool ssse3;
    bool avx2;     /* with F16C */
    bool avx512bw; /* with VL and DQ */
    bool avx512vbmi, avx512bf16, avx512vp2intersect;
} X86Features;

X86Features x86_features(void);
