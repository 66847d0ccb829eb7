How function_graph lays out a write to trace_marker.

  $ . "$TESTDIR/../setup.sh"
  $ record() {
  >   put tracing_on 0; put trace ''
  >   sh -c 'exec 3> trace_marker; echo $$ > set_ftrace_pid; exec 4> tracing_on
  >          echo 1 >&4; echo hello >&3; echo 0 >&4; exec sleep 0'
  > }
  $ calls() { grep -v '^#' trace | sed -E 's/^ *[0-9]+\) .{14}\|//'; }
  $ put set_ftrace_filter 'ksys_write vfs_write rw_verify_area'
  $ put current_tracer function_graph; record; head -n 4 trace; calls
  # tracer: function_graph
  #
  # CPU  DURATION                  FUNCTION CALLS
  # |     |   |                     |   |   |   |
    ksys_write() {
      vfs_write() {
        rw_verify_area();
        /* hello */
      }
    }
    ksys_write() {
      vfs_write() {
        rw_verify_area();
  $ put options/funcgraph-tail 1; calls | grep '}'; put options/funcgraph-tail 0
      } /* vfs_write */
    } /* ksys_write */
  $ put options/funcgraph-overrun 1; grep -c '^ (Overruns: 0)$' trace; put options/funcgraph-overrun 0
  2

The columns.

  $ put options/funcgraph-abstime 1; put options/funcgraph-proc 1; head -n 4 trace
  # tracer: function_graph
  #
  #     TIME        CPU  TASK/PID         DURATION                  FUNCTION CALLS
  #      |          |     |    |           |   |                     |   |   |   |
  $ put options/latency-format 1; grep '^#' trace | tail -n 7 | sed 's/ *$//'
  #                                       _-----=> irqs-off
  #                                      / _----=> need-resched
  #                                     | / _---=> hardirq/softirq
  #                                     || / _--=> preempt-depth
  #                                     ||| /
  #     TIME        CPU  TASK/PID       ||||     DURATION                  FUNCTION CALLS
  #      |          |     |    |        ||||      |   |                     |   |   |   |
  $ put options/latency-format 0; put options/funcgraph-abstime 0; put options/funcgraph-proc 0
  $ put options/funcgraph-cpu 0; put options/funcgraph-duration 0; head -n 9 trace
  # tracer: function_graph
  #
  #               FUNCTION CALLS
  #               |   |   |   |
  ksys_write() {
    vfs_write() {
      rw_verify_area();
      /* hello */
    }
  $ put options/funcgraph-cpu 1; put options/funcgraph-duration 1

What limits the graph.

  $ put max_graph_depth 2; record; calls; put max_graph_depth 0
    ksys_write() {
      vfs_write() {
        /* hello */
      }
    }
    ksys_write() {
      vfs_write() {
  $ put set_graph_notrace vfs_write; record; calls; put set_graph_notrace ''
    ksys_write() {
    /* hello */
    }
    ksys_write() {
  $ put tracing_thresh 10000000; record; calls; put tracing_thresh 0
    /* hello */
  $ put current_tracer nop; put set_ftrace_pid ''; put set_ftrace_filter ''
