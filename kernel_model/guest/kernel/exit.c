/* Ending tasks, in good order or after an oops. */
#include "events/sched.h"
#include "fs.h"
#include "syscalls.h"

unsigned int oops_count;

void exit_notify(struct task_struct *task)
{
	struct task_struct *parent = task->real_parent;

	task->exit_state = EXIT_ZOMBIE;
	task->real_parent = NULL;
	if (parent)
		put_task_struct(parent);
}

__noreturn void do_task_dead(void)
{
	trace_task_dead(current);
	current->host.waiting = true;
	set_current_state(TASK_DEAD);
	schedule();
	BUG();
}

void do_exit(long code)
{
	struct task_struct *task = current;

	task->exit_code = code;
	hrtimer_cancel(&task->sleep_timer);
	trace_sched_process_exit(task);
	exit_files(task);
	cost(15000);
	exit_notify(task);
	do_task_dead();
}

void do_group_exit(int code)
{
	do_exit(code);
}

SYSCALL_DEFINE(1, exit, int, error_code)
{
	do_exit((error_code & 0xff) << 8);
}

SYSCALL_DEFINE(1, exit_group, int, error_code)
{
	do_group_exit((error_code & 0xff) << 8);
}

/*
 * After an oops, on a rewound stack. An idle task, or one whose real thread lives on, loses only
 * what it was doing. Any other dies.
 */
noinstr __noreturn void make_task_dead(void)
{
	struct task_struct *task = current;

	oops_count++;
	this_cpu->context.flags = this_cpu->context.preempt_count = 0;
	this_cpu->in_kprobe = false;
	this_cpu->resumed_at = vm_clock;
	set_next_timer_interrupt(this_cpu->self, vm_clock);
	task->rcu_read_lock_nesting = 0;
	task->__state = TASK_RUNNING;
	return_stack_flush(task);
	if (task->host.external || !task->pid)
		task->main(task->argument);
	if (task->exit_code == 9)	/* it was exiting that faulted */
		do_task_dead();
	do_exit(9);
}
