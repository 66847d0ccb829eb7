/* read and write. */
#include "fs.h"
#include "syscalls.h"

int rw_verify_area(int read_write, struct file *file, const loff_t *ppos, size_t count)
{
	return (ssize_t)count < 0 || *ppos < 0 ? -EINVAL : 0;
}

ssize_t vfs_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	ssize_t ret = rw_verify_area(MAY_READ, file, pos, count);

	if (!ret)
		ret = file->f_op->read(file, buf, count, pos);
	if (ret > 0)
		*pos += ret;
	return ret;
}

ssize_t vfs_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	ssize_t ret = rw_verify_area(MAY_WRITE, file, pos, count);

	if (!ret)
		ret = file->f_op->write(file, buf, count, pos);
	if (ret > 0)
		*pos += ret;
	return ret;
}

ssize_t ksys_read(unsigned int fd, char __user *buf, size_t count)
{
	struct file *file = fdget_pos(fd);
	ssize_t ret;

	if (!file)
		return host_outcome(-EBADF);
	ret = vfs_read(file, buf, count, &file->f_pos);
	fput(file);
	return ret;
}

ssize_t ksys_write(unsigned int fd, const char __user *buf, size_t count)
{
	struct file *file = fdget_pos(fd);
	ssize_t ret;

	if (!file)
		return host_outcome(-EBADF);
	ret = vfs_write(file, buf, count, &file->f_pos);
	fput(file);
	return ret;
}

SYSCALL_DEFINE(3, read, unsigned int, fd, char __user *, buf, size_t, count)
{
	return ksys_read(fd, buf, count);
}

SYSCALL_DEFINE(3, write, unsigned int, fd, const char __user *, buf, size_t, count)
{
	return ksys_write(fd, buf, count);
}
