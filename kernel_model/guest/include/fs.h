/*
 * The VFS. It stores no data: it walks names, keeps objects and counts references, and the host
 * says how each operation turns out. A real thread's fd table here is a cache of its real one.
 */
#pragma once
#include "errno.h"
#include "lock.h"
#include "sched.h"

#define AT_FDCWD -100
#define O_ACCMODE 03
#define O_WRONLY 01
#define O_CREAT 0100
#define O_TRUNC 01000
#define O_LARGEFILE 0100000
#define O_DIRECTORY 0200000
#define O_CLOEXEC 02000000

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFREG 0100000
#define S_IFDIR 0040000
#define S_IFCHR 0020000
#define S_IFIFO 0010000

#define MAY_EXEC 1
#define MAY_WRITE 2
#define MAY_READ 4

struct file;

struct file_operations {
	ssize_t (*read)(struct file *file, char __user *buf, size_t count, loff_t *pos);
	ssize_t (*write)(struct file *file, const char __user *buf, size_t count, loff_t *pos);
};

struct inode {
	umode_t i_mode;
	unsigned long i_ino;
	loff_t i_size;
	const struct file_operations *i_fop;
};

struct qstr {
	u32 hash, len;
	const char *name;
};

struct dentry {
	struct qstr d_name;
	struct dentry *d_parent;
	struct inode *d_inode;
	int d_count;
	struct dentry *d_hash_next;
	struct list_head d_lru;
	char d_iname[40];
};

struct path {
	struct dentry *dentry;
};

struct file {
	long f_count;
	unsigned int f_flags;
	const struct file_operations *f_op;
	struct inode *f_inode;
	struct path f_path;
	loff_t f_pos;
	struct rcu_head f_rcuhead;
};

struct filename {
	const char *name;
	const char __user *uptr;
	char iname[PATH_MAX];
};

struct files_struct {
	int count;
	raw_spinlock_t file_lock;
	unsigned int max_fd;		/* nothing from here up is open */
	struct file *fd_array[NR_OPEN];
};

struct open_how {
	u64 flags, mode, resolve;
};

/* fs/dcache.c */
extern struct dentry root_dentry;
struct dentry *__d_lookup(const struct dentry *parent, const struct qstr *name);
struct dentry *d_alloc(struct dentry *parent, const struct qstr *name);
struct dentry *dget(struct dentry *dentry);
void dput(struct dentry *dentry);
void d_make_positive(struct dentry *dentry, const char *path, umode_t mode, unsigned long ino);
void vfs_caches_init(void);

/* fs/namei.c */
struct filename *getname(const char __user *filename);
void putname(struct filename *name);
struct dentry *path_lookupat(int dfd, const char *name);
struct file *do_filp_open(int dfd, struct filename *pathname, const struct open_how *how, int fd);

/* fs/open.c */
int vfs_open(const struct path *path, struct file *file);

/* fs/file.c */
struct file *alloc_empty_file(int flags);
void fput(struct file *file);
struct file *fdget_pos(unsigned int fd);
int get_unused_fd_flags(unsigned int flags);
void fd_install(unsigned int fd, struct file *file);
struct file *file_close_fd(unsigned int fd);
void copy_files(unsigned long clone_flags, struct task_struct *child);
void exit_files(struct task_struct *task);

/* The file_operations for a file of this type at this absolute path. */
const struct file_operations *select_file_operations(const char *path, umode_t mode);
