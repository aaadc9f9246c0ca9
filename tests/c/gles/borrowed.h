/* A context of the test's own, lent to the library through the spy, and a small job for it. */
#pragma once

#include <EGL/egl.h>

#include "gles/spy.h"
#include "support/resident.h"

enum { ROWS = 37, COLUMNS = 51, ELEMENTS = ROWS * COLUMNS };

extern const char *const backends[2];
extern EGLDisplay display;
extern EGLContext context;
extern rst_gles *gles;
extern rst_error error;
extern uint16_t from[ELEMENTS], to[4 * ELEMENTS];

/* Opens `gles` on the driver that the spy now plays. It is NULL on failure. */
void borrow_as_is(void);

/* Fixtures: of the group; before a test, with a spy that changes nothing; and after it. */
int make_context(void **state);
int borrow(void **state);
int give_back(void **state);

#define BORROWING(test) cmocka_unit_test_setup_teardown(test, borrow, give_back)

/* Of an x that has the type and shape of `from`. */
rst_plan *plan_text(const char *backend, const char *text, rst_error *failure);

/* From `from` to `to`, which it first clears. */
rst_status run_on_host(const rst_plan *plan);

void assert_transposed(void);
