/* Open files, and the tables of descriptors that refer to them. */
#include "fs.h"
#include "host.h"
#include "slab.h"

static struct kmem_cache filp_cachep = KMEM_CACHE_INIT("filp", sizeof(struct file));
static struct kmem_cache files_cachep = KMEM_CACHE_INIT("files_cache", sizeof(struct files_struct));

struct file *alloc_empty_file(int flags)
{
	struct file *file = kmem_cache_zalloc(&filp_cachep, GFP_KERNEL);

	if (file) {
		file->f_count = 1;
		file->f_flags = flags;
	}
	return file;
}

void file_free_rcu(struct rcu_head *head)
{
	kmem_cache_free(&filp_cachep, container_of(head, struct file, f_rcuhead));
}

void __fput(struct file *file)
{
	dput(file->f_path.dentry);
	call_rcu(&file->f_rcuhead, file_free_rcu);
}

void fput(struct file *file)
{
	if (!--file->f_count)
		__fput(file);
}

/* Slots from max_fd up are never read, so a table needs no clearing. */
static notrace struct files_struct *alloc_files(void)
{
	struct files_struct *files = kmem_cache_alloc(&files_cachep, GFP_KERNEL);

	if (files) {
		files->count = 1;
		files->file_lock.locked = false;
		files->max_fd = 0;
	}
	return files;
}

__always_inline struct file *lookup_fd(unsigned int fd)
{
	struct files_struct *files = current->files;

	return files && fd < files->max_fd ? files->fd_array[fd] : NULL;
}

int get_unused_fd_flags(unsigned int flags)
{
	unsigned int fd = 3;

	while (lookup_fd(fd))
		fd++;
	return fd < NR_OPEN ? fd : -EMFILE;
}

/* Takes over the caller's reference. Whatever was there is closed. */
void fd_install(unsigned int fd, struct file *file)
{
	struct files_struct *files = current->files = current->files ?: alloc_files();
	struct file *displaced = file;

	if (files && fd < NR_OPEN) {
		spin_lock(&files->file_lock);
		while (files->max_fd <= fd)
			files->fd_array[files->max_fd++] = NULL;
		displaced = files->fd_array[fd];
		files->fd_array[fd] = file;
		spin_unlock(&files->file_lock);
	}
	if (displaced)
		fput(displaced);
}

/* Catch up with a descriptor that a real thread opened while we were not looking. */
static notrace struct file *import_fd(unsigned int fd)
{
	struct host_file real;
	struct dentry *dentry;
	struct file *file;

	if (!host_describe_fd(fd, &real) || IS_ERR(dentry = path_lookupat(AT_FDCWD, real.path)))
		return NULL;
	d_make_positive(dentry, real.path, real.mode, real.ino);
	if (!dentry->d_inode || !(file = alloc_empty_file(0))) {
		dput(dentry);
		return NULL;
	}
	file->f_path.dentry = dentry;
	file->f_inode = dentry->d_inode;
	file->f_op = dentry->d_inode->i_fop;
	file->f_count++;
	fd_install(fd, file);
	return file;
}

/* The file behind `fd`, with a reference; or NULL. */
struct file *fdget_pos(unsigned int fd)
{
	struct file *file = lookup_fd(fd);

	if (unlikely(!file))
		return import_fd(fd);
	file->f_count++;
	return file;
}

/* Empty the slot, and pass on its reference. */
struct file *file_close_fd(unsigned int fd)
{
	struct file *file = lookup_fd(fd);

	if (file)
		current->files->fd_array[fd] = NULL;
	return file;
}

struct files_struct *dup_fd(struct files_struct *old)
{
	struct files_struct *new = alloc_files();

	for (unsigned int fd = 0; new && fd < old->max_fd; new->max_fd = ++fd)
		if ((new->fd_array[fd] = old->fd_array[fd]))
			new->fd_array[fd]->f_count++;
	return new;
}

void copy_files(unsigned long clone_flags, struct task_struct *child)
{
	struct files_struct *files = current->files = current->files ?: alloc_files();

	if (current->pwd)
		child->pwd = dget(current->pwd);
	if (files && clone_flags & CLONE_FILES) {
		files->count++;
		child->files = files;
	} else if (files) {
		child->files = dup_fd(files);
	}
}

/* Close every descriptor. The host calls this too, when the table has fallen behind. */
notrace void close_files(struct task_struct *task)
{
	struct files_struct *files = task->files;

	while (files && files->max_fd)
		if (files->fd_array[--files->max_fd])
			fput(files->fd_array[files->max_fd]);
}

void exit_files(struct task_struct *task)
{
	if (task->files && !--task->files->count) {
		close_files(task);
		kmem_cache_free(&files_cachep, task->files);
	}
	task->files = NULL;
	dput(task->pwd);
	task->pwd = NULL;
}
