/* Timekeeping, high-resolution timers and the tick. */
#pragma once
#include "vm.h"

#define NSEC_PER_SEC 1000000000L
#define TICK_NSEC (NSEC_PER_SEC / HZ)

struct timespec64 {
	s64 tv_sec;
	long tv_nsec;
};

extern volatile unsigned long jiffies;

ktime_t ktime_get(void);
void ktime_get_ts(struct timespec64 *ts);
void getnstimeofday(struct timespec64 *ts);
void update_wall_time(void);

enum hrtimer_restart { HRTIMER_NORESTART, HRTIMER_RESTART };

struct hrtimer {
	ktime_t expires;
	enum hrtimer_restart (*function)(struct hrtimer *timer);
	struct hrtimer_cpu_base *base;	/* NULL unless queued */
	unsigned int slot;
};

/* `expires` is absolute. The timer fires on the CPU that starts it. */
void hrtimer_start(struct hrtimer *timer, ktime_t expires);
bool hrtimer_cancel(struct hrtimer *timer);
void hrtimer_interrupt(void);
void hrtimers_cpu_dying(struct cpu *cpu);

/* Start the current task's own timer, which wakes it. */
void hrtimer_sleeper_start_expires(ktime_t expires);

/* Sleep until `expires`, in `state`. */
void schedule_hrtimeout(ktime_t expires, unsigned int state);

void tick_nohz_idle_enter(void);
void tick_nohz_idle_exit(void);
void tick_cancel_sched_timer(struct cpu *cpu);
