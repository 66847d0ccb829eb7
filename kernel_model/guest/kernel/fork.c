/* Making tasks. A task is freed when its last reference goes; running holds one. */
#include "events/sched.h"
#include "fs.h"
#include "slab.h"
#include "string.h"
#include "syscalls.h"

#define FIRST_DYNAMIC_PID 1000
#define LAST_DYNAMIC_PID 32767

LIST_HEAD(task_list);
unsigned int nr_threads;
static pid_t last_pid = FIRST_DYNAMIC_PID - 1;

static struct kmem_cache task_struct_cachep =
	KMEM_CACHE_INIT("task_struct", sizeof(struct task_struct));

/* The kernel stack, and above it the stack of hijacked return addresses. */
static struct kmem_cache thread_stack_cachep = KMEM_CACHE_INIT("thread_stack", SLAB_SIZE);
static_assert(THREAD_SIZE + RET_STACK_DEPTH * sizeof(struct return_frame) <= SLAB_SIZE);

void ret_from_fork_asm(void);

pid_t alloc_pid(void)
{
	last_pid = last_pid == LAST_DYNAMIC_PID ? FIRST_DYNAMIC_PID : last_pid + 1;
	return last_pid;
}

void __set_task_comm(struct task_struct *task, const char *comm)
{
	char padded[TASK_COMM_LEN] = {};

	strscpy(padded, comm, sizeof(padded));
	memcpy(task->comm, padded, sizeof(padded));
	trace_save_cmdline(task);
}

/* A task that is asleep, and will call main(argument) when it first runs. */
notrace struct task_struct *alloc_task(pid_t pid, pid_t tgid, const char *comm,
				       void (*main)(void *), void *argument)
{
	struct task_struct *task;
	struct switch_frame *frame;

	if (nr_threads == MAX_TASKS || !(task = kmem_cache_zalloc(&task_struct_cachep, GFP_KERNEL)))
		return NULL;
	if (!(task->stack = kmem_cache_alloc(&thread_stack_cachep, GFP_KERNEL))) {
		kmem_cache_free(&task_struct_cachep, task);
		return NULL;
	}
	task->ret_stack = task->stack + THREAD_SIZE;
	frame = (struct switch_frame *)(task->stack + THREAD_SIZE) - 1;
	*frame = (struct switch_frame){ .return_to = ret_from_fork_asm };
	task->sp = (unsigned long)frame;
	task->__state = TASK_INTERRUPTIBLE;
	task->usage = 1;
	task->pid = pid;
	task->tgid = tgid;
	task->prio = DEFAULT_PRIO;
	task->cpus_mask = U64_MAX;
	task->main = main;
	task->argument = argument;
	strscpy(task->comm, comm, sizeof(task->comm));
	trace_save_cmdline(task);
	INIT_LIST_HEAD(&task->se.group_node);
	list_add_tail(&task->tasks, &task_list);
	nr_threads++;
	return task;
}

void free_task(struct task_struct *task)
{
	list_del(&task->tasks);
	nr_threads--;
	kmem_cache_free(&thread_stack_cachep, task->stack);
	kmem_cache_free(&task_struct_cachep, task);
}

void put_task_struct(struct task_struct *task)
{
	if (--task->usage)
		return;
	trace_sched_process_free(task);
	trace_task_free(task);
	free_task(task);
}

notrace __noreturn void ret_from_fork(void)
{
	struct task_struct *task = current;

	if (task->pid)		/* an idle task was not switched to: its CPU started in it */
		schedule_tail();
	if (task->real_parent)
		syscall_exit_to_user_mode(&task->regs);
	task->main(task->argument);
	do_exit(0);
}

struct task_struct *kthread_run(void (*main)(void *), void *argument, const char *comm)
{
	pid_t pid = alloc_pid();
	struct task_struct *task = alloc_task(pid, pid, comm, main, argument);

	if (task)
		wake_up_new_task(task);
	return task;
}

void sched_fork(struct task_struct *p)
{
	p->prio = current->prio;
	p->policy = current->policy;
	p->cpus_mask = current->cpus_mask;
	p->cpu = current->cpu;
}

void copy_thread(struct task_struct *p)
{
	p->regs = current->regs;
	p->regs.ax = 0;
	p->host.external = p->host.steered = current->host.external;
	p->usage += p->host.external;	/* the host's reference */
}

struct task_struct *copy_process(unsigned long clone_flags, pid_t pid)
{
	struct task_struct *parent = current, *p;
	pid_t tgid = parent->host.child_tgid ?: clone_flags & CLONE_THREAD ? parent->tgid : pid;

	p = alloc_task(pid, tgid, parent->comm, parent->main, parent->argument);
	if (!p)
		return NULL;
	p->real_parent = parent;
	parent->usage++;
	sched_fork(p);
	copy_files(clone_flags, p);
	copy_thread(p);
	cost(25000);
	return p;
}

pid_t kernel_clone(unsigned long clone_flags)
{
	pid_t pid = host_outcome(current->host.external ? 0 : alloc_pid());
	struct task_struct *p;

	if (pid < 0)
		return pid;
	current->host.child = p = copy_process(clone_flags, pid);
	if (!p)
		return -EAGAIN;
	trace_task_fork(current, p);
	trace_sched_process_fork(current, p);
	wake_up_new_task(p);
	return clone_flags & CLONE_VFORK ? host_wait(pid) : pid;
}

SYSCALL_DEFINE(5, clone, unsigned long, clone_flags, unsigned long, newsp, int __user *,
	       parent_tidptr, int __user *, child_tidptr, unsigned long, tls)
{
	return kernel_clone(clone_flags);
}
