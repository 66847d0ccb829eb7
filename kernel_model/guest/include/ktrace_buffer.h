/* What ktrace's probes share. A record is a 16-bit id and the payload, padded to 4 bytes. */
#pragma once
#include "ktrace.h"
#include "ring_buffer.h"

/* A longer string is cut, so that any record fits in a page. */
#define KTRACE_STRING_MAX 511

/* The cost model's price for an event. */
#define KTRACE_EVENT_NS 20

/* Packed arguments have no alignment. */
typedef u32 __aligned(1) packed_u32;
typedef u64 __aligned(1) packed_u64;

/* The host allocates these before it first enables a point. */
extern struct ring_buffer_per_cpu *ktrace_buffers;

/* Start a record, and return where its payload goes. These buffers overwrite, so there is room. */
__always_inline void *ktrace_reserve(const struct kernel_trace *point, size_t size)
{
	size_t length = ALIGN(sizeof(u16) + size, 4);
	u16 *record;

	vm_clock += KTRACE_EVENT_NS;
	record = ring_buffer_reserve(&ktrace_buffers[smp_processor_id()], length);
	*(u32 *)((void *)record + length - 4) = 0;
	*record = point->event_id;
	return record + 1;
}

/* Copy a string with its NUL, and return the end of the copy. */
__always_inline char *ktrace_copy_string(char *to, const char *string)
{
	char *last = to + KTRACE_STRING_MAX;

	if (!string)
		string = "(null)";
	while ((*to = *string++))
		if (unlikely(++to == last))
			string = "";
	return to + 1;
}

/* Write a record whose payload was put together elsewhere. */
void ktrace_write(const struct kernel_trace *point, const void *payload, size_t size);
