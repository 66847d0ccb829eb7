What set_ftrace_filter and its kin take, and what they refuse.

  $ . "$TESTDIR/../setup.sh"

A write changes a copy, which counts from when the file is closed. What was taken before a refused
word is kept.

  $ put set_ftrace_filter vfs_read
  $ exec 7> set_ftrace_filter; echo vfs_write >&7; cat set_ftrace_filter
  vfs_read
  $ exec 7>&-; cat set_ftrace_filter
  vfs_write
  $ put set_ftrace_filter 'vfs_open nosuch vfs_write'; cat set_ftrace_filter
  Invalid argument
  vfs_open
  $ add set_ftrace_filter '!vfs_read'; add set_ftrace_filter '!nosuch'; add set_ftrace_filter '!'
  Invalid argument
  Invalid argument
  $ put set_ftrace_filter 'vfs_[r]ea? ksys_wr*e'; sort set_ftrace_filter
  ksys_write
  vfs_read

A number is a line of available_filter_functions.

  $ put set_ftrace_filter 3; sed -n 3p available_filter_functions | cmp - set_ftrace_filter
  $ add set_ftrace_filter '!3'; cat set_ftrace_filter
  #### all functions enabled ####
  $ for index in 0 99999999 2x; do add set_ftrace_filter $index; done
  Invalid argument
  Invalid argument
  Invalid argument

A pattern for a module that is not loaded waits for it.

  $ put set_ftrace_filter 'one:mod:absent :mod:missing'; cat set_ftrace_filter
  :mod:missing
  one:mod:absent
  $ add set_ftrace_filter '!two:mod:absent'
  Invalid argument
  $ add set_ftrace_filter '!one:mod:absent'; cat set_ftrace_filter
  :mod:missing
  $ put set_ftrace_filter ''; cat set_ftrace_filter
  #### all functions enabled ####

set_ftrace_notrace wins.

  $ put set_ftrace_filter 'vfs_read vfs_write'; put set_ftrace_notrace vfs_read
  $ put current_tracer function; cut -d' ' -f1,2 enabled_functions
  vfs_write (1)
  $ mkdir instances/other; put instances/other/set_ftrace_filter 'vfs_read vfs_write'
  $ put instances/other/current_tracer function_graph; cut -d' ' -f1,2 enabled_functions | sort
  vfs_read (1)
  vfs_write (2)
  $ rmdir instances/other; put current_tracer nop; cat enabled_functions
  $ put set_ftrace_filter ''; put set_ftrace_notrace ''

Commands. With a count and without are different kinds.

  $ put tracing_on 0
  $ for word in traceoff:x nosuch '' enable_event:sched enable_event:sched:nosuch; do
  >   add set_ftrace_filter "vfs_symlink:$word"
  > done
  Invalid argument
  Invalid argument
  Invalid argument
  Invalid argument
  Invalid argument
  $ add set_ftrace_filter '!vfs_symlink:traceoff'
  No such device
  $ add set_ftrace_filter 'vfs_symlink:traceoff:0x10 vfs_symlink:traceoff'
  $ add set_ftrace_filter 'vfs_symlink:traceoff:2'
  Invalid argument
  $ add set_ftrace_filter '!vfs_read:traceoff'
  Invalid argument
  $ add set_ftrace_filter 'vfs_symlink:enable_event:sched:sched_switch:4 vfs_symlink:stacktrace'
  $ put set_ftrace_filter ''; cat set_ftrace_filter events/sched/sched_switch/enable
  #### all functions enabled ####
  vfs_symlink:stacktrace:unlimited
  vfs_symlink:enable_event:sched:sched_switch:count=4
  vfs_symlink:traceoff:unlimited
  vfs_symlink:traceoff:count=16
  0*
  $ add set_ftrace_filter '!vfs_symlink:traceoff:7 !vfs_symlink:stacktrace'
  $ add set_ftrace_filter '!vfs_symlink:enable_event:sched:sched_switch:0'
  $ cat set_ftrace_filter events/sched/sched_switch/enable
  #### all functions enabled ####
  vfs_symlink:traceoff:unlimited
  0
  $ add set_ftrace_filter '!*:traceoff'
  $ add set_ftrace_notrace vfs_read:traceoff
  Invalid argument
  $ add stack_trace_filter vfs_read:traceoff
  No such device

The graph's sets take only patterns.

  $ cat set_graph_function set_graph_notrace max_graph_depth tracing_thresh
  #### all functions enabled ####
  #### no functions disabled ####
  0
  0
  $ put set_graph_function 'vfs_read vfs_write'; add set_graph_function '!vfs_read'
  $ for word in '!vfs_read' nosuch 1 vfs_read:traceon; do add set_graph_function $word; done
  Invalid argument
  Invalid argument
  Invalid argument
  Invalid argument
  $ cat set_graph_function
  vfs_write
  $ put set_graph_function ''; put max_graph_depth -1; put tracing_thresh x
  Invalid argument
  Invalid argument
