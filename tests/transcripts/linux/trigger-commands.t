Triggers: what is accepted, how it reads back, and what it does.

  $ . "$TESTDIR/../attempt.sh"
  $ e=events/syscalls/sys_enter_write
  $ t() { attempt $e/trigger "$1"; }
  $ list() { grep -v '^#' $e/trigger; :; }
  $ cat $e/trigger
  # Available triggers:
  # traceon traceoff snapshot stacktrace enable_event disable_event enable_hist disable_hist hist

Refusals.

  $ t ''
  Invalid argument
  $ t 'nosuch'
  Invalid argument
  $ t 'traceoff+0'
  Invalid argument
  $ t 'traceoff:x'
  Invalid argument
  $ t 'traceoff:'
  $ t 'traceoff:-1'
  Invalid argument
  $ t 'traceoff '
  File exists
  $ t '!traceoff'
  $ t 'traceoff count == 1'
  Invalid argument
  $ t 'traceoff if'
  Invalid argument
  $ t 'traceoff:1 if nosuch == 1'
  Invalid argument
  event filter parse error: error: Field not found
    Command: nosuch == 1
                    ^
  $ t 'traceoff if  (count == 1'
  No such file or directory
  event filter parse error: error: Too many '('
    Command:  (count == 1
              ^
  $ t 'traceoff ifcount == 1'
  Invalid argument
  $ t '!traceoff'
  $ t 'enable_event'
  Invalid argument
  $ t 'enable_event:sched'
  Invalid argument
  $ t 'enable_event:sched:nosuch'
  Invalid argument
  $ t 'enable_event:ftrace:print'
  Invalid argument
  $ t 'enable_event:sched:sched_switch:'
  Invalid argument
  $ t 'enable_event:sched:sched_switch:x'
  Invalid argument
  $ t 'enable_event:sched:sched_switch junk'
  Invalid argument
  $ list

Reading back. A trigger of each kind can be there once.

  $ t 'traceon:0x10:junk if count == 7777'
  $ t 'traceon'
  File exists
  $ t 'traceoff if count == 7777'
  File exists
  $ t 'stacktrace 3 if   count == 7777'
  $ t 'snapshot if count == 7777'
  $ t 'enable_event:sched:sched_switch:2 if count == 7777'
  $ t 'disable_event:sched:sched_switch'
  File exists
  $ t 'disable_event:sched:sched_waking if count == 7777'
  $ t 'enable_hist:sched:sched_switch:2 if count == 7777'
  $ t 'disable_hist:sched:sched_waking if count == 7777'
  $ list; cat $e/enable events/sched/sched_{switch,waking}/enable
  disable_hist:sched:sched_waking:unlimited if count == 7777
  enable_hist:sched:sched_switch:count=2 if count == 7777
  disable_event:sched:sched_waking:unlimited if count == 7777
  enable_event:sched:sched_switch:count=2 if count == 7777
  snapshot:unlimited if count == 7777
  stacktrace:count=3 if   count == 7777
  traceon:count=16 if count == 7777
  0*
  0*
  0*
  $ : > $e/trigger; list
  disable_event:sched:sched_waking:unlimited if count == 7777
  enable_event:sched:sched_switch:count=2 if count == 7777
  snapshot:unlimited if count == 7777
  stacktrace:count=3 if   count == 7777
  traceon:count=16 if count == 7777
  $ t '!traceoff'; t '!stacktrace:9 if junk'; t '!snapshot:junk'; list
  disable_event:sched:sched_waking:unlimited if count == 7777
  enable_event:sched:sched_switch:count=2 if count == 7777
  $ t '!disable_event:sched:sched_switch'; t '!enable_event:sched:sched_wakeup'; list
  disable_event:sched:sched_waking:unlimited if count == 7777
  $ t '!traceon'; t '!enable_event:sched:sched_switch'; t '!disable_event:sched:sched_waking'
  $ t '!enable_hist:sched:sched_switch'; t '!disable_hist:sched:sched_waking'
  $ list; cat $e/enable events/sched/sched_{switch,waking}/enable
  0
  0
  0
  $ echo 0 > snapshot; echo 1 > tracing_on

A count is spent only when the trigger changes something.

  $ t 'traceoff:2 if count == 7001'
  $ writes 7001 7001; cat tracing_on; list
  0
  traceoff:count=1 if count == 7001
  $ echo 1 > tracing_on; writes 7002; cat tracing_on
  1
  $ writes 7001; echo 1 > tracing_on; writes 7001; cat tracing_on; list
  1
  traceoff:count=0 if count == 7001
  $ t '!traceoff'
  $ t 'traceon:2 if count == 7001'; writes 7001; list
  traceon:count=2 if count == 7001
  $ echo 0 > tracing_on; writes 7001; cat tracing_on; list
  1
  traceon:count=1 if count == 7001
  $ t '!traceon'

The event that turns tracing off is recorded, and the event's filter does not hold back a trigger.

  $ : > trace; echo 'count > 7001 && count < 7009' > $e/filter; echo 1 > $e/enable
  $ t 'traceoff if count == 7003 || count == 7001'; cat $e/enable
  1*
  $ writes 7002 7003 7004; body | sed 's/buf: [^ ]* //'
  sys_write(fd: 1, count: 1b5a)
  sys_write(fd: 1, count: 1b5b)
  $ echo 1 > tracing_on; writes 7001; cat tracing_on
  0
  $ t '!traceoff'; echo 1 > tracing_on

traceoff acts after its event is recorded; traceon, if it has no condition, before.

  $ echo 'rare u64 size' >> synthetic_events; t 'hist:keys=fd:onmatch(synthetic.rare).rare(count) if count == 7001'
  $ y=events/synthetic/rare; : > trace; echo 1 > $y/enable
  $ attempt $y/trigger traceoff; writes 7001 7001; body | wc -l
  1
  $ attempt $y/trigger '!traceoff'; attempt $y/trigger traceon; writes 7001; body | wc -l
  2
  $ attempt $y/trigger '!traceon'; echo 0 > $y/enable; : > $e/trigger; : > synthetic_events

A stack trace follows its event.

  $ : > trace; t 'stacktrace:1 if count == 7003'
  $ writes 7002 7003 7003; body | grep -v '^ =>' | sed 's/buf: [^ ]* //'; list
  sys_write(fd: 1, count: 1b5a)
  sys_write(fd: 1, count: 1b5b)
  <stack trace>
  sys_write(fd: 1, count: 1b5b)
  stacktrace:count=0 if count == 7003
  $ body | grep -c ' => do_syscall_64'
  1
  $ t '!stacktrace'

A snapshot takes what came before.

  $ : > trace; t 'snapshot:1 if count == 7003'
  $ writes 7002 7003 7004 7003; body snapshot | sed 's/buf: [^ ]* //'
  sys_write(fd: 1, count: 1b5a)
  sys_write(fd: 1, count: 1b5b)
  $ body | sed 's/buf: [^ ]* //'
  sys_write(fd: 1, count: 1b5c)
  sys_write(fd: 1, count: 1b5b)
  $ t '!snapshot'; echo 0 > snapshot; echo 0 > $e/enable; echo 0 > $e/filter

One event switches another on and off.

  $ x=events/syscalls/sys_exit_write
  $ : > trace; echo 'ret > 7000 && ret < 7009' > $x/filter
  $ t 'enable_event:syscalls:sys_exit_write:2 if count == 7002'; cat $x/enable
  0*
  $ writes 7001 7002 7002 7003; cat $x/enable; list; body
  1*
  enable_event:syscalls:sys_exit_write:count=1 if count == 7002
  sys_write -> 0x1b5a
  sys_write -> 0x1b5a
  sys_write -> 0x1b5b
  $ t '!enable_event:syscalls:sys_exit_write'; cat $x/enable
  1
  $ : > trace; t 'disable_event:syscalls:sys_exit_write if count == 7002'; cat $x/enable
  1*
  $ writes 7001 7002 7003; cat $x/enable; body
  0*
  sys_write -> 0x1b59
  $ t '!disable_event:syscalls:sys_exit_write'; cat $x/enable; echo 0 > $x/filter
  0

Dynamic events that triggers use.

  $ echo 'p:probe vfs_read' > kprobe_events
  $ t 'enable_event:kprobes:probe if count == 7777'
  $ attempt kprobe_events '-:probe'
  Device or resource busy
  $ t '!enable_event:kprobes:probe'
  $ attempt events/kprobes/probe/trigger 'traceon'
  $ attempt kprobe_events '-:probe'
  Device or resource busy
  $ attempt events/kprobes/probe/trigger '!traceon'
  $ attempt kprobe_events '-:probe'
  $ ls events/ftrace/print
  format
  hist
  id
  trigger
