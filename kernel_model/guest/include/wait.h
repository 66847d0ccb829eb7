/* Wait queues. Their entries are part of the task, so that an oops leaves none dangling. */
#pragma once
#include "limits.h"
#include "list.h"

/* The timeout of a wait that has none. */
#define FOREVER U64_MAX

struct wait_queue_head {
	struct list_head head;
};

struct wait_queue_entry {
	struct list_head entry;
	struct task_struct *private;
	unsigned long key;
};

__always_inline void init_waitqueue_head(struct wait_queue_head *wq_head)
{
	INIT_LIST_HEAD(&wq_head->head);
}

/* Queue the current task until finish_wait(). The caller keeps the queue alive that long. */
void add_wait_queue(struct wait_queue_head *wq_head, unsigned long key);
void finish_wait(void);

/*
 * Wake up to `nr` of the tasks that were queued with `key`, and return how many. Unless the key is
 * 0, they also leave the queue.
 */
int __wake_up(struct wait_queue_head *wq_head, int nr, unsigned long key);

#define wake_up(wq_head) do {				\
	if (!list_empty(&(wq_head)->head))		\
		__wake_up(wq_head, MAX_TASKS, 0);	\
} while (0)

bool prepare_to_wait_event(u64 timeout, bool first);

/*
 * The outcome of a syscall that waits, for at most `timeout` ns, on the queues that it has joined.
 *
 * A task that nobody steers sleeps until `condition`, a signal or the timeout. Any other sleeps as
 * host_wait() says: wake-ups only show who woke it. `natural` is evaluated afterwards.
 */
#define wait_event_outcome(condition, timeout, natural) ({				\
	u64 timeout_ = (timeout);							\
	long result_;									\
											\
	if (current->host.external && timeout_ && timeout_ != FOREVER)			\
		hrtimer_sleeper_start_expires(vm_clock + timeout_);			\
	for (bool first_ = true; !current->host.steered && !(condition) && timeout_ &&	\
	     prepare_to_wait_event(timeout_, first_); first_ = false)			\
		schedule();								\
	if (timeout_)									\
		host_wait(0);								\
	result_ = host_outcome(natural);						\
	finish_wait();									\
	result_; })
