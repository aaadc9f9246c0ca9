#include "files/io/permissions.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/xattr.h>

enum { LARGEST_ATTRIBUTE = 64 << 10 };

static bool means_none(int error) {
    return error == ENODATA || error == ENOTSUP;
}

/* If the target has no such list, neither may the new file, which may have its folder's default. */
static bool copy_list(const AtomicFile *output, const char *name, void *list) {
    ssize_t size = getxattr(output->target, name, list, LARGEST_ATTRIBUTE);
    if (size >= 0)
        return fsetxattr(output->file, name, list, (size_t)size, 0) == 0;
    return means_none(errno) &&
           (fgetxattr(output->file, name, NULL, 0) < 0 || fremovexattr(output->file, name) == 0);
}

/* Linux has these as extended attributes. A failure leaves its cause in errno. */
static bool copy_lists(const AtomicFile *output) {
    char list[LARGEST_ATTRIBUTE];
    return copy_list(output, "system.posix_acl_access", list) &&
           copy_list(output, "system.nfs4_acl", list);
}
#else
static bool copy_lists(const AtomicFile *output) {
    return (void)output, true;
}
#endif

void permissions_inherit(const AtomicFile *output) {
    struct stat old;
    if (stat(output->target, &old) != 0)
        return;
    /* Under another group, the old group's rights would go to the wrong people. Without the list,
     * the group would get the rights of the list's mask, which the mode shows in place of its own.
     */
    const char *lost = fchown(output->file, old.st_uid, old.st_gid) != 0 &&
                               fchown(output->file, (uid_t)-1, old.st_gid) != 0
                           ? "group"
                       : !copy_lists(output) ? "access control list"
                                             : NULL;
    if (lost && old.st_mode & S_IRWXG)
        file_warn(output->files, output->path,
                  "cannot keep its %s (%s), so the new file gives no rights to a group", lost,
                  strerror(errno));
    fchmod(output->file, old.st_mode & (lost ? 0707 : 0777));
}
