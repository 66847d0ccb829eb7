What an open file prevents, and what it gives once its event or instance is gone.

  $ . "$TESTDIR/../setup.sh"
  $ mkdir instances/a; cd instances/a

A buffer that is being listed keeps its size.

  $ put buffer_size_kb 100
  $ { put buffer_size_kb 8; put buffer_subbuf_size_kb 8; put free_buffer 1; } 3<trace
  Device or resource busy
  Device or resource busy
  $ { put buffer_size_kb 100; } 3<snapshot
  $ put snapshot 1; { put buffer_size_kb 8; } 3<snapshot; put snapshot 0
  Device or resource busy
  $ { put per_cpu/cpu0/buffer_size_kb 100; } 3<per_cpu/cpu0/trace
  $ { put per_cpu/cpu0/buffer_size_kb 8; } 3<per_cpu/cpu0/trace
  Device or resource busy
  $ cat buffer_size_kb
  103
  $ for size in 16 512 4; do put buffer_subbuf_size_kb $size; cat buffer_size_kb; done
  103
  103
  103
  $ { put buffer_size_kb 8; } 3>>trace; cat buffer_size_kb
  11

With tracing off, a pipe ends for a reader that would wait, and for no other.

  $ put trace_marker one; put tracing_on 0
  $ dd if=trace_pipe iflag=nonblock status=none 2>&1 | sed 's/.*: //'
  Resource temporarily unavailable
  one
  $ put tracing_on 1; put trace_marker two; put tracing_on 0
  $ body trace_pipe
  tracing_mark_write: two
  $ cd ../..; rmdir instances/a

Not every file holds its instance.

  $ drain() { sh -c 'dd status=none <&3'; }
  $ for file in enable filter hist format trigger; do
  >   mkdir -p instances/a; echo $file
  >   { try rmdir instances/a; [ -d instances/a ] || try drain; } 3<instances/a/events/sched/sched_switch/$file
  > done
  enable
  Device or resource busy
  filter
  Device or resource busy
  hist
  Device or resource busy
  format
  No such device
  trigger
  No such device

No file holds its event.

  $ for file in enable filter hist format trigger; do
  >   put kprobe_events 'p:g/e vfs_read'
  >   { put kprobe_events ''; try drain; } 3<events/g/e/$file
  > done
  No such device
  No such device
  No such device
  No such device
  No such device
  $ say() { echo "$1" >&3; }
  $ put kprobe_events 'p:g/e vfs_read'; { put kprobe_events ''; try say 1; } 3>events/g/enable
  Invalid argument
  $ put kprobe_events 'p:g/e vfs_read'; { put kprobe_events ''; try say 0; } 3>events/g/filter
  No such device
