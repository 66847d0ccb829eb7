# Sourced by the transcripts about filters, triggers, histograms and synthetic events.
. "$TESTDIR/../setup.sh"

# attempt FILE TEXT: append TEXT to FILE; if that fails, print the errno and what error_log gained.
attempt() {
    local why log
    : >error_log
    why=$(printf '%s\n' "$2" 2>&1 >>"$1") && return
    echo "${why##*: }"
    log=$(<error_log)
    while [[ $log =~ \[\ *[0-9]+\.[0-9]{6}\]\  ]]; do log=${log/"${BASH_REMATCH[0]}"/}; done
    [ -z "$log" ] || echo "$log"
}

# writes N...: make one write(2) of each size, from a process called dd.
writes() {
    local size
    for size; do dd if=/dev/zero of=/dev/null bs="$size" count=1 status=none; done
}
