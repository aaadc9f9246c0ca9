/* Runs the copies of one thread's units with the engine. They come in few shapes, so it keeps their
 * plans. It allocates nothing, and cannot fail. */
#pragma once

#include "cpu/in_place/phases.h"
#include "cpu/plan/program.h"

enum { KEPT_COPIES = 6, MOVER_PLANS = 40 << 10 };

typedef struct {
    uint8_t *data;   /* the input's */
    uint8_t *buffer; /* of the size that the phases ask for */
    const Machine *machine;

    const Program *kept[KEPT_COPIES];
    int kept_count;
    Arena arena;
    rst_error error;
    int64_t seed[MOVER_PLANS / sizeof(int64_t)];
} UnitCopier;

void copier_init(UnitCopier *copier, uint8_t *data, uint8_t *buffer, const Machine *machine);

/* Between ends that lie apart. */
void copier_copy(UnitCopier *copier, const ByteNest *nest);

/* From the source into the buffer, `at` bytes in. It lies there as in the source, without gaps. */
void copier_save(UnitCopier *copier, const ByteNest *nest, int64_t at);

/* From there to the destination. */
void copier_restore(UnitCopier *copier, const ByteNest *nest, int64_t at);

/* Unit number `index`. */
void phase_run_unit(const Phase *phase, int64_t index, UnitCopier *copier);
