/* .npz is a zip archive of .npy files. */
#include <string.h>

#include "files/formats/checkpoints/torch.h"
#include "files/formats/numpy/npy.h"
#include "files/names.h"

static bool describe_member(Entry *entry, const Zip *zip, const ZipMember *member) {
    MemberReader reader;
    NpyFile file = {member_read, &reader, member->size, 0, 0};
    if (!member_close(&reader, member_open(&reader, zip, member) && npy_read(entry, &file)))
        return false;
    if (entry->foreign) {
        entry->spelling = member->name;
        return entry_describe(entry, RST_UINT8, RST_DIMS(member->size), NULL);
    }
    entry->offset += file.header_size;
    return file.header_size + entry->bytes == member->size ||
           file_fail(reader.files, member->text,
                     "is damaged: it has %" PRId64 " bytes more than its shape needs",
                     member->size - file.header_size - entry->bytes);
}

static bool add_member(Archive *archive, const Zip *zip, const ZipMember *member) {
    if (!member->size && length_without(member->name, "/") < strlen(member->name))
        return true;
    const char *name = files_print(archive->files, "%.*s",
                                   (int)length_without(member->name, ".npy"), member->name);
    Entry *entry = name ? archive_add(archive, name) : NULL;
    if (!entry)
        return false;
    entry->index = member - zip->members;
    entry->offset = member->offset;
    entry->packing = member->is_deflated ? ENTRY_PACKED : ENTRY_UNCHECKED;
    entry->is_compressed = member->is_deflated;
    return describe_member(entry, zip, member);
}

bool npz_list(Archive *archive) {
    const Zip *zip = members_list(archive);
    if (zip && torch_find_pickle(zip))
        return torch_list(archive);
    for (int64_t i = 0; zip && i < zip->count; i++)
        if (!add_member(archive, zip, &zip->members[i]))
            return false;
    return zip != NULL;
}

bool npz_unpack(Entry *entry, TemporaryStore *store) {
    Zip *zip = entry->archive->state;
    ZipMember *member = &zip->members[entry->index];
    return member_unpack(zip, member, member->size - entry->bytes, store);
}
