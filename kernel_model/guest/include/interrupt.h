/* Hard and soft interrupts. */
#pragma once
#include "vm.h"

enum softirq {
	HI_SOFTIRQ, TIMER_SOFTIRQ, NET_TX_SOFTIRQ, NET_RX_SOFTIRQ, BLOCK_SOFTIRQ, IRQ_POLL_SOFTIRQ,
	TASKLET_SOFTIRQ, SCHED_SOFTIRQ, HRTIMER_SOFTIRQ, RCU_SOFTIRQ, NR_SOFTIRQS
};

void open_softirq(enum softirq nr, void (*action)(void));
void raise_softirq(enum softirq nr);
void irq_enter_rcu(void);
void irq_exit_rcu(void);

/* A function to run soon in hard interrupt context, on the CPU that queues it. */
struct irq_work {
	void (*func)(struct irq_work *work);
	struct irq_work *next;
	bool pending;
};

bool irq_work_queue(struct irq_work *work);
void irq_work_sync(struct irq_work *work);
void irq_work_run(void);

/* Called around every NMI, so that it can take part in patching text. */
void ftrace_nmi_enter(void);
void ftrace_nmi_exit(void);
