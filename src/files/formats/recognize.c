/* Telling the format of an input from its first bytes. */
#include <string.h>

#include "files/formats/format.h"
#include "files/formats/numpy/npy.h"
#include "files/names.h"

#define CONVERSION                                                                                 \
    "To convert it, run in Python: torch.save(torch.load(OLD, map_location='cpu'), NEW)"

static bool is_blank(uint8_t byte) {
    return byte && strchr(BLANKS, byte);
}

/* A safetensors file starts with any 8 bytes, so it could look like the others. But none of those
 * has the start of JSON at byte 8, after a number that is so small. */
static bool is_safetensors(const uint8_t *head, int64_t size, bool surely) {
    bool is_length = size > 8 && !head[4] && !head[5] && !head[6] && !head[7] && head[3] < 8;
    return is_length ? head[8] == '{' || is_blank(head[8]) : size > 8 && head[8] == '{' && !surely;
}

const Format *format_of_head(const uint8_t *head, int64_t size) {
    static const struct {
        const char *bytes;
        int length, format;
    } marks[] = {
        {NPY_MAGIC, NPY_MAGIC_BYTES, NPY}, {"PK\3\4", 4, NPZ},       {"PK\5\6", 4, NPZ},
        {"II*\0", 4, TIFF_STACK},          {"MM\0*", 4, TIFF_STACK}, {"II+\0", 4, TIFF_STACK},
        {"MM\0+", 4, TIFF_STACK},          {"\x89PNG", 4, PNG},      {"\xFF\xD8\xFF", 3, JPEG},
    };
    size = min64(size, HEAD_BYTES);
    if (is_safetensors(head, size, true))
        return &formats[SAFETENSORS];
    for (int i = 0; size && i < COUNT_OF(marks); i++) /* a file cut short is known by what it has */
        if (!memcmp(head, marks[i].bytes, (size_t)min64(size, marks[i].length)))
            return &formats[marks[i].format];
    int64_t at = size > 3 && !memcmp(head, "\xEF\xBB\xBF", 3) ? 3 : 0;
    while (at < size && is_blank(head[at]))
        at++;
    if (at < size && head[at] == '{')
        return &formats[INDEX];
    return is_safetensors(head, size, false) ? &formats[SAFETENSORS] : NULL;
}

static bool has_at(const uint8_t head[HEAD_BYTES], int at, const char *mark) {
    return !memcmp(head + at, mark, strlen(mark));
}

/* What is wrong with a file that is often taken for a checkpoint that can be read; or NULL. */
static const char *known_problem(const uint8_t head[HEAD_BYTES]) {
    /* Before PyTorch 1.6, a pickle of this number came first, maybe after the length of a frame.
     * Its first versions wrote a tar file. */
    static const char magic[] = "\x8A\x0A\x6C\xFC\x9C";
    bool is_pickle = head[0] == 0x80 && head[1] >= 2 && head[1] <= 5;
    if (is_pickle && (has_at(head, 2, magic) || has_at(head, 11, magic)))
        return "has the format from before PyTorch 1.6, which is not a zip archive. " CONVERSION;
    if (has_at(head, 0, "././@PaxHeader"))
        return "is a tar archive, which the first versions of PyTorch also wrote. " CONVERSION;
    if (has_at(head, 0, "version https://"))
        return "is only a pointer of Git LFS; git lfs pull fetches the file itself";
    return NULL;
}

/* Fails for a known problem. Otherwise `*format` may still be NULL. */
static bool read_head(Source *source, const Format **format) {
    uint8_t head[HEAD_BYTES] = {0};
    int64_t size = min64(source->size, HEAD_BYTES);
    if (!source_read(source, 0, head, size))
        return false;
    *format = format_of_head(head, size);
    const char *problem = is_safetensors(head, size, true) ? NULL : known_problem(head);
    return !problem || file_fail(source->files, source->path, "%s", problem);
}

const Format *format_recognize(Source *source) {
    const Format *format;
    if (!read_head(source, &format))
        return NULL;
    if (!format)
        file_fail(
            source->files, source->path, "%s",
            source->size
                ? "is not a .npy file, nor .npz, safetensors, PyTorch, TIFF, PNG or JPEG; raw "
                  "binary is given as FILE:TYPE:SHAPE"
                : "is empty");
    return format;
}

const Format *format_recognize_shard(Source *source) {
    const Format *format;
    return read_head(source, &format) ? &formats[format == &formats[NPZ] ? PYTORCH : SAFETENSORS]
                                      : NULL;
}
