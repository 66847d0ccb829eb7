/* ktrace's two probes, and the timer that wakes its readers. */
#include "ktrace_buffer.h"
#include "string.h"
#include "time.h"

#define KTRACE_WAKEUP_NS (10 * TICK_NSEC)

struct ring_buffer_per_cpu *ktrace_buffers;

/* How many records each CPU had written when readers were last woken. */
u64 ktrace_announced[NR_CPUS];

/* Every argument takes 4 or 8 bytes. */
__always_inline void copy_arguments(void *to, const void *from, size_t size)
{
	if (size & 4) {
		size -= 4;
		*(packed_u32 *)(to + size) = *(const packed_u32 *)(from + size);
	}
	while (size) {
		size -= 8;
		*(packed_u64 *)(to + size) = *(const packed_u64 *)(from + size);
	}
}

noinstr void ktrace_probe(const struct kernel_trace *point, const void *data, size_t size)
{
	copy_arguments(ktrace_reserve(point, size), data, size);
}

noinstr void ktrace_write(const struct kernel_trace *point, const void *payload, size_t size)
{
	memcpy(ktrace_reserve(point, size), payload, size);
}

/* For a format with %s: each string takes the place of its pointer. */
noinstr void ktrace_string_probe(const struct kernel_trace *point, const void *data, size_t size)
{
	char payload[KTRACE_MAX_ARGS * (KTRACE_STRING_MAX + 1)], *end = payload;
	size_t done = 0;

	for (unsigned int i = 0; i < point->nr_strings; i++) {
		size_t offset = point->string_offsets[i];

		copy_arguments(end, data + done, offset - done);
		end = ktrace_copy_string(end + offset - done,
					 (const char *)*(const packed_u64 *)(data + offset));
		done = offset + sizeof(char *);
	}
	copy_arguments(end, data + done, size - done);
	ktrace_write(point, payload, end + size - done - payload);
}

/* A probe wakes nobody: it may be inside the scheduler, and that would cost more than its record. */
static void ktrace_wake_readers(void)
{
	for_each_cpu(cpu)
		ktrace_announced[cpu->id] = ktrace_buffers[cpu->id].written;
}

static enum hrtimer_restart ktrace_timer_fn(struct hrtimer *timer)
{
	ktrace_wake_readers();
	timer->expires = ktime_get() + KTRACE_WAKEUP_NS;
	return HRTIMER_RESTART;
}

static struct hrtimer ktrace_timer = { .function = ktrace_timer_fn };

void ktrace_start(void)
{
	hrtimer_start(&ktrace_timer, ktime_get() + KTRACE_WAKEUP_NS);
}

void ktrace_stop(void)
{
	hrtimer_cancel(&ktrace_timer);
	ktrace_wake_readers();
}
