/* Proof that a context still works.
 *
 * A context may be lost long before GL or a browser says so. Until then, launches are dropped, and
 * a read gives old bytes or zeros without an error. But a context that is lost stays lost. So if
 * the GPU can write a new number to a texel and we can read it back, all that came before ran. */
#pragma once

#include "gles/driver/gl.h"

typedef struct {
    GLuint texture;
    GLuint serial; /* the last number written */
} Canary;

/* Binds its texture to the active unit. */
void canary_init(Canary *canary, const Gl *gl);

/* Waits for the GPU. Changes the colour mask, and what the bound framebuffer has attached. */
bool canary_is_alive(Canary *canary, const Gl *gl);
