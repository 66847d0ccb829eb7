/* open and close. The old entry points and the new are both on the path. */
#include "fs.h"
#include "syscalls.h"

int do_dentry_open(struct file *f, struct inode *inode)
{
	if (!inode)
		return -ENOMEM;
	f->f_inode = inode;
	f->f_op = inode->i_fop;
	if (f->f_flags & O_TRUNC)
		inode->i_size = 0;
	cost(120);
	return 0;
}

int vfs_open(const struct path *path, struct file *file)
{
	file->f_path.dentry = dget(path->dentry);
	return do_dentry_open(file, path->dentry->d_inode);
}

long do_sys_openat2(int dfd, const char __user *filename, struct open_how *how)
{
	struct filename *name = getname(filename);
	struct file *file;
	int fd;

	if (IS_ERR(name))
		return host_outcome(PTR_ERR(name));
	fd = get_unused_fd_flags(how->flags);
	file = do_filp_open(dfd, name, how, fd);
	putname(name);
	fd = host_outcome(IS_ERR(file) ? PTR_ERR(file) : fd);
	if (!IS_ERR(file))
		fd_install(fd, file);
	return fd;
}

long do_sys_open(int dfd, const char __user *filename, int flags, umode_t mode)
{
	struct open_how how = { .flags = flags, .mode = flags & O_CREAT ? mode : 0 };

	return do_sys_openat2(dfd, filename, &how);
}

SYSCALL_DEFINE(3, open, const char __user *, filename, int, flags, umode_t, mode)
{
	return do_sys_open(AT_FDCWD, filename, flags | O_LARGEFILE, mode);
}

SYSCALL_DEFINE(4, openat, int, dfd, const char __user *, filename, int, flags, umode_t, mode)
{
	return do_sys_open(dfd, filename, flags | O_LARGEFILE, mode);
}

int filp_close(struct file *filp)
{
	int result = host_outcome(0);

	fput(filp);
	return result;
}

SYSCALL_DEFINE(1, close, unsigned int, fd)
{
	struct file *file = file_close_fd(fd);

	return file ? filp_close(file) : host_outcome(-EBADF);
}
