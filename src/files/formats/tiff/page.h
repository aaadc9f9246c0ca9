/* The pages of a TIFF file that is read, and what descriptions say of them. */
#pragma once

#include "files/formats/tiff/tiff.h"

#define TIFF_READ_MODE "rmc" /* with no mapping, and with strips as the file has them */

#define tiff_fail(file, ...) file_fail((file)->files, (file)->path, __VA_ARGS__)
#define tiff_warn(file, ...) file_warn((file)->files, (file)->path, __VA_ARGS__)

/* Of the current page, with TIFF's default or else 0. */
uint16_t short_field(TIFF *tiff, uint32_t tag);
uint32_t long_field(TIFF *tiff, uint32_t tag);

/* Pages that agree in this can be one tensor. */
typedef struct {
    rst_dtype dtype;
    int64_t bytes; /* as a tensor */
    uint32_t width, height;
    uint16_t samples, bits, format, planes;
} PageLayout;

typedef struct {
    int64_t values[RST_MAX_RANK];
    int count;
} Extents;

/* The shape that the first page of a series gives to it. */
typedef struct {
    const char *author; /* for messages */
    rst_dims shape;
    bool counts_pages; /* rather than elements */
} StackDescription;

typedef struct {
    const PageLayout *layout; /* NULL for a thumbnail or a mask */
    const Colours *colours;
    const StackDescription *description; /* or NULL */
    int64_t directory;                   /* the offset of its tags */
    int64_t offset;     /* of the tensor's bytes if the file has them as they are; otherwise 0 */
    int64_t start, end; /* of all its strips or tiles */
    bool has_children;  /* SubIFDs, whose pixels may follow its own */
    bool is_taken;      /* by an image of OME's */
} Page;

typedef struct {
    Tiff *file;
    Arena arena; /* for what is needed only while the file is listed */
    Page *items;
    int64_t count;
    char *xml; /* the first page's description, if that may be OME's */
} Pages;

/* ---- page.c */

/* Of the current page. Also asks for RGB in place of a JPEG's own colours. */
bool page_layout_read(Tiff *file, PageLayout *layout);

bool page_layouts_are_equal(const PageLayout *a, const PageLayout *b);

/* All of them, from the current one on. */
bool pages_read(Pages *pages);

typedef struct {
    int64_t next_value; /* the least offset of a tag's values from the page's end on, or the file's
                           size */
    int64_t stk_planes; /* 0 unless MetaMorph counts them */
    uint64_t listed_blocks;           /* the strips or tiles that have both an offset and a size */
    int64_t no_data_at, no_data_size; /* the text of GDAL's value for no data */
} RawTags;

bool page_raw_tags(Tiff *file, const Page *page, RawTags *tags);

/* ---- sparse.c */

enum { LARGEST_SAMPLE = 16 };

/* For a page that leaves out some of its strips or tiles. */
bool sparse_check(Tiff *file, const Page *page, uint32_t blocks, uint64_t block_bytes);

/* What those hold in the current page: GDAL's value for no data, or else 0. */
bool sparse_read_sample(Tiff *file, rst_dtype dtype, uint8_t sample[LARGEST_SAMPLE]);

/* ---- description.c */

/* Sets the description of the last page, which is the current one, and `xml`. */
bool description_read(Pages *pages);

const StackDescription *description_new(Pages *pages, const char *author, const Extents *shape,
                                        bool counts_pages);

/* ---- ome.c */

typedef struct {
    Extents shape; /* the axes outside a page, without those of extent 1 */
    char axes[4];  /* their letters */
    int64_t planes, first_plane;
    int64_t *pages, count; /* those that the file has, in the order of the planes */
    bool goes_on_elsewhere;
} OmeImage;

/* The images that have pages here, which become taken. What the XML leaves unclear gives a warning,
 * and maybe no images. */
bool ome_read(Pages *pages, OmeImage **images, int64_t *count);
