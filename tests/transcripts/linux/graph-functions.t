set_graph_function and set_graph_notrace, on a write to trace_marker. Tracing stays on throughout:
on Linux, a selected call whose entry cannot be recorded leaves its task selected.

  $ . "$TESTDIR/../setup.sh"
  $ calls() { grep -v '^#' trace | sed -nE 's/^ *[0-9]+\) .{14}\|//p'; }
  $ record() {
  >   sh -c 'exec 3> trace_marker; echo $$ > set_ftrace_pid; echo function_graph > current_tracer
  >          : > trace; echo hello >&3'
  >   calls; put current_tracer nop
  > }
  $ put set_ftrace_filter 'ksys_write vfs_write rw_verify_area'; record
    ksys_write() {
      vfs_write() {
        rw_verify_area();
        /* hello */
      }
    }
  $ put set_graph_function vfs_write; record
    vfs_write() {
      rw_verify_area();
    /* hello */
    }

Depth counts from the selected function, and set_graph_notrace wins over it.

  $ put max_graph_depth 1; record; put max_graph_depth 0
    vfs_write() {
    /* hello */
    }
  $ put set_graph_notrace 'rw_verify_a*'; record
    vfs_write() {
    /* hello */
    }
  $ put set_graph_notrace ksys_write; record; put set_graph_notrace ''
    /* hello */

A leaf, and a function that is never called.

  $ put set_graph_function rw_verify_area; record
    rw_verify_area();
    /* hello */
  $ put set_graph_function vfs_read; record
    /* hello */

A function that is selected is graphed in an interrupt, even without funcgraph-irqs.

  $ put set_ftrace_pid ''; put set_ftrace_filter 'hrtimer_interrupt __hrtimer_run_queues'
  $ put options/funcgraph-irqs 0
  $ ticks() { put current_tracer function_graph; sleep 0.1; calls | grep -o '[a-z_]*()' | sort -u; put current_tracer nop; }
  $ put set_graph_function ''; ticks
  $ put set_graph_function hrtimer_interrupt; ticks
  __hrtimer_run_queues()
  hrtimer_interrupt()
  $ put options/funcgraph-irqs 1; put set_graph_function ''; put set_ftrace_filter ''
