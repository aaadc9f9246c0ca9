#include "files/product.h"

#include <string.h>

#include "files/formats/format.h"
#include "files/io/disk.h"

const char *item_text(const Item *item) {
    const Product *product = item->product;
    const char *path = product->output->path;
    const char *text = product->format->has_names
                           ? files_print(product->files, "%s:%.120s", path, item->name)
                           : NULL;
    return text ? text : path;
}

bool item_refuse(const Item *item, const char *holds) {
    Files *files = item->product->files;
    return file_refuse(files, item_text(item), "cannot be %.80s of shape %s: %s holds %s",
                       type_name(files, item->tensor.dtype),
                       tuple_text(item->tensor.shape, item->tensor.rank).text,
                       item->product->format->title, holds);
}

static bool admit(Product *product, Item *item) {
    const Format *format = product->format;
    item->product = product;
    item->bytes = rst_dtype_size(item->tensor.dtype);
    measure((rst_dims){item->tensor.shape, item->tensor.rank}, &item->bytes);
    if (item->from && item->from->foreign && !item->from->spelling)
        return file_refuse(product->files, entry_text(item->from), "%s; %s", item->from->foreign,
                           item->from->name ? "the rule 'drop * if not tensor' leaves out all such"
                                            : "of a model, save its state_dict()");
    if (item->from && item->from->foreign && item->from->archive->format != format)
        return file_refuse(product->files, entry_text(item->from), "%s; drop it, or write %s",
                           item->from->foreign, item->from->archive->format->title);
    if (format->admit && !format->admit(item))
        return false;
    if (item->colours)
        colours_check(product->files, item->colours, item_text(item), item->fate);
    return true;
}

static bool add_product(Products *products, Output *output, const Format *format, Item *items,
                        int64_t count, bool is_shard) {
    Files *files = products->files;
    Product *product = ARENA_NEW(&files->arena, Product, 1);
    if (!product || !format_is_built(format, files, output->path))
        return false;
    *product = (Product){NULL,
                         files,
                         output,
                         format,
                         items,
                         count,
                         is_shard,
                         .metadata = products->metadata,
                         .axes = products->axes};
    *(products->last ? &products->last->next : &products->first) = product;
    products->last = product;
    if (format->divide)
        return true;
    if (!format->lay_out && !format->encode)
        return file_refuse(files, output->path, "%s can be read, but not written%s", format->title,
                           format->has_names ? "; write .safetensors instead" : "");
    if (products->metadata.count && format != &formats[SAFETENSORS])
        return file_refuse(files, output->path, "%s holds no metadata; safetensors does",
                           format->title);
    if (!format->has_names && count != 1)
        return file_refuse(files, output->path,
                           "%s holds one tensor, not %" PRId64 "; .npz and .safetensors hold many",
                           format->title, count);
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!admit(product, &items[i]))
            return false;
        if (!checked_add(total, items[i].bytes, &total) || total > INT64_MAX / 2)
            return file_refuse(files, output->path, "would overflow the limit of 2^62 bytes");
    }
    if (format->lay_out && !format->lay_out(product))
        return false;
    for (int64_t i = 0; format->lay_out && i < count; i++)
        items[i].offset = i ? items[i - 1].offset + items[i - 1].bytes : product->header_size;
    return true;
}

bool products_add(Products *products, Output *output, const Format *format, Item *items,
                  int64_t count) {
    if (!format->divide)
        return add_product(products, output, format, items, count, false);
    Shards shards;
    if (!format->divide(&shards, output, items, count, products->shard_size))
        return false;
    for (int64_t i = 0; i < shards.count; i++)
        if (!add_product(products, shards.outputs[i], &formats[SAFETENSORS],
                         items + shards.starts[i], shards.starts[i + 1] - shards.starts[i], true))
            return false;
    return add_product(products, output, format, NULL, 0, false) &&
           format->list_shards(products->last, items, count);
}

/* The least that it can take. */
static int64_t product_bytes(const Product *product) {
    int64_t bytes = product->header_size;
    for (const Item *item = product->items; item && item < product->items + product->count; item++)
        bytes +=
            product->format->lay_out || (!item->is_compressed && product->format != &formats[PNG])
                ? item->bytes
                : 0;
    return bytes;
}

static const Product *replacer_of(const Products *products, const Source *source) {
    FileStatus status;
    const Product *product = products->first;
    while (product && !(product->output->target && os_status(product->output->target, &status) &&
                        source_is(source, &status)))
        product = product->next;
    return product;
}

/* An index that was read must not be left with a shard of another's. */
static bool spares_shards(const Products *products) {
    const Archive *kept = NULL, *replaced = NULL;
    for (const Archive *input = products->files->archives; input; input = input->next) {
        if (!input->index || input->index == replaced)
            continue;
        if (input->index != kept)
            *(replacer_of(products, input->index->source) ? &replaced : &kept) = input->index;
        const Product *product = input->index == kept ? replacer_of(products, input->source) : NULL;
        if (product)
            return file_refuse(products->files, product->output->path,
                               "would be replaced, but is a shard of %s", kept->source->path);
    }
    return true;
}

bool products_check(const Products *products) {
    if (!outputs_are_distinct(products->files) || !spares_shards(products))
        return false;
    for (const Product *product = products->first; product; product = product->next)
        if (product->output->target &&
            !disk_claim(products->files, product->output->folder, product_bytes(product),
                        phrase("%.100s", path_name(product->output->path)).text))
            return false;
    return true;
}

static bool publish(const Products *products, bool indices) {
    for (const Product *product = products->first; product; product = product->next)
        if ((product->format == &formats[INDEX]) == indices && !output_publish(product->output))
            return false;
    const char *synced = "";
    for (const Product *product = products->first; product; product = product->next) {
        const char *folder = product->output->folder;
        if ((product->format == &formats[INDEX]) == indices && folder &&
            strcmp(folder, synced) != 0) {
            output_sync_folder(product->output);
            synced = folder;
        }
    }
    return true;
}

bool products_publish(const Products *products) {
    for (const Product *product = products->first; product; product = product->next)
        if (!output_finish(product->output))
            return false;
    sources_let_go(products->files); /* Windows cannot replace a file that is open */
    return publish(products, false) && publish(products, true);
}
