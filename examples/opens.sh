#!/bin/sh
# Print the files that a command opens. An ordinary tracing script: as root it works on Linux.
#
#     tracefs run -- examples/opens.sh cat /etc/hostname
set -eu
tracing=/sys/kernel/tracing

echo 'p:opens/open do_sys_openat2 path=+0($arg2):ustring' >> $tracing/kprobe_events
mkdir $tracing/instances/opens
trap 'rmdir $tracing/instances/opens; echo "-:opens/open" >> $tracing/kprobe_events' EXIT
instance=$tracing/instances/opens

echo $$ > $instance/set_event_pid
echo 1 > $instance/options/event-fork
echo 1 > $instance/events/opens/open/enable
"$@" > /dev/null
echo 0 > $instance/events/opens/open/enable

sed -n 's/.* path="\(.*\)"$/\1/p' $instance/trace | grep -v "^$tracing/"
