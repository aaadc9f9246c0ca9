/* Comes before each file, to take from glibc what Android's C library lacks or may not call. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define __ANDROID__ 1 /* NOLINT(bugprone-reserved-identifier) */
#undef PTHREAD_CANCEL_DISABLE
#undef SYS_io_setup
#pragma GCC poison pthread_setcancelstate preadv2 sync_file_range SYS_io_setup
