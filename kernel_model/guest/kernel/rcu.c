/*
 * Read-copy-update. Readers never give way to another CPU, so a grace period is over as soon as
 * the one reader that this CPU may have interrupted is done.
 */
#include "interrupt.h"
#include "lock.h"
#include "sched.h"

static struct rcu_head *rcu_callbacks;
static u64 rcu_quiescent_states[NR_CPUS];

void __rcu_read_lock(void)
{
	current->rcu_read_lock_nesting++;
}

void __rcu_read_unlock(void)
{
	current->rcu_read_lock_nesting--;
}

void rcu_qs(void)
{
	rcu_quiescent_states[smp_processor_id()]++;
}

void rcu_note_context_switch(void)
{
	BUG_ON(current->rcu_read_lock_nesting);
	rcu_qs();
}

void call_rcu(struct rcu_head *head, void (*func)(struct rcu_head *head))
{
	head->func = func;
	head->next = rcu_callbacks;
	rcu_callbacks = head;
}

void rcu_do_batch(struct rcu_head *batch)
{
	while (batch) {
		struct rcu_head *head = batch;

		batch = head->next;
		head->func(head);
	}
}

void rcu_core(void)
{
	struct rcu_head *batch = rcu_callbacks;

	if (current->rcu_read_lock_nesting)
		return;
	rcu_callbacks = NULL;
	rcu_do_batch(batch);
}

void rcu_sched_clock_irq(void)
{
	if (current->rcu_read_lock_nesting)
		return;
	rcu_qs();
	if (rcu_callbacks)
		raise_softirq(RCU_SOFTIRQ);
}

notrace void rcu_init(void)
{
	open_softirq(RCU_SOFTIRQ, rcu_core);
}
