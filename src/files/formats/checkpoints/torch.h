/* What torch.save writes: a zip archive with one folder. In it, data.pkl is a pickle of what was
 * saved, and data/ has a member for each storage. A tensor is a strided view of a storage. */
#pragma once

#include "files/formats/checkpoints/pickle.h"
#include "files/formats/zip/members.h"

/* ---- torch_list.c */

/* NULL if the archive is not PyTorch's. */
ZipMember *torch_find_pickle(const Zip *zip);

/* By its path within the folder of `pickle`; NULL if there is none. */
ZipMember *torch_find_member(const Zip *zip, const ZipMember *pickle, const char *name);

/* ---- torch_tensor.c */

typedef struct {
    Archive *archive;
    Zip *zip;
    const ZipMember *pickle;
    bool is_big_endian;
} Checkpoint;

/* Whether it stands for a tensor of any kind. */
bool torch_is_tensor(Pickled value);

/* Describes the entry, or says why it is foreign. */
bool torch_describe(const Checkpoint *checkpoint, Entry *entry, Pickled value);

/* ---- torch_view.c */

/* In elements. */
typedef struct {
    int rank;
    int64_t offset, shape[RST_MAX_RANK], strides[RST_MAX_RANK];
} TorchView;

/* Checks that the view lies within its storage, and describes the entry as that view. */
bool torch_place(Entry *entry, rst_dtype dtype, const TorchView *view, const ZipMember *storage);
