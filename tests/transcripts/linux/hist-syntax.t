Histogram commands: how each reads back, or why it is refused.

  $ . "$TESTDIR/../attempt.sh"
  $ e=events/kmem/kmalloc
  $ h() { attempt $e/trigger "hist:$1"; grep -v '^#' $e/trigger; : > $e/trigger; }

Attributes.

  $ attempt $e/trigger hist
  Invalid argument
  $ h ''
  Invalid argument
  $ h 'vals=ptr'
  Invalid argument
  $ h 'keys='
  Invalid argument
  hist:kmem:kmalloc: error: Empty assignment
    Command: hist:keys=
                  ^
  $ h 'keys=ptr:'
  Invalid argument
  $ h 'keys=ptr::pause'
  Invalid argument
  $ h 'keys=ptr:junk'
  Invalid argument
  $ h 'key=ptr:val=bytes_req:values=bytes_alloc'
  hist:keys=ptr:vals=hitcount,bytes_alloc:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:keys=node'
  hist:keys=node:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:size=100'
  hist:keys=ptr:vals=hitcount:sort=hitcount:size=128 [active]
  $ h 'keys=ptr:size=64'
  Invalid argument
  $ h 'keys=ptr:size=131072'
  hist:keys=ptr:vals=hitcount:sort=hitcount:size=131072 [active]
  $ h 'keys=ptr:size=131073'
  Invalid argument
  $ h 'keys=ptr:size=x'
  Invalid argument
  $ h 'keys=ptr:name=n:pause:clock=mono'
  hist:name=n:keys=ptr:vals=hitcount:sort=hitcount:size=2048 [paused]
  $ h 'keys=ptr:cont'
  No such file or directory
  hist:kmem:kmalloc: error: Can't clear or continue a nonexistent hist trigger
    Command: hist:keys=ptr:cont
             ^
  $ h 'keys=ptr:clear'
  No such file or directory
  hist:kmem:kmalloc: error: Can't clear or continue a nonexistent hist trigger
    Command: hist:keys=ptr:clear
             ^
  $ h 'keys=common_timestamp.usecs'
  hist:keys=common_timestamp.usecs:vals=hitcount:sort=hitcount:size=2048:clock=global [active]
  $ h 'keys=common_timestamp:clock=mono'
  hist:keys=common_timestamp:vals=hitcount:sort=hitcount:size=2048:clock=mono [active]
  $ h 'keys=common_timestamp:clock=junk'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't set trace_clock
    Command: hist:keys=common_timestamp:clock=junk
                                              ^
  $ grep -o '\[.*\]' trace_clock; echo local > trace_clock
  [mono]
  $ h 'keys=ptr:nohitcount'
  No such file or directory
  hist:kmem:kmalloc: error: Non-hitcount value is required for 'nohitcount'
    Command: hist:keys=ptr:nohitcount
             ^
  $ h 'keys=ptr:vals=hitcount:NOHC'
  No such file or directory
  hist:kmem:kmalloc: error: Non-hitcount value is required for 'nohitcount'
    Command: hist:keys=ptr:vals=hitcount:NOHC
             ^
  $ h 'keys=ptr:vals=bytes_req:NOHC'
  hist:keys=ptr:vals=bytes_req:sort=hitcount:size=2048:nohitcount [active]
  $ h 'keys=ptr:vals=hitcount.percent,hitcount.graph:nohitcount'
  hist:keys=ptr:vals=hitcount.percent,hitcount.graph:sort=hitcount:size=2048:nohitcount [active]
  $ h 'keys=ptr if bytes_req > 1'
  hist:keys=ptr:vals=hitcount:sort=hitcount:size=2048 if bytes_req > 1 [active]
  $ h 'keys=ptr   if   bytes_req > 1'
  hist:keys=ptr:vals=hitcount:sort=hitcount:size=2048 if   bytes_req > 1 [active]
  $ h 'keys=ptr if nosuch > 1'
  Invalid argument
  event filter parse error: error: Field not found
    Command: nosuch > 1
                    ^
  $ h 'keys=ptr if'
  Invalid argument
  $ h 'keys=ptr junk'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=ptr junk
                       ^
  $ h 'keys=ptr, node'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=ptr, node
                           ^

