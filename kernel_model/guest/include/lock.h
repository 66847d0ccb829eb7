/* Spinlocks, mutexes and RCU. Never hold a lock across host_outcome() or host_wait(). */
#pragma once
#include "list.h"

typedef struct raw_spinlock {
	bool locked;
} raw_spinlock_t;

void _raw_spin_lock(raw_spinlock_t *lock);
void _raw_spin_unlock(raw_spinlock_t *lock);
unsigned long _raw_spin_lock_irqsave(raw_spinlock_t *lock);
void _raw_spin_unlock_irqrestore(raw_spinlock_t *lock, unsigned long flags);

#define spin_lock(lock) _raw_spin_lock(lock)
#define spin_unlock(lock) _raw_spin_unlock(lock)
#define spin_lock_irqsave(lock) _raw_spin_lock_irqsave(lock)
#define spin_unlock_irqrestore(lock, flags) _raw_spin_unlock_irqrestore(lock, flags)

struct mutex {
	struct task_struct *owner;
	struct mutex_waiter *waiters;
};

bool mutex_trylock(struct mutex *lock);
void mutex_lock(struct mutex *lock);
void mutex_unlock(struct mutex *lock);

struct rcu_head {
	struct rcu_head *next;
	void (*func)(struct rcu_head *head);
};

void __rcu_read_lock(void);
void __rcu_read_unlock(void);
void call_rcu(struct rcu_head *head, void (*func)(struct rcu_head *head));
void rcu_note_context_switch(void);
void rcu_sched_clock_irq(void);
void rcu_init(void);

#define rcu_read_lock() __rcu_read_lock()
#define rcu_read_unlock() __rcu_read_unlock()
