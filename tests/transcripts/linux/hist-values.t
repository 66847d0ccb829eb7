What histograms count, and how they print it.

  $ . "$TESTDIR/../attempt.sh"
  $ e=events/syscalls/sys_enter_write x=events/syscalls/sys_exit_write
  $ ours='if count > 7000 && count < 9000 && comm == "dd"'
  $ t() { attempt $1/trigger "$2"; }
  $ rows() { grep -v '^#\|^$\|^Totals\|^    [HED]' $1/hist; }
  $ h() { : > $e/trigger; t $e "hist:$1 $ours"; writes 7001 8200 7001 7050 7001 7050; sed '1,5d; /^Totals/,$d' $e/hist; }
  $ cat $e/hist
  $ h 'keys=count:vals=count,fd'
  { count:       8200 } hitcount:          1  count:       8200  fd:          1
  { count:       7050 } hitcount:          2  count:      14100  fd:          2
  { count:       7001 } hitcount:          3  count:      21003  fd:          3
  
  $ h 'keys=count.hex:vals=count.hex:sort=count.descending'
  { count: 1b59 } hitcount:          3  count:       520b
  { count: 1b8a } hitcount:          2  count:       3714
  { count: 2008 } hitcount:          1  count:       2008
  
  $ h 'keys=fd,count:sort=fd,count.descending'
  { fd:          1, count:       8200 } hitcount:          1
  { fd:          1, count:       7050 } hitcount:          2
  { fd:          1, count:       7001 } hitcount:          3
  
  $ h 'keys=count.log2'
  { count: ~ 2^14 } hitcount:          1
  { count: ~ 2^13 } hitcount:          5
  
  $ h 'keys=count.buckets=100'
  { count: ~ 8200-8299 } hitcount:          1
  { count: ~ 7000-7099 } hitcount:          5
  
  $ h 'keys=__syscall_nr.syscall,count.syscall'
  { __syscall_nr: sys_write                     [  1], count: unknown_syscall               [8200] } hitcount:          1
  { __syscall_nr: sys_write                     [  1], count: unknown_syscall               [7050] } hitcount:          2
  { __syscall_nr: sys_write                     [  1], count: unknown_syscall               [7001] } hitcount:          3
  
  $ h 'keys=count.sym'
  { count: [2008] 0x2008                                        } hitcount:          1
  { count: [1b8a] 0x1b8a                                        } hitcount:          2
  { count: [1b59] 0x1b59                                        } hitcount:          3
  
  $ h 'keys=count.sym-offset'
  { count: [2008] 0x2008                                                  } hitcount:          1
  { count: [1b8a] 0x1b8a                                                  } hitcount:          2
  { count: [1b59] 0x1b59                                                  } hitcount:          3
  
  $ h 'keys=count:vals=hitcount.percent,hitcount.graph:nohitcount'
  { count:       8200 }  hitcount (%):  16.66  hitcount: ######              
  { count:       7050 }  hitcount (%):  33.33  hitcount: #############       
  { count:       7001 }  hitcount (%):  50.00  hitcount: ####################
  
  $ h 'keys=count:vals=count.percent,common_flags.percent' | cut -c -70
  { count:       8200 } hitcount:          1  count (%):  18.93  common_
  { count:       7050 } hitcount:          2  count (%):  32.56  common_
  { count:       7001 } hitcount:          3  count (%):  48.50  common_
  
  $ h 'keys=count:vals=count.graph'
  { count:       8200 } hitcount:          1  count: #######             
  { count:       7050 } hitcount:          2  count: #############       
  { count:       7001 } hitcount:          3  count: ####################
  
  $ h 'keys=count/8*2-fd,-(fd),count/2000000'
  { count/8*2-fd:       2049, -(fd): 18446744073709551615, count/2000000:          0 } hitcount:          1
  { count/8*2-fd:       1761, -(fd): 18446744073709551615, count/2000000:          0 } hitcount:          2
  { count/8*2-fd:       1749, -(fd): 18446744073709551615, count/2000000:          0 } hitcount:          3
  
  $ h 'keys=$k:k=count/1000'
  { count:       8200 } hitcount:          1
  { count:       7050 } hitcount:          2
  { count:       7001 } hitcount:          3
  
  $ h 'keys=count/1000,fd+1'
  { count/1000:          9, fd+1:          2 } hitcount:          1
  { count/1000:          8, fd+1:          2 } hitcount:          2
  { count/1000:          7, fd+1:          2 } hitcount:          3
  
  $ h 'keys=fd:vals=count-fd,fd'
  { fd:          1 } hitcount:          6  fd:          6
  
  $ h 'keys=hitcount,5,fd.usecs'
  { hitcount:          1, :          5, fd:          1 } hitcount:          6
  
  $ h 'keys=common_pid.execname' | sed 's/\[ *[0-9]*\]/[PID]/' | uniq -c
        6 { common_pid: dd              [PID] } hitcount:          1
        1 
  $ h 'keys=common_stacktrace' | sed 's/+0x.*//' | grep '[{}]\|do_syscall_64'
  { common_stacktrace:
           do_syscall_64
  } hitcount:          6
  $ h 'keys=fd,stacktrace' | sed 's/+0x.*//' | grep '[{}]\|do_syscall_64'
  { fd:          1, common_stacktrace:
           do_syscall_64
  } hitcount:          6
  $ h 'keys=common_timestamp.usecs' | sed 's/ *[0-9]* }/ T }/' | uniq -c
        6 { common_timestamp: T } hitcount:          1
        1 
  $ h 'keys=common_cpu' | sed 's/[0-9]/N/g' | uniq
  { common_cpu:          N } hitcount:          N
  
  $ h 'keys=count:v=count:onmax($v).save(fd,count)'
  { count:       8200 } hitcount:          1
  \tmax:       8200  fd:          1  count:       8200 (esc)
  { count:       7050 } hitcount:          2
  \tmax:       7050  fd:          1  count:       7050 (esc)
  { count:       7001 } hitcount:          3
  \tmax:       7001  fd:          1  count:       7001 (esc)
  
  $ h 'keys=fd:v=count:onchange($v).save(count)'
  { fd:          1 } hitcount:          6
  \tchanged:       7050  count:       7050 (esc)
  
  $ h 'keys=fd:v=count:onmax($v).snapshot()'
  { fd:          1 } hitcount:          6
  
  Snapshot taken (see tracing/snapshot).  Details:
  \ttriggering value { onmax($v) }:       8200\ttriggered by event with key: { fd:          1 } (esc)
  
  $ h 'keys=count:v=count:onmax($v).save(fd):onchange($v).snapshot()'; : > $e/trigger; put snapshot 0
  { count:       8200 } hitcount:          1
  \tmax:       8200  fd:          1 (esc)
  { count:       7050 } hitcount:          2
  \tmax:       7050  fd:          1 (esc)
  { count:       7001 } hitcount:          3
  \tmax:       7001  fd:          1 (esc)
  
  Snapshot taken (see tracing/snapshot).  Details:
  \ttriggering value { onchange($v) }:       7050\ttriggered by event with key: { count:       7050 } (esc)
  

