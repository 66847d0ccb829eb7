Filters that are refused: the errno, and the message and caret in error_log.

  $ . "$TESTDIR/../attempt.sh"
  $ file=events/sched/sched_switch/filter
  $ f() { attempt $file "$1"; }

Structure.

  $ f ''
  Invalid argument
  event filter parse error: error: Error
    Command: 
             ^
  $ f '()'
  Invalid argument
  event filter parse error: error: Error
    Command: ()
             ^
  $ f '!'
  Invalid argument
  event filter parse error: error: No filter found
    Command: !
              ^
  $ f '== 1'
  Operation not permitted
  event filter parse error: error: Error
    Command: == 1
             ^
  $ f 'prev_pid'
  Invalid argument
  event filter parse error: error: Invalid operator
    Command: prev_pid
                      ^
  $ f 'prev_pid = 1'
  Invalid argument
  event filter parse error: error: Invalid operator
    Command: prev_pid = 1
                       ^
  $ f 'prev_pid == 1 prev_pid == 2'
  Operation not permitted
  event filter parse error: error: Too many terms in predicate expression
    Command: prev_pid == 1 prev_pid == 2
                           ^
  $ f 'prev_pid == 1 & prev_pid == 2'
  Operation not permitted
  event filter parse error: error: Too many terms in predicate expression
    Command: prev_pid == 1 & prev_pid == 2
                           ^
  $ f 'prev_pid == 1 | prev_pid == 2'
  Operation not permitted
  event filter parse error: error: Too many terms in predicate expression
    Command: prev_pid == 1 | prev_pid == 2
                           ^
  $ f 'prev_pid == 1 &&'
  Invalid argument
  event filter parse error: error: Meaningless filter expression
    Command: prev_pid == 1 &&
                             ^
  $ f 'prev_pid == 1 || !'
  Invalid argument
  event filter parse error: error: Meaningless filter expression
    Command: prev_pid == 1 || !
                               ^
  $ f 'prev_pid == 1 && && prev_pid == 2'
  Operation not permitted
  event filter parse error: error: Error
    Command: prev_pid == 1 && && prev_pid == 2
             ^
  $ f '&& prev_pid == 1'
  Operation not permitted
  event filter parse error: error: Error
    Command: && prev_pid == 1
             ^
  $ f 'prev_pid == 1 && ()'
  Operation not permitted
  event filter parse error: error: Error
    Command: prev_pid == 1 && ()
             ^
  $ f '(prev_pid == 1 &&)'
  Operation not permitted
  event filter parse error: error: Error
    Command: (prev_pid == 1 &&)
             ^
  $ f '(prev_pid == 1 &&) prev_pid == 2'
  Operation not permitted
  event filter parse error: error: Error
    Command: (prev_pid == 1 &&) prev_pid == 2
             ^
  $ f 'prev_pid == 1 && (prev_pid == 2'
  No such file or directory
  event filter parse error: error: Too many '('
    Command: prev_pid == 1 && (prev_pid == 2
                              ^
  $ f '((prev_pid == 1) && (prev_pid == 2'
  No such file or directory
  event filter parse error: error: Too many '('
    Command: ((prev_pid == 1) && (prev_pid == 2
                                 ^
  $ f '(prev_pid == 1) && ((prev_pid == 2)'
  No such file or directory
  event filter parse error: error: Too many '('
    Command: (prev_pid == 1) && ((prev_pid == 2)
                                ^
  $ f 'prev_pid == 1)'
  Operation not permitted
  event filter parse error: error: Too few '('
    Command: prev_pid == 1)
                          ^
  $ f '(prev_pid == 1) (prev_pid == 2)'
  Operation not permitted
  event filter parse error: error: Too many terms in predicate expression
    Command: (prev_pid == 1) (prev_pid == 2)
                             ^
  $ f 'prev_pid == 1 !'
  Operation not permitted
  event filter parse error: error: Too many terms in predicate expression
    Command: prev_pid == 1 !
                           ^
  $ f '!= 1'
  Operation not permitted
  event filter parse error: error: Error
    Command: != 1
             ^
  $ f '!~ 1'
  Operation not permitted
  event filter parse error: error: Error
    Command: !~ 1
             ^
  $ f 'prev_pid && 1'
  Invalid argument
  event filter parse error: error: Invalid value (did you forget quotes)?
    Command: prev_pid && 1
                        ^
  $ f 'prev_comm !~ "a"'
  Invalid argument
  event filter parse error: error: Invalid operator
    Command: prev_comm !~ "a"
                        ^
  $ f '   nosuch == 1'
  Invalid argument
  event filter parse error: error: Field not found
    Command:    nosuch == 1
                       ^
  $ f 'prev_pid == 1 && nosuch == 1'
  Invalid argument
  event filter parse error: error: Field not found
    Command: prev_pid == 1 && nosuch == 1
                                     ^
  $ f '!!(!prev_pid==1)||((next_pid&4))'

Numbers.

  $ f 'prev_pid == abc'
  Invalid argument
  event filter parse error: error: Invalid value (did you forget quotes)?
    Command: prev_pid == abc
                          ^
  $ f 'prev_pid == 12abc'
  Invalid argument
  event filter parse error: error: Illegal integer value
    Command: prev_pid == 12abc
                          ^
  $ f 'prev_pid == 09'
  Invalid argument
  event filter parse error: error: Illegal integer value
    Command: prev_pid == 09
                          ^
  $ f 'prev_pid == +1'
  Invalid argument
  event filter parse error: error: Invalid value (did you forget quotes)?
    Command: prev_pid == +1
                          ^
  $ f 'prev_pid == -'
  Invalid argument
  event filter parse error: error: Illegal integer value
    Command: prev_pid == -
                          ^
  $ f 'prev_pid == -1'
  $ f 'prev_pid == 1.5'
  Operation not permitted
  event filter parse error: error: Too many terms in predicate expression
    Command: prev_pid == 1.5
                          ^
  $ f 'prev_pid == 1_0'
  Operation not permitted
  event filter parse error: error: Too many terms in predicate expression
    Command: prev_pid == 1_0
                          ^
  $ f 'prev_pid == 0x7fffffffffffffff'
  $ f 'prev_pid == 0x8000000000000000'
  Invalid argument
  event filter parse error: error: Illegal integer value
    Command: prev_pid == 0x8000000000000000
                          ^
  $ f 'prev_pid == 00000000000000000000001'
  $ f 'prev_pid == 000000000000000000000001'
  Invalid argument
  event filter parse error: error: Operand too long
    Command: prev_pid == 000000000000000000000001
                                                  ^
  $ f 'common_type == -1'
  Invalid argument
  event filter parse error: error: Illegal integer value
    Command: common_type == -1
                             ^
  $ f 'prev_pid == "1"'
  Invalid argument
  event filter parse error: error: Expecting numeric field
    Command: prev_pid == "1"
                          ^
  $ f 'prev_pid ~ "1"'
  Invalid argument
  event filter parse error: error: Expecting numeric field
    Command: prev_pid ~ "1"
                         ^
  $ f 'prev_pid === 1'
  Invalid argument
  event filter parse error: error: Invalid value (did you forget quotes)?
    Command: prev_pid === 1
                         ^
  $ f 'prev_pid =< 1'
  Invalid argument
  event filter parse error: error: Invalid operator
    Command: prev_pid =< 1
                       ^
  $ f 'prev_pid <> 1'
  Invalid argument
  event filter parse error: error: Invalid value (did you forget quotes)?
    Command: prev_pid <> 1
                        ^

Strings.

  $ f 'prev_comm == bash'
  Invalid argument
  event filter parse error: error: Invalid value (did you forget quotes)?
    Command: prev_comm == bash
                           ^
  $ f 'prev_comm == 1'
  Invalid argument
  event filter parse error: error: Expecting string field
    Command: prev_comm == 1
                           ^
  $ f 'prev_comm == "bash'
  No such process
  event filter parse error: error: Missing matching quote
    Command: prev_comm == "bash
                          ^
  $ f "prev_comm == 'ba\"sh'"
  $ f "prev_comm == \"a\" || prev_comm == 'b"
  No such process
  event filter parse error: error: Missing matching quote
    Command: prev_comm == "a" || prev_comm == 'b
                                              ^
  $ f 'prev_comm < "a"'
  Invalid argument
  event filter parse error: error: Illegal operation for field type
    Command: prev_comm < "a"
                          ^
  $ f 'prev_comm & "a"'
  Invalid argument
  event filter parse error: error: Illegal operation for field type
    Command: prev_comm & "a"
                          ^
  $ f 'prev_comm == "a"b'
  Operation not permitted
  event filter parse error: error: Too many terms in predicate expression
    Command: prev_comm == "a"b
                             ^
  $ f 'prev_comm == "a\"b"'
  No such process
  event filter parse error: error: Missing matching quote
    Command: prev_comm == "a\"b"
                               ^
  $ f 'prev_comm == "(&&"'
  $ f 'prev_comm.ustring == "a"'
  $ f 'prev_comm.junk == "a"'
  Invalid argument
  event filter parse error: error: Invalid operator
    Command: prev_comm.junk == "a"
                       ^
  $ f "prev_comm == '$(printf %0255d 0)'"
  $ f "prev_comm == '$(printf %0256d 0)'" | sed 's/0\{250\}//; s/ \{250\}//'
  Invalid argument
  event filter parse error: error: Operand too long
    Command: prev_comm == '000000'
                                  ^

Fields that every event has.

  $ f 'comm == "a" && COMM ~ "b*" && cpu == 0 && CPU < 1 && common_cpu > 0'
  $ f 'common_comm == "a"'
  Invalid argument
  event filter parse error: error: Field not found
    Command: common_comm == "a"
                         ^
  $ f 'comm == 1'
  Invalid argument
  event filter parse error: error: Expecting string field
    Command: comm == 1
                      ^
  $ f 'cpu == "a"'
  Invalid argument
  event filter parse error: error: Expecting numeric field
    Command: cpu == "a"
                     ^
  $ f 'cpu & 1'
  $ f 'stacktrace == 1'
  $ f 'STACKTRACE == "a"'
  Invalid argument
  event filter parse error: error: Expecting numeric field
    Command: STACKTRACE == "a"
                            ^
  $ f 'common_stacktrace == 1'
  Invalid argument
  event filter parse error: error: Field not found
    Command: common_stacktrace == 1
                               ^
  $ f 'common_timestamp == 1'
  Invalid argument
  event filter parse error: error: Field not found
    Command: common_timestamp == 1
                              ^

Sets of CPUs.

  $ f 'cpu & CPUS{0-1}'
  $ f 'prev_pid == CPUS{0}'
  $ f 'cpu & CPUS'
  Invalid argument
  event filter parse error: error: Missing '{'
    Command: cpu & CPUS
                         ^
  $ f 'cpu & CPUS {0}'
  Invalid argument
  event filter parse error: error: Missing '{'
    Command: cpu & CPUS {0}
                         ^
  $ f 'cpu & CPUS{0'
  Invalid argument
  event filter parse error: error: Missing '}'
    Command: cpu & CPUS{0
                          ^
  $ f 'cpu & CPUS{}'
  Invalid argument
  event filter parse error: error: Invalid cpulist
    Command: cpu & CPUS{}
                         ^
  $ f 'cpu & CPUS{a}'
  Invalid argument
  event filter parse error: error: Invalid cpulist
    Command: cpu & CPUS{a}
                          ^
  $ f 'cpu & CPUS{1-0}'
  Invalid argument
  event filter parse error: error: Invalid cpulist
    Command: cpu & CPUS{1-0}
                            ^
  $ f 'cpu & CPUS{9999}'
  Invalid argument
  event filter parse error: error: Invalid cpulist
    Command: cpu & CPUS{9999}
                             ^
  $ f 'cpu & CPUS{0,N}'
  $ f 'cpu & CPUS{all}'
  $ f 'cpu & CPUS{0-1:1/2}'
  $ f 'cpu & CPUS{,}'
  $ f 'cpu < CPUS{0}'
  Invalid argument
  event filter parse error: error: Illegal operation for field type
    Command: cpu < CPUS{0}
                    ^
  $ f 'cpu ~ CPUS{0}'
  Invalid argument
  event filter parse error: error: Illegal operation for field type
    Command: cpu ~ CPUS{0}
                    ^
  $ f 'prev_comm == CPUS{0}'
  Invalid argument
  event filter parse error: error: Illegal operation for field type
    Command: prev_comm == CPUS{0}
                           ^
  $ f 'comm == CPUS{0}'
  Invalid argument
  event filter parse error: error: Illegal operation for field type
    Command: comm == CPUS{0}
                      ^

Functions.

  $ echo 0 > $file; file=events/kmem/kmalloc/filter
  $ f 'call_site.function == vfs_read'
  $ f 'call_site.function != vfs_read && bytes_req > 1'
  $ f '(call_site.function == vfs_read)'
  Invalid argument
  event filter parse error: error: Function not found
    Command: (call_site.function == vfs_read)
                                              ^
  $ f 'call_site.function == nosuch'
  Invalid argument
  event filter parse error: error: Function not found
    Command: call_site.function == nosuch
                                          ^
  $ f 'call_site.function == "vfs_read"'
  Invalid argument
  event filter parse error: error: Function not found
    Command: call_site.function == "vfs_read"
                                              ^
  $ f 'call_site.function == 0x10'
  Invalid argument
  event filter parse error: error: Function not found
    Command: call_site.function == 0x10
                                        ^
  $ f 'call_site.function == 0xzz'
  Invalid argument
  event filter parse error: error: Invalid value (did you forget quotes)?
    Command: call_site.function == 0xzz
                                        ^
  $ f 'call_site.function == 000000000000000000000001'
  Invalid argument
  event filter parse error: error: Operand too long
    Command: call_site.function == 000000000000000000000001
                                                            ^
  $ f 'call_site.function =='
  Invalid argument
  event filter parse error: error: Meaningless filter expression
    Command: call_site.function ==
                                   ^
  $ f 'call_site.function < vfs_read'
  Invalid argument
  event filter parse error: error: Invalid operator
    Command: call_site.function < vfs_read
                                   ^
  $ f 'node.function == vfs_read'
  Invalid argument
  event filter parse error: error: Illegal operation for field type
    Command: node.function == vfs_read
                               ^
  $ f 'call_site.ustring.function == vfs_read'
  $ f 'call_site.function.ustring == vfs_read'
  Invalid argument
  event filter parse error: error: Invalid operator
    Command: call_site.function.ustring == vfs_read
                                ^

Pointers and arrays.

  $ echo 0 > $file; file=events/syscalls/sys_enter_openat/filter
  $ f 'filename == 0'
  Invalid argument
  event filter parse error: error: Expecting string field
    Command: filename == 0
                          ^
  $ f 'filename.ustring ~ "/etc/*"'
  $ f 'dfd == -100'
  Invalid argument
  event filter parse error: error: Illegal integer value
    Command: dfd == -100
                     ^
  $ echo 0 > $file; file=events/raw_syscalls/sys_enter/filter
  $ f 'args == 0'
  $ f 'args[0] == 0'
  Invalid argument
  event filter parse error: error: Invalid operator
    Command: args[0] == 0
                  ^
  $ echo 0 > $file

Length.

  $ file=events/sched/sched_switch/filter
  $ f "$(printf '%02040d' 0 | tr 0 '(')prev_pid == 1$(printf '%02040d' 0 | tr 0 ')')"
  $ f "$(printf '%04082d' 0 | tr 0 ' ')prev_pid == 1"
  Invalid argument

What reads back after a refusal.

  $ f 'prev_pid == 1'; f 'nosuch == 1' > /dev/null; cat $file
  nosuch == 1
         ^
  parse_error: Field not found
  
  $ f '' > /dev/null; cat $file
  
  Error: (0)
  
  $ f '  prev_pid == 2  '; cat $file
    prev_pid == 2
  $ f ' 0 '; cat $file
  none
  $ f '00'
  Invalid argument
  event filter parse error: error: Field not found
    Command: 00
                ^
  $ echo 0 > $file

A subsystem's filter goes to each event that has its fields.

  $ file=events/sched/filter
  $ cat $file
  ### global filter ###
  # Use this to set filters for multiple events.
  # Only events with the given fields will be affected.
  # If no events are modified, an error message will be displayed here
  $ f 'prev_pid == 1'; cat $file events/sched/sched_{switch,waking}/filter
  ### global filter ###
  # Use this to set filters for multiple events.
  # Only events with the given fields will be affected.
  # If no events are modified, an error message will be displayed here
  prev_pid == 1
  prev_pid == 1
  ^
  parse_error: Couldn't find or set field in one of a subsystem's events
  
  $ f 'pid == 1'; cat $file events/sched/sched_{switch,waking}/filter
  ### global filter ###
  # Use this to set filters for multiple events.
  # Only events with the given fields will be affected.
  # If no events are modified, an error message will be displayed here
  pid == 1
  ^
  parse_error: Couldn't find or set field in one of a subsystem's events
  
  pid == 1
  $ f 'nosuch == 1' | head -n 4; cat $file events/sched/sched_{switch,waking}/filter
  Invalid argument
  event filter parse error: error: Couldn't find or set field in one of a subsystem's events
    Command: nosuch == 1
             ^
  nosuch == 1
  ^
  parse_error: Couldn't find or set field in one of a subsystem's events
  
  nosuch == 1
  ^
  parse_error: Couldn't find or set field in one of a subsystem's events
  
  nosuch == 1
  ^
  parse_error: Couldn't find or set field in one of a subsystem's events
  
  $ f '(pid == 1' | head -n 4; cat $file events/sched/sched_{switch,waking}/filter
  Invalid argument
  event filter parse error: error: Couldn't find or set field in one of a subsystem's events
    Command: (pid == 1
             ^
  (pid == 1
  ^
  parse_error: Couldn't find or set field in one of a subsystem's events
  
  (pid == 1
  ^
  parse_error: Couldn't find or set field in one of a subsystem's events
  
  (pid == 1
  ^
  parse_error: Couldn't find or set field in one of a subsystem's events
  
  $ f 0; cat $file events/sched/sched_{switch,waking}/filter
  ### global filter ###
  # Use this to set filters for multiple events.
  # Only events with the given fields will be affected.
  # If no events are modified, an error message will be displayed here
  none
  none
