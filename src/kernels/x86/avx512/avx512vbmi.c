/* The templates that gain from byte permutes across a whole vector. Nothing here runs unless the
 * CPU has them. */
#include "kernels/kernels.h"

#ifdef __x86_64__

#include "kernels/x86/avx512/avx512vbmi_vector.h"

#include "kernels/moves/planes_tmpl.h"
#include "kernels/moves/reverse_tmpl.h"
#include "kernels/streaming/stream_planes_tmpl.h"

/* Four vectors hold any table. */
static void look_up(uint8_t *dst, const uint8_t *indices, ptrdiff_t count, const uint8_t *table,
                    ptrdiff_t extent) {
    (void)extent;
    Vector v[MAX_BYTE_TABLE / VECTOR];
    UNROLL
    for (ptrdiff_t i = 0; i < COUNT_OF(v); i++)
        v[i] = load(table + i * VECTOR);
    FOR_BLOCKS (at, count, VECTOR)
        store(dst + at, gather_bytes(v, COUNT_OF(v), (Bytes)load(indices + at)));
}

void kernels_install_avx512vbmi(Kernels *kernels) {
    kernels_install_avx512vbmi_lanes(kernels);
    narrower = *kernels;
    install_reversals(kernels);
    install_planes(kernels);
    install_streamed_planes(kernels);
}

void kernels_install_avx512vbmi_steps(Kernels *kernels) {
    kernels->look_up = look_up;
    kernels->register_table = PTRDIFF_MAX;
}

#endif