Pausing and clearing.

  $ h 'keys=fd'
  { fd:          1 } hitcount:          6
  
  $ t $e "hist:keys=fd:pause $ours"; writes 7001; rows $e
  { fd:          1 } hitcount:          6
  $ t $e "hist:keys=fd:clear $ours"; cat $e/hist
  # event histogram
  #
  # trigger info: hist:keys=fd:vals=hitcount:sort=hitcount:size=2048 if count > 7000 && count < 9000 && comm == "dd" [paused]
  #
  
  
  Totals:
      Hits: 0
      Entries: 0
      Dropped: 0
  $ t $e "hist:keys=fd:cont $ours"; writes 7001; rows $e
  { fd:          1 } hitcount:          1

Two histograms on one event.

  $ t $e "hist:keys=count $ours"; writes 7002; cat $e/hist
  # event histogram
  #
  # trigger info: hist:keys=fd:vals=hitcount:sort=hitcount:size=2048 if count > 7000 && count < 9000 && comm == "dd" [active]
  #
  
  { fd:          1 } hitcount:          2
  
  Totals:
      Hits: 2
      Entries: 1
      Dropped: 0
  
  
  # event histogram
  #
  # trigger info: hist:keys=count:vals=hitcount:sort=hitcount:size=2048 if count > 7000 && count < 9000 && comm == "dd" [active]
  #
  
  { count:       7002 } hitcount:          1
  
  Totals:
      Hits: 1
      Entries: 1
      Dropped: 0

A full table drops new keys.

  $ : > $e/trigger; t $e 'hist:keys=count:size=128 if count > 7000 && count < 7200 && fd == 1'
  $ writes {7001..7130} 7001; tail -n 4 $e/hist
  Totals:
      Hits: 129
      Entries: 128
      Dropped: 2
  $ : > $e/trigger

