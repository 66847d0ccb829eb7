/* Branches that cost nothing while off: a nop, which patching/jump_label.py turns into a jump. */
#pragma once
#include "types.h"

struct jump_entry {
	unsigned long code, target, key;
};

/* The key is any global object: only its address matters. */
#define static_branch(key) ({						\
	__label__ on, done;						\
	bool taken_ = false;						\
	asm goto("1: .byte 0x0f, 0x1f, 0x44, 0x00, 0x00\n"		\
		 ".pushsection __jump_table, \"aw\"\n"			\
		 ".quad 1b, %l[on], " #key "\n"				\
		 ".popsection" : : : : on);				\
	goto done;							\
on:	taken_ = true;							\
done:	unlikely(taken_); })
