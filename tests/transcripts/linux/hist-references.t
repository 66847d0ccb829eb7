Histograms that refer to each other, and actions: how each reads back, or why it is refused.

  $ . "$TESTDIR/../attempt.sh"
  $ a=events/sched/sched_waking b=events/sched/sched_switch c=events/sched/sched_wakeup
  $ t() { attempt $1/trigger "$2"; }
  $ list() { grep -v '^#' $1/trigger; :; }
  $ h() { t $b "hist:$1"; list $b; : > $b/trigger; }
  $ echo 'lat u64 ns; pid_t pid' >> synthetic_events
  $ echo 'text char s[16]; char d[]' >> synthetic_events
  $ t $a 'hist:keys=pid:ts=common_timestamp.usecs,p=prio,c=comm'

References.

  $ h 'keys=next_pid:d=common_timestamp.usecs-$ts'
  hist:keys=next_pid:vals=hitcount:d=common_timestamp.usecs-$ts:sort=hitcount:size=2048:clock=global [active]
  $ h 'keys=next_pid:d=common_timestamp-$ts'
  Invalid argument
  hist:sched:sched_switch: error: Timestamp units in expression don't match
    Command: hist:keys=next_pid:d=common_timestamp-$ts
             ^
  $ h 'keys=next_pid:d=$ts'
  hist:keys=next_pid:vals=hitcount:d=$ts.usecs:sort=hitcount:size=2048 [active]
  $ h 'keys=next_pid:d=sched.sched_waking.$p+1'
  hist:keys=next_pid:vals=hitcount:d=sched.sched_waking.$p+1:sort=hitcount:size=2048 [active]
  $ h 'keys=next_pid:d=sched.sched_waking.$p'
  hist:keys=next_pid:vals=hitcount:d=sched.sched_waking.$p:sort=hitcount:size=2048 [active]
  $ h 'keys=next_pid:d=sched.sched_wakeup.$p'
  Invalid argument
  hist:sched:sched_switch: error: Couldn't find variable
    Command: hist:keys=next_pid:d=sched.sched_wakeup.$p
                            ^
  hist:sched:sched_switch: error: Couldn't find field
    Command: hist:keys=next_pid:d=sched.sched_wakeup.$p
                                                     ^
  $ h 'keys=next_pid:d=$c+1'
  Invalid argument
  hist:sched:sched_switch: error: String type can not be an operand in expression
    Command: hist:keys=next_pid:d=$c+1
                                  ^
  $ h 'keys=next_pid:p=$p'
  hist:keys=next_pid:vals=hitcount:p=$p:sort=hitcount:size=2048 [active]
  $ h 'keys=next_pid:vals=$p'
  hist:keys=next_pid:vals=hitcount,$p:sort=hitcount:size=2048 [active]
  $ h 'keys=$p'
  Invalid argument
  hist:sched:sched_switch: error: Using variable references in keys not supported
    Command: hist:keys=$p
                       ^
  $ h 'keys=$p+1'
  Invalid argument
  hist:sched:sched_switch: error: Using variable references in keys not supported
    Command: hist:keys=$p+1
                       ^
  $ h 'keys=next_comm:d=$p'
  hist:keys=next_comm:vals=hitcount:d=$p:sort=hitcount:size=2048 [active]
  $ h 'keys=prev_state:d=$p'
  hist:keys=prev_state:vals=hitcount:d=$p:sort=hitcount:size=2048 [active]
  $ h 'keys=next_pid,prev_pid:d=$p'
  hist:keys=next_pid,prev_pid:vals=hitcount:d=$p:sort=hitcount:size=2048 [active]
  $ h 'keys=common_pid:d=$p'
  hist:keys=common_pid:vals=hitcount:d=$p:sort=hitcount:size=2048 [active]
  $ t $c 'hist:keys=pid:p=prio'
  $ h 'keys=next_pid:d=$p'
  Invalid argument
  hist:sched:sched_switch: error: Variable name not unique, need to use fully qualified name (subsys.event.var) for variable
    Command: hist:keys=next_pid:d=$p
                            ^
  hist:sched:sched_switch: error: Couldn't find variable
    Command: hist:keys=next_pid:d=$p
                            ^
  hist:sched:sched_switch: error: Couldn't find field
    Command: hist:keys=next_pid:d=$p
                                  ^
  $ h 'keys=next_pid:d=$p:onmatch(sched.sched_wakeup).lat($ts,$d)'
  Invalid argument
  hist:sched:sched_switch: error: Couldn't find param
    Command: hist:keys=next_pid:d=$p:onmatch(sched.sched_wakeup).lat($ts,$d)
                                                                      ^
  $ t $c 'hist:keys=prio:p=pid'
  Invalid argument
  hist:sched:sched_wakeup: error: Variable already defined
    Command: hist:keys=prio:p=pid
                       ^
  $ : > $c/trigger

