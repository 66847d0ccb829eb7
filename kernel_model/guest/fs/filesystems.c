/* Which code serves a file. */
#include "fs.h"
#include "host.h"
#include "string.h"

extern const struct file_operations tracefs_file_operations;

ssize_t generic_file_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	cost(100 + min(count, (size_t)1 << 20) / 16);
	return host_wait(count);
}

ssize_t generic_file_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	cost(200 + min(count, (size_t)1 << 20) / 16);
	return host_wait(count);
}

static const struct file_operations generic_file_operations = {
	generic_file_read, generic_file_write,
};

notrace const struct file_operations *select_file_operations(const char *path, umode_t mode)
{
	if (str_has_prefix(path, "/sys/kernel/tracing/") || str_has_prefix(path, "/sys/kernel/debug/"))
		return &tracefs_file_operations;
	return &generic_file_operations;
}
