/* The NMI's half of the pending-write protocol for patching call sites. */
#include "interrupt.h"

/* How many NMIs are running. The patcher waits for 0 before and after it writes. */
unsigned int nmi_running;

noinstr void ftrace_nmi_enter(void)
{
	nmi_running++;
}

noinstr void ftrace_nmi_exit(void)
{
	nmi_running--;
}