Keys and values.

  $ h 'keys=nosuch'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=nosuch
                       ^
  $ h 'keys=ptr,'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=ptr,
             ^
  $ h 'keys=,ptr'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=,ptr
             ^
  $ h 'keys=ptr,node,bytes_req'
  hist:keys=ptr,node,bytes_req:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr,node,bytes_req,bytes_alloc'
  Invalid argument
  $ h 'keys=ptr.junk'
  Invalid argument
  hist:kmem:kmalloc: error: Invalid field modifier
    Command: hist:keys=ptr.junk
                           ^
  $ h 'keys=ptr.hex.sym'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=ptr.hex.sym
                               ^
  $ h 'keys=ptr.execname'
  Invalid argument
  hist:kmem:kmalloc: error: Invalid field modifier
    Command: hist:keys=ptr.execname
                           ^
  $ h 'keys=ptr.usecs'
  hist:keys=ptr.usecs:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr.percent'
  Invalid argument
  hist:kmem:kmalloc: error: Invalid field modifier
    Command: hist:keys=ptr.percent
                           ^
  $ h 'keys=ptr.stacktrace'
  Invalid argument
  hist:kmem:kmalloc: error: Invalid field modifier
    Command: hist:keys=ptr.stacktrace
                       ^
  $ h 'keys=ptr.buckets'
  Invalid argument
  hist:kmem:kmalloc: error: Invalid field modifier
    Command: hist:keys=ptr.buckets
             ^
  $ h 'keys=ptr.buckets=0'
  Invalid argument
  hist:kmem:kmalloc: error: Invalid field modifier
    Command: hist:keys=ptr.buckets=0
                                   ^
  $ h 'keys=ptr.bucket=0x10'
  hist:keys=ptr.buckets=16:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=call_site.sym,call_site.sym-offset,node.syscall'
  hist:keys=call_site.sym,call_site.sym-offset,node.syscall:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=common_pid.execname,bytes_req.log2,ptr.buckets=8'
  hist:keys=common_pid.execname,bytes_req.log2,ptr.buckets=8:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=common_cpu,cpu,CPU'
  hist:keys=common_cpu,common_cpu,common_cpu:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=common_stacktrace'
  hist:keys=common_stacktrace:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=stacktrace'
  hist:keys=common_stacktrace:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=comm'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=comm
                       ^
  $ h 'keys=common_comm'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=common_comm
                       ^
  $ h 'keys=hitcount'
  hist:keys=hitcount:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=5'
  hist:keys=5:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=bytes_req+bytes_alloc'
  hist:keys=bytes_req+bytes_alloc:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:vals=nosuch'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=ptr:vals=nosuch
                                ^
  $ h 'keys=ptr:vals=bytes_req,hitcount,node.hex'
  hist:keys=ptr:vals=hitcount,bytes_req,node.hex:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:vals=bytes_req,'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=ptr:vals=bytes_req,
             ^
  $ h 'keys=ptr:vals=ptr,node,bytes_req,bytes_alloc'
  Invalid argument
  $ h 'keys=ptr:vals=ptr.sym'
  Invalid argument
  hist:kmem:kmalloc: error: Invalid field modifier
    Command: hist:keys=ptr:vals=ptr.sym
                                ^
  $ h 'keys=ptr:vals=ptr.log2'
  Invalid argument
  hist:kmem:kmalloc: error: Invalid field modifier
    Command: hist:keys=ptr:vals=ptr.log2
                                ^
  $ h 'keys=ptr:vals=ptr.buckets=3'
  Invalid argument
  hist:kmem:kmalloc: error: Invalid field modifier
    Command: hist:keys=ptr:vals=ptr.buckets=3
                                ^
  $ h 'keys=ptr:vals=common_stacktrace'
  Invalid argument
  hist:kmem:kmalloc: error: Invalid field modifier
    Command: hist:keys=ptr:vals=common_stacktrace
                                ^
  $ h 'keys=ptr:vals=common_timestamp.usecs,common_cpu'
  hist:keys=ptr:vals=hitcount,common_timestamp.usecs,common_cpu:sort=hitcount:size=2048:clock=global [active]
  $ h 'keys=ptr:vals=bytes_alloc-bytes_req'
  hist:keys=ptr:vals=hitcount,bytes_alloc-bytes_req:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:vals=hitcount.hex'
  hist:keys=ptr:vals=hitcount,hitcount.hex:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:vals=comm'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=ptr:vals=comm
                                ^

