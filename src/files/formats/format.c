#include "files/formats/format.h"

#include <string.h>

#include "files/formats/numpy/npy.h"

static bool no_header(Product *product) {
    (void)product;
    return true;
}

/* clang-format off */
const Format formats[FORMAT_COUNT] = {
    [NPY] = {"npy", ".npy", ".npy ", .list = npy_list, .lay_out = npy_lay_out},
    [RAW] = {"raw", "raw binary", ".raw ", .lay_out = no_header},

    [NPZ] = {"npz", ".npz", ".npz ", .has_names = true,
#ifdef WITH_ZIP
        .list = npz_list, .unpack = npz_unpack, .close = npz_close, .admit = npz_admit,
        .encode = npz_encode},
#else
        .library = "libzip"},
#endif

    [SAFETENSORS] = {"safetensors", "safetensors", ".safetensors ", .has_names = true,
#ifdef WITH_JSON
        .list = safetensors_list, .admit = safetensors_admit, .lay_out = safetensors_lay_out},
#else
        .library = "jansson"},
#endif

    [INDEX] = {"index", "sharded safetensors", ".index.json ", .has_names = true,
#ifdef WITH_JSON
        .list = index_list, .divide = shards_divide, .list_shards = index_write},
#else
        .library = "jansson"},
#endif

    [TIFF_STACK] = {"tiff", "TIFF", ".tif .tiff .btf ",
#ifdef WITH_TIFF
        .list = tiff_list, .unpack = tiff_unpack, .admit = tiff_admit, .encode = tiff_encode},
#else
        .library = "libtiff and zlib"},
#endif

    [PNG] = {"png", "PNG", ".png ",
#ifdef WITH_PNG
        .list = png_list, .unpack = png_unpack, .admit = png_admit, .encode = png_encode},
#else
        .library = "libpng"},
#endif

    [JPEG] = {"jpeg", "JPEG", ".jpg .jpeg ",
#ifdef WITH_JPEG
        .list = jpeg_list, .unpack = jpeg_unpack},
#else
        .library = "libjpeg"},
#endif
};
/* clang-format on */

/* A safetensors file starts with any 8 bytes, so it could look like the others. But none of those
 * has a brace at byte 8 after a number that is so small. */
static bool is_safetensors(const uint8_t *head, int64_t size, bool surely) {
    bool is_length = size > 8 && !head[4] && !head[5] && !head[6] && !head[7] && head[3] < 8;
    return size > 8 && head[8] == '{' && (is_length || !surely);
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
    while (at < size && head[at] && strchr(" \t\r\n", head[at]))
        at++;
    if (at < size && head[at] == '{')
        return &formats[INDEX];
    return is_safetensors(head, size, false) ? &formats[SAFETENSORS] : NULL;
}

const Format *format_recognize(Source *source) {
    uint8_t head[HEAD_BYTES];
    int64_t size = min64(source->size, HEAD_BYTES);
    if (!source_read(source, 0, head, size))
        return NULL;
    const Format *format = format_of_head(head, size);
    if (!format)
        file_fail(source->files, source->path, "%s",
                  size ? "is not a .npy file, nor .npz, safetensors, TIFF, PNG or JPEG; raw binary "
                         "is given as FILE:TYPE:SHAPE"
                       : "is empty");
    return format;
}

static bool has_extension(const char *path, size_t length, const char *extensions) {
    for (const char *at = extensions; *at; at += strcspn(at, " ") + 1) {
        size_t size = strcspn(at, " ");
        if (size <= length && !strncasecmp(path + length - size, at, size))
            return true;
    }
    return false;
}

const Format *format_of_path(const char *path, size_t length) {
    for (const Format *format = formats; format < formats + FORMAT_COUNT; format++)
        if (has_extension(path, length, format->extensions))
            return format;
    return NULL;
}

bool path_belies_format(const char *path, const Format *format) {
    static const char others[] =
        /* arrays */
        ".h5 .hdf .hdf5 .he5 .nc .nc4 .cdf .mat .zarr .n5 .fits .fit .grib .grib2 .bin "
        /* checkpoints */
        ".pt .pth .ckpt .pkl .pickle .joblib .gguf .ggml .onnx .pb .tflite .keras .msgpack "
        ".safetensor "
        /* volumes */
        ".nii .nrrd .mha .mhd .mrc .dcm .vtk .vti .stk .lsm .czi .nd2 .ims "
        /* pictures */
        ".bmp .gif .webp .avif .heic .jp2 .jxl .exr .hdr .pbm .pgm .ppm .pfm .tga .dng .svg .pdf "
        /* sound and film */
        ".wav .flac .mp3 .mp4 .avi .mov .mkv .yuv "
        /* tables */
        ".csv .tsv .txt .json .xml .yaml .xls .xlsx .parquet .arrow .feather .rds "
        /* containers */
        ".gz .bz2 .xz .zst .lz4 .7z .tar .tgz ";
    const char *name = path_name(path);
    for (size_t end = 1; end <= strlen(name); end++) /* out.h5:data is a file's name here */
        if ((!name[end] || name[end] == ':') &&
            (has_extension(name, end, others) ||
             (format != &formats[NPZ] && has_extension(name, end, ".zip "))))
            return !format_of_path(name, strlen(name));
    return false;
}

const Format *format_named(const char *name) {
    for (const Format *format = formats; format < formats + FORMAT_COUNT; format++)
        if (!strcmp(name, format->name))
            return format;
    return NULL;
}

bool format_is_built(const Format *format, Files *files, const char *path) {
    return !format->library ||
           file_fail(files, path, "%s needs %s, which this restride was built without",
                     format->title, format->library);
}

bool claim_is_possible(const Entry *entry, int64_t claimed, int64_t stored, int64_t ratio) {
    return claimed / ratio <= stored ||
           file_fail(entry->archive->files, entry_text(entry),
                     "is damaged: it claims %" PRId64 " bytes, which its %" PRId64 " cannot hold",
                     claimed, stored);
}
