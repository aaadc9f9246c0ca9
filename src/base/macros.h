/* What the compiler is asked for beyond C11. */
#pragma once

/* Whether it has the extensions of gcc, as clang and clang-cl do. The vector kernels need them.
 * All other code also has a way to do without, for MSVC. */
#ifndef GNU_C
#if defined(__GNUC__) || defined(__clang__)
#define GNU_C 1
#else
#define GNU_C 0
#endif
#endif

#define PRAGMA(text) _Pragma(#text)

#if GNU_C
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define MAYBE_UNUSED __attribute__((unused))
#define LIKELY(condition) __builtin_expect(condition, 1)
#define IS_CONSTANT(value) __builtin_constant_p(value)
#define UNROLL_BY(count) PRAGMA(GCC unroll count)

/* Starts the typedef of a type that may lie at any address, among the bytes of any other. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define UNALIGNED_TYPEDEF(Type) typedef Type __attribute__((aligned(1), may_alias))

/* A function of the C library that is one instruction, even under -fno-builtin. */
#define BUILTIN(function) __builtin_##function
#else
#ifdef _MSC_VER
#define INLINE static __forceinline
#define NOINLINE __declspec(noinline)
#else
#define INLINE static inline
#define NOINLINE
#endif
#define MAYBE_UNUSED
#define LIKELY(condition) (condition)
#define IS_CONSTANT(value) 0
#define UNROLL_BY(count)
#define UNALIGNED_TYPEDEF(Type) typedef Type
#define BUILTIN(function) function
#endif

#if !GNU_C
#define PRINTF_LIKE(string, first)
#elif defined(__MINGW32__) && !defined(__clang__) /* where `printf` means that of Windows 95 */
#define PRINTF_LIKE(string, first) __attribute__((format(gnu_printf, string, first)))
#else
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#endif

/* Whether code is to be small before it is fast. A kernel then has fewer variants. */
#ifdef RESTRIDE_COMPACT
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
#define UNROLL PRAGMA(clang loop unroll(full))
#else
#define UNROLL UNROLL_BY(16)
#endif

/* Before a loop whose body is long enough as it is. */
#define NO_UNROLL UNROLL_BY(1)

/* Before a loop that gains a little from UNROLL, for much code. */
#if COMPACT
#define MAY_UNROLL NO_UNROLL
#else
#define MAY_UNROLL UNROLL
#endif
