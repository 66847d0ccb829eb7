/*
 * The yardstick for ktrace, built only by benchmarks/ktrace_overhead.py: the same points and the
 * same records, made as a kernel marker makes them. The site passes varargs to a dispatcher, and
 * the probe must read the format, on every event, to learn what they are.
 */
#ifdef CONFIG_KTRACE_MARKERS
#include "ktrace_probe.h"
#include "vsprintf.h"

static noinstr void marker_serialize(const struct kernel_trace *point, va_list args)
{
	char payload[KTRACE_MAX_ARGS * (KTRACE_STRING_MAX + 1)], *end = payload;

	for (const char *c = point->format; *c; c++) {
		bool wide = false;

		if (*c != '%')
			continue;
		for (c++; *c == '#' || *c == '-' || (*c >= '0' && *c <= '9') || *c == 'h'; c++)
			;
		for (; *c == 'l' || *c == 'z' || *c == 't'; c++)
			wide = true;
		if (*c == 's') {
			end = ktrace_copy_string(end, va_arg(args, const char *));
		} else if (wide || *c == 'p') {
			*(packed_u64 *)end = va_arg(args, u64);
			end += 8;
		} else if (*c != '%') {
			*(packed_u32 *)end = va_arg(args, u32);
			end += 4;
		}
	}
	ktrace_write(point, payload, end - payload);
}

void (*marker_probe)(const struct kernel_trace *point, va_list args) = marker_serialize;

noinstr void marker_probe_cb(const struct kernel_trace *point, ...)
{
	va_list args;

	va_start(args, point);
	marker_probe(point, args);
	va_end(args);
}
#endif
