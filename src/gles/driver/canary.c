#include "gles/driver/canary.h"

#include "gles/driver/state.h"

void canary_init(Canary *canary, const Gl *gl) {
    gl->GenTextures(1, &canary->texture);
    gl->BindTexture(GL_TEXTURE_2D, canary->texture);
    gl->TexStorage2D(GL_TEXTURE_2D, 1, GL_R32UI, 1, 1);
}

/* A clear goes through the GPU's queue, where an upload might go around it. */
bool canary_is_alive(Canary *canary, const Gl *gl) {
    canary->serial = canary->serial % UINT32_MAX + 1; /* never 0 */
    GLuint written[4] = {canary->serial}, read[4] = {0};
    gl->FramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, canary->texture,
                             0);
    set_color_mask(gl, (GLboolean[]){true, true, true, true});
    gl->ClearBufferuiv(GL_COLOR, 0, written);
    gl->ReadPixels(0, 0, 1, 1, GL_RGBA_INTEGER, GL_UNSIGNED_INT, read);
    return read[0] == written[0];
}
