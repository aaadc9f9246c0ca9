/* Random graphs on each GPU back end: with the device's own limits, with the least that the
 * standard allows, and with so little that small tensors take many batches, windows and layers. */
#include "support/graphs.h"
#include "support/resident.h"

static const char tiny[] = "minimum,block=2048,buffers=2,shared=1024,invocations=7,groups=3,"
                           "side=130,textures=3,work=200000";

static void try_layout(void) {
    static void (*const layouts[])(void) = {try_matrix, try_pixels, try_permutation, try_concat,
                                            try_matrix, try_pixels, try_planes,      try_split,
                                            try_runs,   try_pad,    try_cast_matrix};
    layouts[current_seed() % COUNT_OF(layouts)]();
}

static void try_all(const char *backend, int texture_memory, const char *limits, int rounds) {
    rst_gles *gles = open_device(texture_memory, limits);
    trials_use_device(backend, gles);
    for_seeds(20 * rounds, try_short_chain);
    for_seeds(rounds, try_long_chain);
    for_seeds(9 * rounds, try_layout);
    assert_true(trials_refused() * 5 < trials_made());
    rst_gles_close(gles);
    skip_seeds(100000);
}

TEST(compute) {
    try_all("gles", 0, "", 9);
    assert_trials_reached("gather of  B", "gather of words", "gather of parts",
                          "tiles in shared memory:", "tiles in registers:", "reads unaligned",
                          "writes unaligned", NULL);
    try_all("gles", 0, "minimum", 3);
    try_all("gles", 0, tiny, 3);
    assert_trials_reached(" launches", NULL);
}

static void try_textures(int memory, const char *method) {
    try_all("gles-fragment", memory, "", 3);
    try_all("gles-fragment", memory, "minimum", 3);
    try_all("gles-fragment", memory, tiny, 3);
    assert_trials_reached(method, " launches", NULL);
}

TEST(unpacked) {
    skip_seeds(1000000);
    try_textures(RST_MEMORY_GL_TEXTURE, "unpacked texels");
}

TEST(packed) {
    skip_seeds(2000000);
    try_textures(RST_MEMORY_GL_PACKED, " packed texels:");
    if (!SANITIZED)
        assert_trials_reached("channel by channel", NULL);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(compute), cmocka_unit_test(unpacked),
                                       cmocka_unit_test(packed)};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
