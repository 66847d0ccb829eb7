/* What ktrace's probes share with the marker that they are measured against. */
#pragma once
#include "ktrace.h"

/* A longer string is cut, so that any record fits in a page. */
#define KTRACE_STRING_MAX 511

/* Packed arguments have no alignment. */
typedef u32 __aligned(1) packed_u32;
typedef u64 __aligned(1) packed_u64;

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
