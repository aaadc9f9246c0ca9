#include "files/formats/tiff/ome_write.h"

#include <string.h>

#define SCHEMA "http://www.openmicroscopy.org/Schemas/OME/2016-06"
#define PLANE_AXES "TZC"

static const struct {
    rst_dtype dtype;
    const char *name;
} pixel_types[] = {
    {RST_BOOL, "bit"},
    {RST_INT8, "int8"},
    {RST_INT16, "int16"},
    {RST_INT32, "int32"},
    {RST_UINT8, "uint8"},
    {RST_UINT16, "uint16"},
    {RST_UINT32, "uint32"},
    {RST_FLOAT32, "float"},
    {RST_FLOAT64, "double"},
    {RST_COMPLEX64, "complex"},
    {RST_COMPLEX128, "double-complex"},
};

static const char *pixel_type(rst_dtype dtype) {
    for (int i = 0; i < COUNT_OF(pixel_types); i++)
        if (pixel_types[i].dtype == dtype)
            return pixel_types[i].name;
    return NULL;
}

int64_t ome_extent(const OutputTensor *item, char letter) {
    const char *axes = item->output_file->axes, *at = strchr(axes, letter);
    return at ? item->tensor.shape[at - axes] : 1;
}

/* Says how to get the order that a TIFF has. */
static bool refuse_order(const OutputTensor *item) {
    const char *axes = item->output_file->axes;
    char letters[8] = "", numbers[32];
    Text text = text_over(numbers, sizeof numbers);
    for (const char *letter = PLANE_AXES "YXS"; *letter; letter++) {
        const char *at = strchr(axes, *letter);
        if (at) {
            text_add(&text, "%s%d", text.length ? ", " : "", (int)(at - axes));
            letters[strlen(letters)] = *letter;
        }
    }
    return file_refuse(item->output_file->files, item_text(item),
                       "its axes are %s, but must end with YX, YXS or SYX; transpose(%s) gives %s",
                       axes, numbers, letters);
}

bool ome_admit(const OutputTensor *item) {
    Files *files = item->output_file->files;
    const rst_tensor *tensor = &item->tensor;
    const char *axes = item->output_file->axes, *page = axes + strspn(axes, PLANE_AXES);
    if (strlen(axes) != (size_t)tensor->rank)
        return file_refuse(files, item_text(item), "has shape %s, but --axes %s names %d axes",
                           tuple_text(tensor->shape, tensor->rank).text, axes, (int)strlen(axes));
    if (strcmp(page, "YX") != 0 && strcmp(page, "YXS") != 0 && strcmp(page, "SYX") != 0)
        return refuse_order(item);
    if (!pixel_type(tensor->dtype))
        return item_refuse(item, "no float16 or 64-bit integers with OME's axes");
    return (ome_extent(item, 'S') <= (tensor->dtype == RST_BOOL ? 1 : UINT16_MAX) &&
            max64(ome_extent(item, 'Y'), ome_extent(item, 'X')) <= INT32_MAX) ||
           item_refuse(item,
                       "with OME's axes, an S of up to 65535, or 1 for bool, and a Y and an X "
                       "below 2^31");
}

/* Its order starts with the axis that changes fastest, and has all five. */
void ome_write(Text *text, const void *subject) {
    const OutputTensor *item = subject;
    const char *axes = item->output_file->axes;
    char order[8] = "XY";
    for (size_t i = strspn(axes, PLANE_AXES); i--;)
        order[strlen(order)] = axes[i];
    for (const char *letter = "CZT"; *letter; letter++)
        if (!strchr(order, *letter))
            order[strlen(order)] = *letter;
    int64_t channels = ome_extent(item, 'C'), samples = ome_extent(item, 'S'),
            slices = ome_extent(item, 'Z'), frames = ome_extent(item, 'T');
    text_add(text, "<?xml version=\"1.0\" encoding=\"UTF-8\"?><OME xmlns=\"" SCHEMA "\" "
                   "xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" "
                   "xsi:schemaLocation=\"" SCHEMA " " SCHEMA "/ome.xsd\" Creator=\"restride\">");
    text_add(text,
             "<Image ID=\"Image:0\"><Pixels ID=\"Pixels:0\" DimensionOrder=\"%s\" Type=\"%s\" "
             "SizeX=\"%" PRId64 "\" SizeY=\"%" PRId64 "\" SizeZ=\"%" PRId64 "\" SizeC=\"%" PRId64
             "\" SizeT=\"%" PRId64 "\" Interleaved=\"%s\" BigEndian=\"%s\">",
             order, pixel_type(item->tensor.dtype), ome_extent(item, 'X'), ome_extent(item, 'Y'),
             slices, channels * samples, frames,
             samples > 1 && strstr(axes, "XS") ? "true" : "false",
             type_is_big_endian(RST_UINT16) ? "true" : "false");
    for (int64_t i = 0; i < channels; i++)
        text_add(text, "<Channel ID=\"Channel:0:%" PRId64 "\" SamplesPerPixel=\"%" PRId64 "\"/>", i,
                 samples);
    text_add(text, "<TiffData IFD=\"0\" PlaneCount=\"%" PRId64 "\"/></Pixels></Image></OME>",
             channels * slices * frames);
}
