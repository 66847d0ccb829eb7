/*
 * The host supplies outcomes, and the guest the path.
 *
 * A syscall's code runs up to the point where the result is decided, and asks for it here. For a
 * task that mirrors a real thread that is the real result; for a workload task, the scripted one.
 * If there is neither, it is `natural`: what the guest would say by itself. Asking again in one
 * syscall gives the same answer. No lock may be held.
 */
#pragma once
#include "sched.h"

long __host_outcome(long natural);
bool host_should_sleep(void);

/* Where a real kernel would not sleep. */
__always_inline long host_outcome(long natural)
{
	return unlikely(current->host.steered) ? __host_outcome(natural) : natural;
}

/* Where it might: the task sleeps here if the real syscall blocks, or the script says so. */
__always_inline long host_wait(long natural)
{
	if (likely(!current->host.steered))
		return natural;
	while (host_should_sleep())
		schedule();
	return __host_outcome(natural);
}

/* What the host knows of a descriptor that the guest has not seen opened. */
struct host_file {
	unsigned long ino;
	unsigned int mode;
	char path[256];
};

__always_inline bool host_describe_fd(unsigned int fd, struct host_file *description)
{
	return current->host.external &&
	       hypercall(HC_DESCRIBE_FD, (unsigned long)current, fd, (unsigned long)description, 0);
}

/* The `main` of a task that mirrors a real thread. */
__noreturn void host_task_main(void *unused);
