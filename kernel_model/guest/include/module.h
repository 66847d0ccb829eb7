/* Loadable modules. machine/modules.py links one into memory, and kernel/module.c runs it. */
#pragma once
#include "list.h"

#define MODULE_NAME_LEN 56

enum module_state { MODULE_STATE_LIVE, MODULE_STATE_COMING, MODULE_STATE_GOING };

struct module {
	enum module_state state;
	struct list_head list;
	char name[MODULE_NAME_LEN];
	int refcnt;
	int (*init)(void);
	void (*exit)(void);
};

/*
 * Every module says this once. None of its code may sleep. `init` returns 0, or undoes its work
 * and returns an error. `exit` takes back every timer and irq_work, whether started or not.
 */
#define DEFINE_MODULE(init_function, exit_function) \
	struct module __this_module = { .init = init_function, .exit = exit_function }