Other events start and stop a histogram.

  $ t $x 'hist:keys=ret:sort=ret:pause if ret > 7000 && ret < 9000'
  $ t $e 'enable_hist:syscalls:sys_exit_write:1 if count == 7002'
  $ t events/syscalls/sys_enter_read 'disable_hist:syscalls:sys_exit_write if count == 7004'
  $ writes 7001 7002 7003 7004 7002; rows $x; cat $e/trigger
  { ret:       7002 } hitcount:          1
  { ret:       7003 } hitcount:          1
  enable_hist:syscalls:sys_exit_write:count=0 if count == 7002
  $ t $e '!enable_hist:syscalls:sys_exit_write'; t events/syscalls/sys_enter_read '!disable_hist:syscalls:sys_exit_write'; : > $x/trigger

A name shares a table.

  $ r=events/syscalls/sys_enter_read
  $ t $e "hist:name=io:keys=count:vals=fd $ours"; t $r "hist:name=io:keys=count:vals=fd $ours"
  $ writes 7001 7001; rows $e; rows $r
  { count:       7001 } hitcount:          4  fd:          2
  { count:       7001 } hitcount:          4  fd:          2
  $ : > $e/trigger; : > $r/trigger

Strings and negative numbers.

  $ p=events/sched/sched_process_exec
  $ t $p 'hist:keys=filename:sort=filename.descending:v=common_type:onchange($v).save(filename) if filename == "/bin/true" || filename == "/bin/false"'
  $ /bin/true; /bin/false; /bin/true; rows $p | sed 's/changed: *[0-9]*/changed: ID/'; : > $p/trigger
  { filename: /bin/true                                          } hitcount:          2
  \tchanged: ID  filename: /bin/true                        (esc)
  { filename: /bin/false                                         } hitcount:          1
  \tchanged: ID  filename: /bin/false                       (esc)
  $ o=events/syscalls/sys_exit_openat
  $ t $o 'hist:keys=ret:vals=ret:sort=ret if ret == -20 || ret == -21'
  $ t $o 'hist:keys=ret.hex,ret.buckets=10,ret.log2:v=ret:onmax($v).save(ret) if ret == -20'
  $ t $o 'hist:keys=ret+1,ret/__syscall_nr if ret == -20'
  $ { : < /dev/null/x; : > /; : > /; } 2> /dev/null; rows $o; : > $o/trigger
  { ret:        -21 } hitcount:          2  ret: 18446744073709551574
  { ret:        -20 } hitcount:          1  ret: 18446744073709551596
  { ret: ffffffffffffffec, ret: ~ 18446744073709551590-18446744073709551599, ret: ~ 2^64 } hitcount:          1
  \tmax: 18446744073709551596  ret: 18446744073709551596 (esc)
  { ret+1:        -19, ret/__syscall_nr: 71777214294589694 } hitcount:          1
  $ m=events/ftrace/print
  $ t $m 'hist:keys=buf'
  Invalid argument
  hist:ftrace:print: error: Couldn't find field
    Command: hist:keys=buf
                       ^

A variable is read once, by the next event with the same key.

  $ t $e "hist:keys=common_pid:asked=count $ours"
  $ t $x 'hist:keys=common_pid:vals=$asked:sum=$asked+ret:onmax($sum).save(ret) if comm == "dd"'
  $ dd if=/dev/zero of=/dev/null bs=7001 count=2 2> /dev/null; sed 's/pid:  *[0-9]*/pid: PID/' $x/hist
  # event histogram
  #
  # trigger info: hist:keys=common_pid:vals=hitcount,$asked:sum=$asked+ret:sort=hitcount:size=2048:onmax($sum).save(ret) if comm == "dd" [active]
  #
  
  { common_pid: PID } hitcount:          2  asked:      14002
  \tmax:      14002  ret:       7001 (esc)
  
  Totals:
      Hits: 2
      Entries: 1
      Dropped: 0

Outside an expression it can be read again.

  $ : > $x/trigger; t $x 'hist:keys=common_pid:vals=$asked if comm == "dd"'
  $ dd if=/dev/zero of=/dev/null bs=7001 count=2 2> /dev/null; rows $x | awk '{ print ($6 > 2), $7, $8 / $6 }'
  1 asked: 7001
  $ : > $x/trigger; : > $e/trigger; echo local > trace_clock