Actions.

  $ h 'keys=next_pid:d=common_timestamp.usecs-$ts:onmatch(sched.sched_waking).lat($d,next_pid)'
  hist:keys=next_pid:vals=hitcount:d=common_timestamp.usecs-$ts:sort=hitcount:size=2048:clock=global:onmatch(sched.sched_waking).lat($d,next_pid) [active]
  $ h 'keys=next_pid:onmatch(sched.sched_waking).trace(lat,$ts,$p)'
  hist:keys=next_pid:vals=hitcount:sort=hitcount:size=2048:onmatch(sched.sched_waking).trace(lat,$ts,$p) [active]
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat(common_timestamp,next_pid)'
  hist:keys=next_pid:vals=hitcount:sort=hitcount:size=2048:clock=global:onmatch(sched.sched_waking).lat(common_timestamp,next_pid) [active]
  $ h 'keys=next_pid:onmatch(sched.sched_waking).text($c,next_comm)'
  hist:keys=next_pid:vals=hitcount:sort=hitcount:size=2048:onmatch(sched.sched_waking).text($c,next_comm) [active]
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat($ts)'
  Invalid argument
  hist:sched:sched_switch: error: Param count doesn't match synthetic event field count
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts)
                                                            ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat(common_timestamp.usecs,next_pid)'
  Invalid argument
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat($ts,common_pid)'
  Invalid argument
  hist:sched:sched_switch: error: Param type doesn't match synthetic event field type
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts,common_pid)
                                                                    ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat($ts,common_cpu)'
  Invalid argument
  hist:sched:sched_switch: error: Param type doesn't match synthetic event field type
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts,common_cpu)
                                                                    ^
  $ h 'keys=next_pid:s=prev_state:onmatch(sched.sched_waking).lat($s,next_pid)'
  Invalid argument
  hist:sched:sched_switch: error: Param type doesn't match synthetic event field type
    Command: hist:keys=next_pid:s=prev_state:onmatch(sched.sched_waking).lat($s,next_pid)
                                                                             ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).text(prev_pid,next_comm)'
  Invalid argument
  hist:sched:sched_switch: error: Param type doesn't match synthetic event field type
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).text(prev_pid,next_comm)
                                                                 ^
  $ h 'keys=common_pid:onmatch(sched.sched_waking).lat($ts,target_cpu)'
  Invalid argument
  hist:sched:sched_switch: error: Couldn't find field
    Command: hist:keys=common_pid:onmatch(sched.sched_waking).lat($ts,target_cpu)
                                                                      ^
  hist:sched:sched_switch: error: Couldn't parse field variable
    Command: hist:keys=common_pid:onmatch(sched.sched_waking).lat($ts,target_cpu)
                                                                      ^
  hist:sched:sched_switch: error: Matching event histogram not found
    Command: hist:keys=common_pid:onmatch(sched.sched_waking).lat($ts,target_cpu)
                                                                      ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat($ts,$p,$p)'
  Invalid argument
  hist:sched:sched_switch: error: Param type doesn't match synthetic event field type
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts,$p,$p)
                                                                    ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat($p,$p)'
  Invalid argument
  hist:sched:sched_switch: error: Param type doesn't match synthetic event field type
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat($p,$p)
                                                                ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat(prev_state,$p)'
  hist:keys=next_pid:vals=hitcount:sort=hitcount:size=2048:onmatch(sched.sched_waking).lat(prev_state,$p) [active]
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat($ts,$c)'
  Invalid argument
  hist:sched:sched_switch: error: Param type doesn't match synthetic event field type
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts,$c)
                                                                    ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat($ts,$nosuch)'
  Invalid argument
  hist:sched:sched_switch: error: Couldn't find param
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts,$nosuch)
                                                                     ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat($ts,nosuch)'
  Invalid argument
  hist:sched:sched_switch: error: Couldn't find field
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts,nosuch)
                                                                    ^
  hist:sched:sched_switch: error: Couldn't parse field variable
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts,nosuch)
                                                                    ^
  hist:sched:sched_switch: error: Couldn't find field
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts,nosuch)
                                                                    ^
  hist:sched:sched_switch: error: Couldn't create histogram for field
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts,nosuch)
                                                                    ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat($ts,sched.nosuch.pid)'
  Invalid argument
  hist:sched:sched_switch: error: Event file not found
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts,sched.nosuch.pid)
                            ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat($ts,sched.sched_wakeup.pid)'
  Invalid argument
  hist:sched:sched_switch: error: Matching event histogram not found
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts,sched.sched_wakeup.pid)
                            ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat($ts,)'
  Invalid argument
  hist:sched:sched_switch: error: Invalid action param
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts,)
             ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat($ts,5)'
  Invalid argument
  hist:sched:sched_switch: error: Invalid action param
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts,5)
                                                                    ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat()'
  Invalid argument
  hist:sched:sched_switch: error: Invalid action param
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat()
             ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat'
  Invalid argument
  hist:sched:sched_switch: error: No action found
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).lat
             ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat($ts,$p'
  hist:keys=next_pid:vals=hitcount:sort=hitcount:size=2048:onmatch(sched.sched_waking).lat($ts,$p) [active]
  $ h 'keys=next_pid:onmatch(sched.sched_waking).lat($ts,$p)junk'
  hist:keys=next_pid:vals=hitcount:sort=hitcount:size=2048:onmatch(sched.sched_waking).lat($ts,$p) [active]
  $ h 'keys=next_pid:onmatch(sched.sched_waking).nosuch($ts)'
  Invalid argument
  hist:sched:sched_switch: error: Couldn't find synthetic event
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).nosuch($ts)
                                                            ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).trace(nosuch,$ts)'
  Invalid argument
  hist:sched:sched_switch: error: Couldn't find synthetic event
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).trace(nosuch,$ts)
                                                                  ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).trace()'
  Invalid argument
  hist:sched:sched_switch: error: Invalid action param
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).trace()
             ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).save(prev_pid)'
  Invalid argument
  hist:sched:sched_switch: error: Handler doesn't support action
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).save(prev_pid)
                                                            ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).snapshot()'
  Invalid argument
  hist:sched:sched_switch: error: Handler doesn't support action
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).snapshot()
                                                            ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking)'
  Invalid argument
  hist:sched:sched_switch: error: No action found
    Command: hist:keys=next_pid:onmatch(sched.sched_waking)
             ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking).'
  Invalid argument
  hist:sched:sched_switch: error: No action found
    Command: hist:keys=next_pid:onmatch(sched.sched_waking).
             ^
  $ h 'keys=next_pid:onmatch(sched.sched_waking'
  Invalid argument
  hist:sched:sched_switch: error: No closing paren found
    Command: hist:keys=next_pid:onmatch(sched.sched_waking
                                        ^
  $ h 'keys=next_pid:onmatch(sched_waking).lat($ts,$p)'
  Invalid argument
  hist:sched:sched_switch: error: Missing subsystem
    Command: hist:keys=next_pid:onmatch(sched_waking).lat($ts,$p)
                                        ^
  $ h 'keys=next_pid:onmatch(sched.nosuch).lat($ts,$p)'
  Invalid argument
  hist:sched:sched_switch: error: Invalid subsystem or event name
    Command: hist:keys=next_pid:onmatch(sched.nosuch).lat($ts,$p)
                                              ^
  $ h 'keys=next_pid:x=prev_prio:onmax($x).save(prev_comm,next_pid)'
  hist:keys=next_pid:vals=hitcount:x=prev_prio:sort=hitcount:size=2048:onmax($x).save(prev_comm,next_pid) [active]
  $ h 'keys=next_pid:x=prev_prio:onchange($x).snapshot():onmax($x).lat($ts,$x)'
  hist:keys=next_pid:vals=hitcount:x=prev_prio:sort=hitcount:size=2048:onchange($x).snapshot():onmax($x).lat($ts,$x) [active]
  $ h 'keys=next_pid:x=prev_prio:onmax(x).save(prev_pid)'
  Invalid argument
  hist:sched:sched_switch: error: For onmax(x) or onchange(x), x must be a variable
    Command: hist:keys=next_pid:x=prev_prio:onmax(x).save(prev_pid)
                         ^
  $ h 'keys=next_pid:x=prev_prio:onmax($y).save(prev_pid)'
  Invalid argument
  hist:sched:sched_switch: error: Couldn't find onmax or onchange variable
    Command: hist:keys=next_pid:x=prev_prio:onmax($y).save(prev_pid)
                    ^
  $ h 'keys=next_pid:onmax($p).save(prev_pid)'
  Invalid argument
  hist:sched:sched_switch: error: Couldn't find onmax or onchange variable
    Command: hist:keys=next_pid:onmax($p).save(prev_pid)
                            ^
  $ h 'keys=next_pid:x=prev_prio:onmax($x).save(nosuch)'
  Invalid argument
  hist:sched:sched_switch: error: Couldn't find field
    Command: hist:keys=next_pid:x=prev_prio:onmax($x).save(nosuch)
                                                           ^
  hist:sched:sched_switch: error: Couldn't parse field variable
    Command: hist:keys=next_pid:x=prev_prio:onmax($x).save(nosuch)
                                                           ^
  hist:sched:sched_switch: error: Couldn't create field variable
    Command: hist:keys=next_pid:x=prev_prio:onmax($x).save(nosuch)
                                                           ^
  $ h 'keys=next_pid:x=prev_prio:onmax($x).save($x)'
  Invalid argument
  hist:sched:sched_switch: error: Couldn't find variable
    Command: hist:keys=next_pid:x=prev_prio:onmax($x).save($x)
                         ^
  hist:sched:sched_switch: error: Couldn't find field
    Command: hist:keys=next_pid:x=prev_prio:onmax($x).save($x)
                                                  ^
  hist:sched:sched_switch: error: Couldn't parse field variable
    Command: hist:keys=next_pid:x=prev_prio:onmax($x).save($x)
                                                  ^
  hist:sched:sched_switch: error: Couldn't create field variable
    Command: hist:keys=next_pid:x=prev_prio:onmax($x).save($x)
                                                  ^
  $ h 'keys=next_pid:x=prev_prio:onmax($x).save()'
  Invalid argument
  hist:sched:sched_switch: error: Invalid action param
    Command: hist:keys=next_pid:x=prev_prio:onmax($x).save()
             ^
  $ h 'keys=next_pid:x=prev_prio:onmax($x).save(prev_pid,prev_pid)'
  hist:keys=next_pid:vals=hitcount:x=prev_prio:sort=hitcount:size=2048:onmax($x).save(prev_pid,prev_pid) [active]
  $ h 'keys=next_pid:x=prev_prio:onmax($x).save(prev_pid):onchange($x).save(next_pid)'
  File exists
  hist:sched:sched_switch: error: Can't have more than one save() action per hist
    Command: hist:keys=next_pid:x=prev_prio:onmax($x).save(prev_pid):onchange($x).save(next_pid)
             ^
  $ h 'keys=next_pid:x=prev_prio:onmax($x).snapshot(junk)'
  hist:keys=next_pid:vals=hitcount:x=prev_prio:sort=hitcount:size=2048:onmax($x).snapshot() [active]
  $ h 'keys=next_pid:x=prev_prio:onmax($x).snapshot('
  Invalid argument
  hist:sched:sched_switch: error: No closing paren found
    Command: hist:keys=next_pid:x=prev_prio:onmax($x).snapshot(
             ^
  $ h 'keys=next_pid:x=prev_prio:onmax($x)'
  Invalid argument
  hist:sched:sched_switch: error: No action found
    Command: hist:keys=next_pid:x=prev_prio:onmax($x)
             ^
  $ h 'keys=next_pid:x=prev_prio:onmax($x).snapshot():onchange($x).snapshot()'
  Device or resource busy
  $ h 'keys=next_pid:x=prev_prio:onmax($x).lat($ts,target_cpu)'
  Invalid argument
  hist:sched:sched_switch: error: Couldn't find field
    Command: hist:keys=next_pid:x=prev_prio:onmax($x).lat($ts,target_cpu)
                                                              ^
  hist:sched:sched_switch: error: Couldn't parse field variable
    Command: hist:keys=next_pid:x=prev_prio:onmax($x).lat($ts,target_cpu)
                                                              ^
  $ h 'keys=next_pid:x=prev_prio:onmax($x'
  Invalid argument
  $ h "keys=next_pid:x=prev_prio$(printf ':onmax($x).snapshot()%.0s' {1..9})" | cut -c -60
  Invalid argument
  $ echo 0 > snapshot

A field of the matching event is saved by a histogram that comes and goes with its user.

  $ t $b 'hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts,target_cpu) if prev_pid == 1'; list $a; list $b
  hist:keys=pid:vals=hitcount:ts=common_timestamp.usecs,p=prio,c=comm:sort=hitcount:size=2048:clock=global [active]
  hist:keys=pid:vals=hitcount:synthetic_target_cpu=target_cpu:sort=hitcount:size=2048 [active]
  hist:keys=next_pid:vals=hitcount:sort=hitcount:size=2048:onmatch(sched.sched_waking).lat($ts,target_cpu) if prev_pid == 1 [active]

What is referred to stays.

  $ t $a '!hist:keys=pid:ts=common_timestamp.usecs,p=prio,c=comm'
  Device or resource busy
  $ : > $a/trigger; list $a
  hist:keys=pid:vals=hitcount:ts=common_timestamp.usecs,p=prio,c=comm:sort=hitcount:size=2048:clock=global [active]
  hist:keys=pid:vals=hitcount:synthetic_target_cpu=target_cpu:sort=hitcount:size=2048 [active]
  $ attempt synthetic_events '!lat'
  Device or resource busy
  $ t $b '!hist:keys=next_pid if prev_pid == 1'; list $b
  hist:keys=next_pid:vals=hitcount:sort=hitcount:size=2048:onmatch(sched.sched_waking).lat($ts,target_cpu) if prev_pid == 1 [active]
  $ t $b '!hist:keys=next_pid:onmatch(sched.sched_waking).lat($ts,target_cpu) if prev_pid == 1'; list $a; list $b
  hist:keys=pid:vals=hitcount:ts=common_timestamp.usecs,p=prio,c=comm:sort=hitcount:size=2048:clock=global [active]
  $ : > $a/trigger; : > synthetic_events; list $a

Several histograms on an event, and how a command finds the one it means.

  $ t $a 'hist:keys=pid'; t $a 'hist:keys=pid'
  File exists
  hist:sched:sched_waking: error: Hist trigger already exists
    Command: hist:keys=pid
             ^
  $ t $a 'hist:keys=pid:size=4096'
  File exists
  hist:sched:sched_waking: error: Hist trigger already exists
    Command: hist:keys=pid:size=4096
             ^
  $ t $a 'hist:keys=pid.hex'; t $a 'hist:keys=pid:sort=pid'; t $a 'hist:keys=pid if pid == 1'; list $a
  hist:keys=pid:vals=hitcount:sort=hitcount:size=2048 [active]
  hist:keys=pid.hex:vals=hitcount:sort=hitcount:size=2048 [active]
  hist:keys=pid:vals=hitcount:sort=pid:size=2048 [active]
  hist:keys=pid:vals=hitcount:sort=hitcount:size=2048 if pid == 1 [active]
  $ t $a 'hist:keys=pid.hex:pause'; t $a 'hist:keys=pid:sort=pid:pause'; t $a 'hist:keys=pid:sort=pid:continue'
  $ t $a '!hist:keys=pid'; t $a '!hist:keys=prio'; t $a '!hist:keys=nosuch'; list $a
  Invalid argument
  hist:sched:sched_waking: error: Couldn't find field
    Command: hist:keys=nosuch
                       ^
  hist:keys=pid.hex:vals=hitcount:sort=hitcount:size=2048 [paused]
  hist:keys=pid:vals=hitcount:sort=pid:size=2048 [active]
  hist:keys=pid:vals=hitcount:sort=hitcount:size=2048 if pid == 1 [active]
  $ put $a/trigger 'hist:keys=prio'; list $a
  hist:keys=prio:vals=hitcount:sort=hitcount:size=2048 [active]
  $ t $a 'hist:keys=prio:x=pid'; t $a 'hist:keys=prio:x=pid'; t $a 'hist:keys=prio:x=pid:pause'; t $a 'hist:keys=prio:x=target_cpu'; t $a 'hist:keys=pid:x=pid'; list $a
  Invalid argument
  hist:sched:sched_waking: error: Variable already defined
    Command: hist:keys=prio:x=pid
                            ^
  Invalid argument
  hist:sched:sched_waking: error: Variable already defined
    Command: hist:keys=prio:x=pid:pause
                            ^
  Invalid argument
  hist:sched:sched_waking: error: Variable already defined
    Command: hist:keys=prio:x=target_cpu
                            ^
  Invalid argument
  hist:sched:sched_waking: error: Variable already defined
    Command: hist:keys=pid:x=pid
                           ^
  hist:keys=prio:vals=hitcount:sort=hitcount:size=2048 [active]
  hist:keys=prio:vals=hitcount:x=pid:sort=hitcount:size=2048 [active]
  $ : > $a/trigger

Named histograms.

  $ t $a 'hist:name=n:keys=pid:vals=prio'; t $a 'hist:name=n:keys=pid:vals=prio'
  File exists
  hist:sched:sched_waking: error: Hist trigger already exists
    Command: hist:name=n:keys=pid:vals=prio
             ^
  $ t $c 'hist:name=n:keys=pid'
  Invalid argument
  hist:sched:sched_wakeup: error: Named hist trigger doesn't match existing named trigger (includes variables)
    Command: hist:name=n:keys=pid
                  ^
  $ t $c 'hist:name=n:keys=pid:vals=prio:size=128 if pid == 1'; list $a; list $c
  hist:name=n:keys=pid:vals=hitcount,prio:sort=hitcount:size=2048 [active]
  hist:name=n:keys=pid:vals=hitcount,prio:sort=hitcount:size=2048 if pid == 1 [active]
  $ t $c 'hist:name=n:keys=pid:vals=prio:pause if pid == 1'; list $a; list $c
  hist:name=n:keys=pid:vals=hitcount,prio:sort=hitcount:size=2048 [active]
  hist:name=n:keys=pid:vals=hitcount,prio:sort=hitcount:size=2048 if pid == 1 [paused]
  $ t $b 'hist:name=n:keys=next_pid:vals=next_prio'; list $b
  Invalid argument
  hist:sched:sched_switch: error: Named hist trigger doesn't match existing named trigger (includes variables)
    Command: hist:name=n:keys=next_pid:vals=next_prio
                  ^
  $ t $a '!hist:name=n:keys=pid:vals=prio'; list $a; list $c
  hist:name=n:keys=pid:vals=hitcount,prio:sort=hitcount:size=2048 if pid == 1 [paused]
  $ : > $b/trigger; : > $c/trigger; echo local > trace_clock
