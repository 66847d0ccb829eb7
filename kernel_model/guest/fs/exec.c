/* execve. */
#include "events/sched.h"
#include "fs.h"
#include "syscalls.h"

static notrace const char *kbasename(const char *path)
{
	const char *name = path;

	for (; *path; path++)
		if (*path == '/')
			name = path + 1;
	return name;
}

void begin_new_exec(const char *filename)
{
	struct task_struct *task = current;

	task->pid = task->tgid;
	set_current(task);
	__set_task_comm(task, task->host.external ? task->host.new_comm : kbasename(filename));
	cost(80000);
}

int do_execveat_common(int fd, struct filename *filename, const char __user *const __user *argv)
{
	pid_t old_pid = current->pid;
	int error;

	if (IS_ERR(filename))
		return host_outcome(PTR_ERR(filename));
	error = host_outcome(0);
	if (!error) {
		begin_new_exec(filename->name);
		trace_sched_process_exec(current, old_pid, filename->name);
	}
	putname(filename);
	return error;
}

int do_execve(struct filename *filename, const char __user *const __user *argv,
	      const char __user *const __user *envp)
{
	return do_execveat_common(AT_FDCWD, filename, argv);
}

SYSCALL_DEFINE(3, execve, const char __user *, filename, const char __user *const __user *, argv,
	       const char __user *const __user *, envp)
{
	return do_execve(getname(filename), argv, envp);
}
