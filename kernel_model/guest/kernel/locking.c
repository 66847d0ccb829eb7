/*
 * Spinlocks and mutexes. CPUs give way only outside spinlocks, so finding one held is a bug.
 * After an oops its holder may be gone, and the lock is taken regardless.
 */
#include "lock.h"
#include "sched.h"

struct mutex_waiter {
	struct mutex_waiter *next;
	struct task_struct *task;
};

__always_inline void acquire(raw_spinlock_t *lock)
{
	preempt_disable();
	BUG_ON(lock->locked && !oops_count);
	lock->locked = true;
}

__always_inline void release(raw_spinlock_t *lock)
{
	lock->locked = false;
	preempt_enable();
}

void _raw_spin_lock(raw_spinlock_t *lock)
{
	acquire(lock);
}

void _raw_spin_unlock(raw_spinlock_t *lock)
{
	release(lock);
}

unsigned long _raw_spin_lock_irqsave(raw_spinlock_t *lock)
{
	unsigned long flags = local_irq_save();

	acquire(lock);
	return flags;
}

void _raw_spin_unlock_irqrestore(raw_spinlock_t *lock, unsigned long flags)
{
	release(lock);
	local_irq_restore(flags);
}

bool mutex_trylock(struct mutex *lock)
{
	if (lock->owner && !oops_count)
		return false;
	lock->owner = current;
	return true;
}

void __mutex_lock_slowpath(struct mutex *lock)
{
	do {
		struct mutex_waiter waiter = { lock->waiters, current };

		lock->waiters = &waiter;
		set_current_state(TASK_UNINTERRUPTIBLE);
		schedule();
	} while (!mutex_trylock(lock));
}

void mutex_lock(struct mutex *lock)
{
	if (unlikely(lock->owner) && !oops_count)
		__mutex_lock_slowpath(lock);
	lock->owner = current;
}

void mutex_unlock(struct mutex *lock)
{
	struct mutex_waiter *waiter = lock->waiters;

	lock->owner = NULL;
	if (waiter) {
		lock->waiters = waiter->next;
		wake_up_process(waiter->task);
	}
}
