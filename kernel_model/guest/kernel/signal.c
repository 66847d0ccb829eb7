/* Signals. */
#include "sched.h"

/* The host calls this on a task in user mode whose real thread is taking a signal. */
void arch_do_signal_or_restart(int signo)
{
	current->nsignals++;
	cost(1500);
}
