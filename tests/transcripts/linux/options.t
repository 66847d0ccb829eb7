Options, and the forms of output that they choose.

  $ . "$TESTDIR/../setup.sh"
  $ cat timestamp_mode
  [delta] absolute

An instance starts with the top level's options, but for those about forks.

  $ for name in sym-offset noirq-info event-fork; do put trace_options $name; done
  $ mkdir instances/a
  $ for name in nosym-offset irq-info noevent-fork; do put trace_options $name; done
  $ cd instances/a; grep -E 'sym-offset|irq-info|event-fork' trace_options
  sym-offset
  noirq-info
  noevent-fork
  $ put options/sym-offset 0

The text of a write ends at a NUL.

  $ printf '0\0' >tracing_on; cat tracing_on; put tracing_on 1
  0
  $ printf 'mono\0' >trace_clock; grep -o '\[.*\]' trace_clock
  [mono]
  $ printf 'nop\0' >current_tracer; printf 'irq-info\0' >trace_options
  $ printf 'sched_process_exec\0' >set_event; cat set_event; put set_event ''
  sched:sched_process_exec
  $ printf '1\0' >set_event_pid; cat set_event_pid; put set_event_pid ''
  1

Records as numbers.

  $ put trace ''; put trace_marker hello; printf 'AAAAbcd' >trace_marker_raw
  $ put options/raw 1; tail -n 2 trace | head -n 1 | sed -E 's/ffff[0-9a-f]+/IP/; s/[0-9]+/N/g'
  N N N # IP hello
  $ put options/hex 1; tail -n 4 trace | head -n 2 | sed -E 's/[0-9a-f]{8}/X/g'
  X X XX type: 5
  
  $ put options/context-info 0; put options/bin 1; head -n 3 trace
  # tracer: nop
  #
  type: 5
  $ put trace_options printk-msg-only; head -n 3 trace
  # tracer: nop
  #
  hello
  $ for name in noraw nohex nobin noprintk-msg-only; do put trace_options $name; done
  $ tail -n 1 trace | wc -w
  19

verbose has no column titles, and numbers the records in the latency format.

  $ put options/context-info 1; put options/verbose 1; grep '^#' trace
  # tracer: nop
  #
  $ put options/latency-format 1; grep -v '^#' trace | awk '{ print $6 }'
  00000000
  00000001

An event in soft mode counts as enabled, but for its own file.

  $ put events/sched/sched_process_exec/trigger traceon
  $ cat set_event events/sched/enable events/sched/sched_process_exec/enable
  sched:sched_process_exec
  X
  0*
  $ put events/sched/sched_process_exec/trigger '!traceon'; cat set_event events/sched/enable
  0
  $ ls events/ftrace | grep -cE '^(enable|filter)$'
  0
  [1]

Thread groups stay known after record-tgid goes off.

  $ put options/record-tgid 1; put set_event sched_switch; sleep 0.1; put set_event ''
  $ put options/record-tgid 0; cd ../..; grep -c "^$$ $$\$" saved_tgids
  1
  $ rmdir instances/a

A last line without a newline is refused by the write that holds it.

  $ printf 'p:a vfs_read\np:b no_such_function' | try dd of=kprobe_events bs=100 iflag=fullblock status=none
  Invalid argument
  $ cat kprobe_events; put kprobe_events ''
  p:kprobes/a vfs_read