Sorting.

  $ h 'keys=ptr:sort=ptr.descending,hitcount.ascending'
  hist:keys=ptr:vals=hitcount:sort=ptr.descending,hitcount:size=2048 [active]
  $ h 'keys=ptr.log2:vals=node.hex:sort=ptr,node.descending'
  hist:keys=ptr.log2:vals=hitcount,node.hex:sort=ptr.log2,node.hex.descending:size=2048 [active]
  $ h 'keys=ptr.log2:sort=ptr.log2'
  Invalid argument
  hist:kmem:kmalloc: error: Invalid sort modifier
    Command: hist:keys=ptr.log2:sort=ptr.log2
                           ^
  $ h 'keys=ptr:sort=node'
  Invalid argument
  hist:kmem:kmalloc: error: Sort field must be a key or a val
    Command: hist:keys=ptr:sort=node
                                ^
  $ h 'keys=ptr:sort=ptr,'
  Invalid argument
  hist:kmem:kmalloc: error: Empty sort field
    Command: hist:keys=ptr:sort=ptr,
                           ^
  $ h 'keys=ptr:sort=,ptr'
  Invalid argument
  hist:kmem:kmalloc: error: Empty sort field
    Command: hist:keys=ptr:sort=,ptr
                           ^
  $ h 'keys=ptr:sort=.descending'
  Invalid argument
  hist:kmem:kmalloc: error: Empty sort field
    Command: hist:keys=ptr:sort=.descending
                           ^
  $ h 'keys=ptr:sort=ptr,ptr,ptr'
  Invalid argument
  hist:kmem:kmalloc: error: Too many sort fields (Max = 2)
    Command: hist:keys=ptr:sort=ptr,ptr,ptr
                           ^
  $ h 'keys=common_cpu,common_timestamp:sort=common_timestamp,common_cpu'
  hist:keys=common_cpu,common_timestamp:vals=hitcount:sort=common_timestamp,common_cpu:size=2048:clock=global [active]
  $ h 'keys=ptr:x=node:sort=x'
  Invalid argument
  hist:kmem:kmalloc: error: Sort field must be a key or a val
    Command: hist:keys=ptr:x=node:sort=x
                           ^
  $ h 'keys=ptr:x=node:vals=$x:sort=x'
  Invalid argument
  hist:kmem:kmalloc: error: Sort field must be a key or a val
    Command: hist:keys=ptr:x=node:vals=$x:sort=x
                           ^
  $ h 'keys=ptr:x=node:vals=$x:sort=node'
  hist:keys=ptr:vals=hitcount,node:x=node:sort=node:size=2048 [active]
  $ h 'keys=ptr:x=node:vals=bytes_req:sort=ptr,bytes_req'
  hist:keys=ptr:vals=hitcount,bytes_req:x=node:sort=ptr,bytes_req:size=2048 [active]

