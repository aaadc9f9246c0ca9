/* What the compiler is asked for beyond C11. */
#pragma once

#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(condition, 1)
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* A WebAssembly module is downloaded, so there a kernel has fewer variants. */
#ifdef RESTRIDE_WASM
#define COMPACT 1
#else
#define COMPACT 0
#endif

#ifdef __has_feature
#define HAS_FEATURE(name) __has_feature(name)
#else
#define HAS_FEATURE(name) 0
#endif

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Before a loop of at most 16 rounds whose count is a constant once it is inlined. */
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

/* Before a loop whose body is long enough as it is. */
#define NO_UNROLL _Pragma("GCC unroll 1")

/* Before a loop that gains a little from UNROLL, for much code. */
#if COMPACT
#define MAY_UNROLL NO_UNROLL
#else
#define MAY_UNROLL UNROLL
#endif
