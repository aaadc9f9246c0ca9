#include "files/io/permissions.h"

#include "files/io/windows/win32.h"

#include <aclapi.h>

/* The owner cannot be kept: giving a file away takes a privilege. */
void permissions_inherit(const AtomicFile *output) {
    PACL list;
    PSECURITY_DESCRIPTOR old;
    if (GetNamedSecurityInfoA(output->target, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL, NULL,
                              &list, NULL, &old) != ERROR_SUCCESS)
        return; /* there is no such file, or its file system has no lists */
    SECURITY_DESCRIPTOR_CONTROL control = 0;
    DWORD revision;
    GetSecurityDescriptorControl(old, &control, &revision);
    DWORD parts = DACL_SECURITY_INFORMATION |
                  (control & SE_DACL_PROTECTED ? PROTECTED_DACL_SECURITY_INFORMATION
                                               : UNPROTECTED_DACL_SECURITY_INFORMATION);
    SetLastError(
        SetSecurityInfo(handle_of(output->file), SE_FILE_OBJECT, parts, NULL, NULL, list, NULL));
    if (!succeeded(GetLastError() == ERROR_SUCCESS))
        file_warn(output->files, output->path,
                  "cannot keep its access control list (%s), so the new file has its folder's",
                  os_failure().text);
    LocalFree(old);
}
