#!/bin/bash
# The steps that `make bench` times, on the simulator and on Linux alike. Each prints "NAME VALUE".
set -eu
cd /sys/kernel/tracing

now() { echo "${EPOCHREALTIME/./}"; } # microseconds
report() { echo "$1 $(awk "BEGIN { print $2 }")"; }
written() { cat per_cpu/cpu*/stats | awk '/^(entries|overrun):/ { n += $2 } END { print n }'; }

real_dd() { dd if=/dev/zero of=/dev/null bs=1 count="$1" status=none; }

# The 1-byte read and write loop: dd on Linux, and the built-in workload in the simulator.
loop() {
    if [ -d sim ]; then
        echo read-write-loop > sim/workload
        echo "$2" > sim/step
        echo none > sim/workload
    else
        real_dd "$1"
    fi
}

fill_every_cpu() {
    echo 1 > tracing_on
    for cpu in 0 1; do taskset -c $cpu dd if=/dev/zero of=/dev/null bs=1 count=4000 status=none; done
    echo 0 > tracing_on
}

events_per_second() {
    local name=$1 start end
    shift
    echo > trace
    start=$(now)
    echo 1 > tracing_on
    "$@"
    echo 0 > tracing_on
    end=$(now)
    report "$name" "$(written) * 1e6 / ($end - $start)"
}

first_probe() {
    echo 'p:first do_sys_openat2 $arg1' > kprobe_events
    echo 1 > events/kprobes/first/enable
    cat trace > /dev/null
    grep -m 1 -q first: trace
}

tracers() {
    echo 0 > tracing_on
    echo function > current_tracer
    events_per_second function loop 100000 500ms
    local start end
    fill_every_cpu
    start=$(now)
    cat trace > /dev/null
    end=$(now)
    report cat "$(wc -l < trace) * 1e6 / ($end - $start)"
    echo function_graph > current_tracer
    events_per_second function_graph loop 30000 500ms
    echo nop > current_tracer
}

kprobe() {
    echo 0 > tracing_on
    echo 'p:read vfs_read $arg1 $arg2 $arg3 $arg4' > kprobe_events
    echo 1 > events/kprobes/read/enable
    events_per_second kprobe loop 300000 1s
    events_per_second kprobe_dd real_dd 10000
    echo 0 > events/kprobes/read/enable
    echo > kprobe_events
    echo 1 > tracing_on
}

hundred_probes() {
    local functions start i=0
    functions=$(cut -d' ' -f1 available_filter_functions | grep -E '^(__x64_sys|vfs|do)_[a-z_]*$' |
        sort | uniq -u | head -n 100)
    [ "$(echo "$functions" | wc -l)" = 100 ]
    start=$(now)
    for function in $functions; do echo "p:p$((i++)) $function" >> kprobe_events; done
    for i in {0..99}; do echo 1 > "events/kprobes/p$i/enable"; done
    for i in {0..99}; do echo 0 > "events/kprobes/p$i/enable"; done
    for i in {0..99}; do echo "-:p$i" >> kprobe_events; done
    report hundred_probes "($(now) - $start) / 1e6"
}

record_and_report() {
    local start
    cd "$(mktemp -d)"
    start=$(now)
    trace-cmd record -e sched -e syscalls ls > /dev/null 2>&1
    trace-cmd report | grep -c sys_enter_openat > /dev/null
    report trace_cmd "($(now) - $start) / 1e6"
    rm -r "$PWD"
}

for step in "$@"; do "$step"; done
