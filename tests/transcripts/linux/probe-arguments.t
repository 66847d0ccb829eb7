What each kind of argument prints, as a real program opens a file.

  $ . "$TESTDIR/../setup.sh"
  $ show() {
  >   add dynamic_events "$1:test/open do_sys_openat2$2 path=filename:ustring $3"
  >   put events/test/open/filter 'path == "/no/such/file"'
  >   put events/test/open/enable 1
  >   cat /no/such/file 2>/dev/null
  >   put events/test/open/enable 0
  >   body | sed -E 's/.* path="[^"]*" //; s,/0x[0-9a-f]+,/SIZE,g'
  >   put dynamic_events ''
  > }
  $ show p '' 'a=\65:char b=\-3:s8 c=\-3:u16 d=\0:x32 e=\"hi" f=\"" g=$comm'
  a='A' b=-3 c=65533 d=0x0 e="hi" f="" g="cat"
  $ show p '' 'dfd how->flags a=$arg1:x16 b=dfd:b4@4/8'
  dfd=-100 arg3=32768 a=0xff9c b=9
  $ show p '' 'a=+0($arg2):char[3] b=+u1($arg2):x16 c=+1($arg2):x8[2] d=+4($arg2):string'
  a={'/','n','o'} b=0x6f6e c={0x6e,0x6f} d="such/file"
  $ show p '' 'a=@8:string b=+0($arg3):ustring c=\5:symbol d=@linux_proc_banner+3:char[7]'
  a=(fault) b=(fault) c=0x5 d={'v','e','r','s','i','o','n'}
  $ show r '' 'ret=$retval dfd'
  ret=-2 dfd=-100
  $ show f '' 'dfd how->flags'
  dfd=-100 arg3=32768
  $ show f %return 'ret=$retval:s32 dfd'
  ret=-2 dfd=-100

Event probes and tracepoint probes.

  $ add dynamic_events 'e:open syscalls.sys_enter_openat $dfd:s32 path=$filename:ustring if flags == 0'
  $ add dynamic_events 't:exec sched_process_exec comm=p->comm:string'
  $ put events/eprobes/open/filter 'path ~ "/no/*"'
  $ put events/tracepoints/exec/filter 'comm == "cat"'
  $ put set_event 'eprobes:open tracepoints:exec'
  $ cat /no/such/file 2>/dev/null; cat events/syscalls/sys_enter_openat/enable
  0*
  $ put set_event ''
  $ body | sed -E 's,\+0x[0-9a-f]+/0x[0-9a-f]+,,' | sort -u
  exec: (__probestub_sched_process_exec) comm="cat"
  open: (syscalls.sys_enter_openat) arg1=-100 path="/no/such/file"

Removing an event that was enabled empties the buffer.

  $ add dynamic_events '-:open'; body
  $ put dynamic_events ''
