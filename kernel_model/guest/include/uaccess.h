/* Reading memory that may not be there. Each returns -EFAULT rather than fault. */
#pragma once
#include "errno.h"
#include "limits.h"

#define access_ok(address, size) \
	((unsigned long)(size) <= TASK_SIZE_MAX && (unsigned long)(address) <= TASK_SIZE_MAX - (size))

struct iovec {
	void __user *iov_base;
	size_t iov_len;
};

/* The total length of an array of buffers, or -EFAULT. In fs/read_write.c. */
ssize_t import_iovec(const struct iovec __user *uvec, unsigned long nr_segs);

/* The raw load, in arch/entry.S: the number of bytes that were not copied. */
size_t copy_nofault(void *to, const void *from, size_t size);

/* These return 0, or -EFAULT. */
long copy_from_user(void *to, const void __user *from, size_t size);
long copy_from_user_nofault(void *to, const void __user *from, size_t size);
long copy_from_kernel_nofault(void *to, const void *from, size_t size);

/* These copy at most size - 1 characters and a NUL, and return the length, or -EFAULT. */
long strncpy_from_user(char *to, const char __user *from, long size);
long strncpy_from_user_nofault(char *to, const char __user *from, long size);
long strncpy_from_kernel_nofault(char *to, const char *from, long size);
