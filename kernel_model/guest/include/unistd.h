/* x86-64 numbers of the syscalls that have a path of their own. */
#pragma once

#define __NR_read 0
#define __NR_write 1
#define __NR_open 2
#define __NR_close 3
#define __NR_ioctl 16
#define __NR_clone 56
#define __NR_execve 59
#define __NR_exit 60
#define __NR_mkdir 83
#define __NR_rmdir 84
#define __NR_exit_group 231
#define __NR_openat 257
