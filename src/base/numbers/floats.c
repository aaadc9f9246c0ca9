#include "base/numbers/floats.h"

#if GNU_C && (defined(__x86_64__) || defined(__i386__))

static const FloatMode standard = {0x1F80, 0x037F};

static FloatMode current(void) {
    uint32_t vector;
    uint16_t x87;
    __asm__ volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(vector), "=m"(x87));
    return (FloatMode){vector, x87};
}

void float_mode_restore(FloatMode mode) {
    uint32_t vector = (uint32_t)mode.vector;
    __asm__ volatile("ldmxcsr %0\n\tfldcw %1" : : "m"(vector), "m"(mode.x87) : "memory");
}

#elif GNU_C && defined(__aarch64__)

static const FloatMode standard = {0, 0};

static FloatMode current(void) {
    FloatMode mode = standard;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode.vector));
    return mode;
}

void float_mode_restore(FloatMode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode.vector) : "memory");
}

#elif GNU_C && defined(__arm__) && defined(__ARM_FP)

static const FloatMode standard = {0, 0};

static FloatMode current(void) {
    uint32_t vector;
    __asm__ volatile("vmrs %0, fpscr" : "=r"(vector));
    return (FloatMode){vector, 0};
}

void float_mode_restore(FloatMode mode) {
    __asm__ volatile("vmsr fpscr, %0" : : "r"((uint32_t)mode.vector) : "memory");
}

#elif defined(_WIN32)

static const FloatMode standard = {_RC_NEAR | _DN_SAVE | _MCW_EM, 0};

static FloatMode current(void) {
    return (FloatMode){_control87(0, 0), 0};
}

void float_mode_restore(FloatMode mode) {
    _control87((unsigned)mode.vector, _MCW_RC | _MCW_DN | _MCW_EM);
}

#else /* the modes are taken to be the standard ones */

static const FloatMode standard = {0, 0};

static FloatMode current(void) {
    return standard;
}

void float_mode_restore(FloatMode mode) {
    (void)mode;
}

#endif

FloatMode float_mode_standard(void) {
    FloatMode before = current();
    float_mode_restore(standard);
    return before;
}
