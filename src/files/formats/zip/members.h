/* The members of a zip archive that is read. libzip reads the directory, and inflates. */
#pragma once

#include <zip.h>

#include "files/archive.h"

typedef struct {
    const char *name;
    const char *text;       /* for messages */
    int64_t size;           /* by the directory. libzip itself would inflate any amount */
    int64_t offset, stored; /* its place in the file */
    bool is_deflated;
    bool has_checksum; /* one that is not 0 */
    bool is_trusted;   /* its checksum needs no test, or no further one */
} ZipMember;

typedef struct {
    Source *source;
    ZipMember *members;
    int64_t count;

    zip_t *handle;
    int64_t position;
    zip_error_t error;
    const ZipMember *inflated; /* the last that member_read_at had to inflate, into `copy` */
    TemporaryStore copy;
} Zip;

/* The archive's state, which the first call makes. All members then lie within the file, apart. */
Zip *members_list(Archive *archive);

/* NULL, and no error, if there is none. */
ZipMember *member_find(const Zip *zip, const char *name);

/* Writes all but the first `skip` bytes, or with NULL drops them, and tests the checksum. */
bool member_unpack(Zip *zip, ZipMember *member, int64_t skip, TemporaryStore *store);

/* Any part. The checksum is tested first. */
bool member_read_at(Zip *zip, ZipMember *member, int64_t offset, void *bytes, int64_t size);

/* Reading from the start, with no test of the checksum. */
typedef struct {
    Files *files;
    const ZipMember *member;
    zip_file_t *file;
} MemberReader;

bool member_open(MemberReader *reader, const Zip *zip, const ZipMember *member);
bool member_read(void *reader, void *bytes, int64_t size);

/* Returns `result`. The reader may have failed to open. */
bool member_close(const MemberReader *reader, bool result);
