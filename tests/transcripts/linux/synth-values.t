Synthetic events that histograms generate.

  $ . "$TESTDIR/../attempt.sh"
  $ e=events/syscalls/sys_enter_write x=events/syscalls/sys_exit_write
  $ t() { attempt $1/trigger "$2"; }
  $ rows() { grep -v '^#\|^$\|^Totals\|^    [HED]' $1/hist; }
  $ echo 'wrote u64 asked; long got; int nr; u64 fd' >> synthetic_events; s=events/synthetic/wrote
  $ t $e 'hist:keys=common_pid:asked=count if count > 7000 && count < 7009'
  $ t $x 'hist:keys=common_pid:n=-(ret):onmatch(syscalls.sys_enter_write).wrote($asked,$n,__syscall_nr,fd)'
  $ : > trace; echo 1 > $s/enable; writes 7001 7002; body
  wrote: asked=7001 got=-7001 nr=1 fd=1
  wrote: asked=7002 got=-7002 nr=1 fd=1

They are filtered and counted like any other.

  $ : > trace; echo 'asked == 7002' > $s/filter; t $s 'hist:keys=asked:vals=fd'
  $ writes 7001 7002 7002; body; rows $s
  wrote: asked=7002 got=-7002 nr=1 fd=1
  wrote: asked=7002 got=-7002 nr=1 fd=1
  { asked:       7001 } hitcount:          1  fd:          1
  { asked:       7002 } hitcount:          2  fd:          2
  $ echo 0 > $s/enable; : > $s/trigger; : > $x/trigger; : > $e/trigger

onmax generates one for each new maximum.

  $ echo 'record u64 size' >> synthetic_events
  $ t $e 'hist:keys=fd:v=count:onmax($v).trace(record,$v) if count > 7000 && count < 7009'
  $ : > trace; echo 1 > events/synthetic/enable; writes 7002 7001 7002 7005; body; rows $e
  record: size=7002
  record: size=7005
  { fd:          1 } hitcount:          4
  \tmax:       7005 (esc)
  $ echo 0 > events/synthetic/enable; : > $e/trigger

Narrow and signed fields.

  $ echo 'narrow s32 a; u8 b; long c' >> synthetic_events
  $ t $e 'hist:keys=fd:a=-(__syscall_nr),b=common_flags*0+511,c=-(count):onmatch(syscalls.sys_enter_write).narrow($a,$b,$c) if count == 7001' | head -n 2
  Invalid argument
  hist:syscalls:sys_enter_write: error: Param type doesn't match synthetic event field type
  $ echo 'small s32 a; u8 b; u64 c' >> synthetic_events
  $ t $e 'hist:keys=fd:a=-(__syscall_nr),b=common_flags*0+511,c=count/common_preempt_count*0:onmatch(syscalls.sys_enter_write).small($a,$b,$c) if count == 7001'
  $ : > trace; echo 1 > events/synthetic/enable; writes 7001; body
  small: a=-1 b=255 c=0
  $ echo 0 > events/synthetic/enable; : > $e/trigger

Strings and stacks.

  $ p=events/sched/sched_process_exec q=events/sched/sched_process_exit
  $ echo 'ran char path[]; char name[16]; unsigned long[] stack; int prio' >> synthetic_events; s=events/synthetic/ran
  $ t $p 'hist:keys=pid:path=filename,st=common_stacktrace if filename == "/bin/true" || filename == "/bin/false"'
  $ t $q 'hist:keys=pid:onmatch(sched.sched_process_exec).ran($path,comm,$st,prio)'
  $ t $s 'hist:keys=path,name:sort=path'; t $s 'hist:keys=stack.stacktrace'
  $ : > trace; echo 1 > $s/enable; /bin/true; /bin/false; body | sed 's/+0x.*//' | grep -v '^=> [^d]\|^=> do_exec'
  ran: path=/bin/true name=true stack=STACK:
  => do_syscall_64
  prio=120
  ran: path=/bin/false name=false stack=STACK:
  => do_syscall_64
  prio=120
  $ rows $s | sed 's/+0x.*//; s/stacktrace  .*/stacktrace FRAME/' | grep '[{}]\|do_syscall_64'
  { path: /bin/false                                        , name: false                                              } hitcount:          1
  { path: /bin/true                                         , name: true                                               } hitcount:          1
  { stack.stacktrace FRAME
           do_syscall_64
  } hitcount:          2
  $ echo 0 > $s/enable; : > $s/trigger; : > $q/trigger; : > $p/trigger

Latency is the difference of two timestamps.

  $ m=events/ftrace/print
  $ echo 'latency u64 us' >> synthetic_events; s=events/synthetic/latency
  $ t $m 'hist:keys=common_pid:t=common_timestamp.usecs if buf == "start"'
  $ t $m 'hist:keys=common_pid:us=common_timestamp.usecs-$t:onmatch(ftrace.print).latency($us) if buf == "end"'
  $ t $s 'hist:keys=us.buckets=100000000 if us > 20000'
  $ echo -n start > trace_marker; sleep 0.1; echo -n end > trace_marker; echo -n end > trace_marker; rows $s
  { us: ~ 0-99999999 } hitcount:          1
  $ grep -o '\[.*\]' trace_clock
  [global]
  $ grep onmatch $m/trigger | sed 's/^/!/; s/ .active.//' >> $m/trigger
  $ : > $s/trigger; : > $m/trigger; : > synthetic_events; cat synthetic_events; echo local > trace_clock
