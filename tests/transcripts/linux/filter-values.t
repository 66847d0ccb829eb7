Which records a filter lets through.

  $ . "$TESTDIR/../attempt.sh"
  $ e=events/syscalls/sys_enter_write
  $ f() { attempt $e/filter "count > 7000 && count < 7010 && ($1)"; : > trace; echo 1 > $e/enable; writes 7001 7002 7003 7004; echo 0 > $e/enable; echo $(body | sed 's/.*count: //; s/)//'); }
  $ f 'count == 7002 || count >= 7004'
  1b5a 1b5c
  $ f 'count & 2'
  1b5a 1b5b
  $ f '!(count <= 7002) && count != 7004'
  1b5b
  $ f 'count == 7001 || count == 7002 && fd == 9'
  1b59
  $ f '!!count == 7001 || !(!(count == 7003) || fd != 1)'
  1b59 1b5b
  $ f 'comm == "dd"'
  1b59 1b5a 1b5b 1b5c
  $ f 'comm != "dd"'
  
  $ f 'comm == "d"'
  
  $ f 'comm == "d*"'
  
  $ f 'comm == "!x"'
  
  $ f 'comm ~ "d*"'
  1b59 1b5a 1b5b 1b5c
  $ f 'comm ~ "*d"'
  1b59 1b5a 1b5b 1b5c
  $ f 'comm ~ "*d*"'
  1b59 1b5a 1b5b 1b5c
  $ f 'comm ~ "[a-e]?"'
  1b59 1b5a 1b5b 1b5c
  $ f 'comm ~ "!d*"'
  
  $ f 'comm ~ "!x*"'
  1b59 1b5a 1b5b 1b5c
  $ f 'comm ~ "*"'
  1b59 1b5a 1b5b 1b5c
  $ f 'comm ~ ""'
  
  $ f 'comm ~ "!"'
  1b59 1b5a 1b5b 1b5c
  $ f 'cpu >= 0'
  1b59 1b5a 1b5b 1b5c
  $ f 'cpu & 0xff'
  
  $ f 'cpu & CPUS{0-1}'
  1b59 1b5a 1b5b 1b5c
  $ f 'cpu == CPUS{0-1}'
  
  $ f 'cpu != CPUS{0-1}'
  1b59 1b5a 1b5b 1b5c
  $ f 'cpu == CPUS{0} || cpu & CPUS{1}'
  1b59 1b5a 1b5b 1b5c
  $ f 'fd & CPUS{0-1}'
  1b59 1b5a 1b5b 1b5c
  $ f 'fd & CPUS{1}'
  1b59 1b5a 1b5b 1b5c
  $ f 'fd == CPUS{0-1}'
  
  $ f 'fd != CPUS{0-1}'
  1b59 1b5a 1b5b 1b5c
  $ f 'fd != CPUS{0}'
  1b59 1b5a 1b5b 1b5c
  $ f 'count != CPUS{0-1}'
  1b59 1b5a 1b5b 1b5c
  $ f 'count != CPUS{0}'
  1b59 1b5a 1b5b 1b5c
  $ f '__syscall_nr == 0x100000001'
  1b59 1b5a 1b5b 1b5c
  $ f '__syscall_nr > -1'
  1b59 1b5a 1b5b 1b5c
  $ f 'stacktrace == 0'
  
  $ f 'stacktrace != 0'
  
  $ echo 0 > $e/filter

Strings in the record, and behind a user's pointer.

  $ e=events/sched/sched_process_exec
  $ f() { attempt $e/filter "$1 && (comm == 'true' || comm == 'false')"; : > trace; echo 1 > $e/enable; /bin/true; /bin/false; echo 0 > $e/enable; echo $(body | sed 's/.*filename=//; s/ .*//'); }
  $ f 'filename == "/bin/true"'
  /bin/true
  $ f 'filename == "/bin/tru"'
  
  $ f 'filename != "/bin/true"'
  /bin/false
  $ f 'filename ~ "*e"'
  /bin/true /bin/false
  $ f 'filename ~ "*al*"'
  /bin/false
  $ f 'filename ~ "/*/[!t]*e"'
  /bin/false
  $ f 'filename ~ "/bin/\true"'
  /bin/true
  $ echo 0 > $e/filter
  $ e=events/syscalls/sys_enter_openat
  $ f() { attempt $e/filter "common_pid == $$ && flags == 0x441 && $1"; : > trace; echo 1 > $e/enable; : >> /dev/null; : >> /dev/zero; echo 0 > $e/enable; body | wc -l; }
  $ f 'filename.ustring == "/dev/null"'
  1
  $ f 'filename.ustring ~ "/dev/*"'
  2
  $ f 'filename.ustring != "/dev/null"'
  1
  $ f 'filename ~ "/dev/*"'
  0
  $ f 'filename != "/dev/null"'
  0
  $ echo 0 > $e/filter
