#include "files/formats/format.h"

#include <string.h>

static bool no_header(OutputFile *output_file) {
    (void)output_file;
    return true;
}

/* clang-format off */
const Format formats[FORMAT_COUNT] = {
    [NPY] = {"npy", ".npy", ".npy ", .list = npy_list, .lay_out = npy_lay_out},
    [RAW] = {"raw", "raw binary", ".raw ", .lay_out = no_header},

    [NPZ] = {"npz", ".npz", ".npz ", .has_names = true,
#ifdef WITH_ZIP
        .list = npz_list, .unpack = npz_unpack, .close = members_close, .admit = npz_admit,
        .encode = npz_encode},
#else
        .library = "libzip"},
#endif

    [PYTORCH] = {"pytorch", "PyTorch", "", .has_names = true,
#ifdef WITH_ZIP
        .list = torch_list, .unpack = torch_unpack, .close = members_close},
#else
        .library = "libzip"},
#endif

    [SAFETENSORS] = {"safetensors", "safetensors", ".safetensors ", .has_names = true,
#ifdef WITH_JSON
        .list = safetensors_list, .admit = safetensors_admit, .lay_out = safetensors_lay_out},
#else
        .library = "jansson"},
#endif

    [INDEX] = {"index", "sharded checkpoint", ".index.json ", .has_names = true,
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

bool claim_is_possible(Files *files, const char *path, int64_t claimed, int64_t stored,
                       int64_t ratio) {
    return claimed / ratio <= stored ||
           file_fail(files, path,
                     "is damaged: it claims %" PRId64 " bytes, which its %" PRId64 " cannot hold",
                     claimed, stored);
}