Variables and expressions.

  $ h 'keys=ptr:x=node,y=bytes_req.hex:z=common_timestamp.usecs'
  hist:keys=ptr:vals=hitcount:x=node,y=bytes_req.hex,z=common_timestamp.usecs:sort=hitcount:size=2048:clock=global [active]
  $ h 'keys=ptr:x=node:x=ptr'
  Invalid argument
  hist:kmem:kmalloc: error: Variable already defined
    Command: hist:keys=ptr:x=node:x=ptr
                           ^
  $ h 'keys=ptr:x=node,y'
  Invalid argument
  hist:kmem:kmalloc: error: Malformed assignment
    Command: hist:keys=ptr:x=node,y
                    ^
  $ h 'keys=ptr:=node'
  hist:keys=ptr:vals=hitcount:=node:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=node,y='
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=ptr:x=node,y=
             ^
  $ h 'keys=ptr:x=nosuch'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=ptr:x=nosuch
                             ^
  $ h 'keys=ptr:x=$nosuch'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find variable
    Command: hist:keys=ptr:x=$nosuch
                              ^
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=ptr:x=$nosuch
                             ^
  $ h 'keys=ptr:x=$'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=ptr:x=$
                             ^
  $ h 'keys=ptr:x=node:y=$x'
  hist:keys=ptr:vals=hitcount:x=node,y=node:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=node:y=$x+1'
  hist:keys=ptr:vals=hitcount:x=node,y=node+1:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=$x'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find variable
    Command: hist:keys=ptr:x=$x
                           ^
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=ptr:x=$x
                             ^
  $ h 'keys=$x:x=node'
  hist:keys=node:vals=hitcount:x=node:sort=hitcount:size=2048 [active]
  $ h 'keys=x:x=node'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=x:x=node
                       ^
  $ h 'keys=$x:x=bytes_req/8:sort=x'
  Invalid argument
  hist:kmem:kmalloc: error: Sort field must be a key or a val
    Command: hist:keys=$x:x=bytes_req/8:sort=x
                        ^
  $ h 'keys=ptr:vals=$x,$y:x=node,y=bytes_req*2'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find variable
    Command: hist:keys=ptr:vals=$x,$y:x=node,y=bytes_req*2
                    ^
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=ptr:vals=$x,$y:x=node,y=bytes_req*2
                                   ^
  $ h 'keys=ptr:x=ptr.log2'
  Invalid argument
  hist:kmem:kmalloc: error: Invalid field modifier
    Command: hist:keys=ptr:x=ptr.log2
                             ^
  $ h 'keys=ptr:x=ptr.sym'
  hist:keys=ptr:vals=hitcount:x=ptr.sym:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=common_pid.execname'
  hist:keys=ptr:vals=hitcount:x=common_pid.execname:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=common_stacktrace'
  hist:keys=ptr:vals=hitcount:x=common_stacktrace:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=stacktrace'
  hist:keys=ptr:vals=hitcount:x=common_stacktrace:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=hitcount'
  hist:keys=ptr:vals=hitcount:x=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=0x10,y=1-2,z=7/2'
  hist:keys=ptr:vals=hitcount:x=16,y=18446744073709551615,z=3:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=1x'
  Invalid argument
  hist:kmem:kmalloc: error: Expecting numeric literal
    Command: hist:keys=ptr:x=1x
                             ^
  $ h 'keys=ptr:x=ptr+1*2'
  hist:keys=ptr:vals=hitcount:x=ptr+2:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=ptr.hex+node-bytes_req/2'
  hist:keys=ptr:vals=hitcount:x=ptr.hex+node-bytes_req/2:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=ptr+node+ptr+node'
  hist:keys=ptr:vals=hitcount:x=ptr+node+ptr+node:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=ptr+node+ptr+node+ptr'
  Invalid argument
  hist:kmem:kmalloc: error: Too many subexpressions (3 max)
    Command: hist:keys=ptr:x=ptr+node+ptr+node+ptr
                       ^
  $ h 'keys=ptr:x=ptr/0'
  Numerical argument out of domain
  hist:kmem:kmalloc: error: Division by zero
    Command: hist:keys=ptr:x=ptr/0
                                 ^
  $ h 'keys=ptr:x=-(1)+2'
  Invalid argument
  hist:kmem:kmalloc: error: Unary minus not supported in sub-expressions
    Command: hist:keys=ptr:x=-(1)+2
                               ^
  $ h 'keys=ptr:x=node+1:y=$x'
  hist:keys=ptr:vals=hitcount:x=node+1,y=node:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:y=$x:x=node.hex'
  hist:keys=ptr:vals=hitcount:y=node.hex,x=node.hex:sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=node.percent'
  Invalid argument
  hist:kmem:kmalloc: error: Invalid field modifier
    Command: hist:keys=ptr:x=node.percent
                                  ^
  $ h 'keys=ptr:x=ptr+'
  Invalid argument
  $ h 'keys=ptr:x=+ptr'
  Invalid argument
  $ h 'keys=ptr:x=-ptr'
  Invalid argument
  $ h 'keys=ptr:x=-(ptr)'
  hist:keys=ptr:vals=hitcount:x=-(ptr):sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=-(ptr+1)'
  hist:keys=ptr:vals=hitcount:x=-(ptr+1):sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=-(ptr-1)'
  Invalid argument
  $ h 'keys=ptr:x=-(5)'
  hist:keys=ptr:vals=hitcount:x=-(5):sort=hitcount:size=2048 [active]
  $ h 'keys=ptr:x=-(ptr'
  Invalid argument
  $ h 'keys=ptr:x=(ptr+1)*2'
  Invalid argument
  hist:kmem:kmalloc: error: Couldn't find field
    Command: hist:keys=ptr:x=(ptr+1)*2
                             ^
  $ h 'keys=ptr:x=common_timestamp-common_timestamp.usecs'
  Invalid argument
  hist:kmem:kmalloc: error: Timestamp units in expression don't match
    Command: hist:keys=ptr:x=common_timestamp-common_timestamp.usecs
             ^
  $ h 'keys=ptr:x=common_timestamp.usecs/1000'
  Invalid argument
  hist:kmem:kmalloc: error: Timestamp units in expression don't match
    Command: hist:keys=ptr:x=common_timestamp.usecs/1000
             ^
  $ h 'keys=ptr:x=common_cpu+1'
  hist:keys=ptr:vals=hitcount:x=common_cpu+1:sort=hitcount:size=2048 [active]
  $ h "keys=ptr:$(printf 'v%d=ptr,' {1..15})v=ptr"
  hist:keys=ptr:vals=hitcount:v1=ptr,v2=ptr,v3=ptr,v4=ptr,v5=ptr,v6=ptr,v7=ptr,v8=ptr,v9=ptr,v10=ptr,v11=ptr,v12=ptr,v13=ptr,v14=ptr,v15=ptr,v=ptr:sort=hitcount:size=2048 [active]
  $ h "keys=ptr:$(printf 'v%d=ptr:' {1..16})v=ptr"
  Invalid argument
  hist:kmem:kmalloc: error: Too many variables defined
    Command: hist:keys=ptr:v1=ptr:v2=ptr:v3=ptr:v4=ptr:v5=ptr:v6=ptr:v7=ptr:v8=ptr:v9=ptr:v10=ptr:v11=ptr:v12=ptr:v13=ptr:v14=ptr:v15=ptr:v16=ptr:v=ptr
                                                                                                                                                  ^
  $ h 'keys=ptr:x=kmem.kmalloc.node'
  hist:keys=ptr:vals=hitcount:x=node:sort=hitcount:size=2048 [active]
  $ e=events/sched/sched_switch
  $ h 'keys=prev_comm,next_comm'
  hist:keys=prev_comm,next_comm:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=prev_comm.hex'
  hist:keys=prev_comm.hex:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=prev_pid:x=next_comm+1'
  Invalid argument
  hist:sched:sched_switch: error: String type can not be an operand in expression
    Command: hist:keys=prev_pid:x=next_comm+1
                                  ^
  $ h 'keys=prev_pid:x=1+next_comm'
  Invalid argument
  hist:sched:sched_switch: error: String type can not be an operand in expression
    Command: hist:keys=prev_pid:x=1+next_comm
                                    ^
  $ h 'keys=prev_pid:x=-(next_comm)'
  Invalid argument
  hist:sched:sched_switch: error: String type can not be an operand in expression
    Command: hist:keys=prev_pid:x=-(next_comm)
                                    ^
  $ h 'keys=prev_comm,next_comm,common_stacktrace'
  hist:keys=prev_comm,next_comm,common_stacktrace:vals=hitcount:sort=hitcount:size=2048 [active]
  $ e=events/sched/sched_process_exec
  $ h 'keys=filename,pid'
  hist:keys=filename,pid:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=filename,common_stacktrace'
  hist:keys=filename,common_stacktrace:vals=hitcount:sort=hitcount:size=2048 [active]
  $ h 'keys=filename,filename'
  Invalid argument
  $ e=events/raw_syscalls/sys_enter
  $ h 'keys=args'
  Cannot allocate memory
  $ h 'keys=id:vals=args'
  Cannot allocate memory
  $ echo local > trace_clock
