/*
 * Debugging messages, written to the top instance's buffer from any context.
 *
 * A literal is not copied: the record holds its address, and any arguments in binary. Its address
 * is taken from a slot in __trace_printk_fmt, which for a module the host points at a copy that
 * outlives it. Any other text is formatted at once.
 */
#pragma once
#include "types.h"

void __trace_puts(unsigned long ip, const char *text);
void __trace_bputs(unsigned long ip, const char *text);
[[gnu::format(printf, 2, 3)]] void __trace_printk(unsigned long ip, const char *format, ...);
void __trace_bprintk(unsigned long ip, const char *format, ...);

#define __trace_message(by_address, by_value, text, ...) do {				\
	static const char *volatile trace_printk_fmt __section("__trace_printk_fmt") =	\
		__builtin_constant_p(text) ? (text) : NULL;				\
	unsigned long ip_;								\
											\
	asm volatile("lea 0(%%rip), %0" : "=r"(ip_));					\
	if (__builtin_constant_p(text))							\
		by_address(ip_, trace_printk_fmt __VA_OPT__(,) __VA_ARGS__);		\
	else										\
		by_value(ip_, text __VA_OPT__(,) __VA_ARGS__);				\
} while (0)

#define trace_puts(text) __trace_message(__trace_bputs, __trace_puts, text)
#define trace_printk(format, ...) \
	__trace_message(__trace_bprintk, __trace_printk, format __VA_OPT__(,) __VA_ARGS__)
