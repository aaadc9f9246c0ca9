#include "base/x86.h"

#include <stdint.h>

#include "base/macros.h"

#if GNU_C && defined(__x86_64__)

typedef struct {
    uint32_t a, b, c, d;
} Registers;

static Registers cpuid(uint32_t leaf, uint32_t subleaf) {
    Registers r;
    __asm__("cpuid" : "=a"(r.a), "=b"(r.b), "=c"(r.c), "=d"(r.d) : "a"(leaf), "c"(subleaf));
    return r;
}

static uint32_t saved_state(void) {
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

static bool has_all(uint32_t bits, uint32_t wanted) {
    return (bits & wanted) == wanted;
}

#define BIT(number) (UINT32_C(1) << (number))

X86Features x86_features(void) {
    enum { AUTH = 0x68747541, GENU = 0x756E6547 }; /* how the makers' names start */
    const uint32_t osxsave = BIT(27), avx = BIT(28), f16c = BIT(29), ymm = 0x06, zmm = 0xE6;
    const uint32_t f = BIT(16), dq = BIT(17), bw = BIT(30), vl = BIT(31);

    Registers maker = cpuid(0, 0), basic = cpuid(1, 0);
    X86Features has = {maker.b == AUTH, maker.b == GENU, .ssse3 = basic.c & BIT(9)};
    if (maker.a < 7 || !has_all(basic.c, osxsave | avx | f16c))
        return has;
    Registers extended = cpuid(7, 0);
    uint32_t saved = saved_state();
    has.avx2 = has_all(saved, ymm) && extended.b & BIT(5);
    has.avx512bw = has_all(saved, zmm) && has_all(extended.b, f | dq | bw | vl);
    has.avx512vbmi = has.avx512bw && extended.c & BIT(1);
    has.avx512vp2intersect = has.avx512bw && extended.d & BIT(8);
    has.avx512bf16 = has.avx512bw && extended.a >= 1 && cpuid(7, 1).a & BIT(5);
    return has;
}

#else

X86Features x86_features(void) {
    return (X86Features){0};
}

#endif
