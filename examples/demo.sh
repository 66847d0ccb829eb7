#!/bin/sh
# Mount a simulator, put a probe on do_sys_open, and look at the hits and at the patch.
set -eu

dir=$(mktemp -d)
trap 'tracefs umount "$dir" || true; rmdir "$dir"' EXIT
show() { printf '\n$ %s\n' "$1"; eval "$1"; }

show "tracefs mount --background $dir"
show "echo p:myprobe do_sys_open a0 > $dir/kprobe_events"
show "sleep 0.5"
show "cat $dir/trace"
show "cat $dir/sim/text/do_sys_open"
