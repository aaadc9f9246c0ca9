/* The instruction sets of this build, as ISA(name, whether the CPU has it, its main file).
 * This has no guard: whoever includes it first defines ISA, to make a table.
 *
 * The build system defines RESTRIDE_SSSE3 and so on for the sets that it compiles. Their family is
 * chosen here, since a universal build for macOS compiles the same files for two. */

ISA("c", true, c)

#if defined(__x86_64__)
#ifdef RESTRIDE_SSSE3
ISA("ssse3", x86.ssse3, ssse3)
#endif
#ifdef RESTRIDE_AVX2
ISA("avx2", x86.avx2, avx2)
#endif
#ifdef RESTRIDE_AVX512BW
ISA("avx512bw", x86.avx512bw, avx512bw)
#endif
#ifdef RESTRIDE_AVX512
ISA("avx512", x86.avx512vbmi, avx512vbmi)
#endif
#elif defined(__aarch64__) && defined(RESTRIDE_NEON)
ISA("neon", true, neon)
#elif defined(RESTRIDE_SIMD128)
ISA("simd128", true, simd128)
#endif

#undef ISA
