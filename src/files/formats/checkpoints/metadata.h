/* The metadata that a file of safetensors, or an index, is written with. */
#pragma once

#include "files/output_file.h"

/* The output file's own, and then that of the inputs of its kind; for a shard, of those that its
 * items come from. The first of a key wins. The result is sorted by key. */
bool metadata_collect(Metadata *metadata, const OutputFile *output_file);
