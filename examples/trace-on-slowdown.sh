#!/bin/sh
# A command for `clusteran watch`: traces a few steps of the job that has slowed down.
#
#     clusteran watch -d /data/monitor -- examples/trace-on-slowdown.sh /data/traces
#
# npu-monitor and nputrace exclude each other, so the monitor is stopped for the trace, and started
# again whatever happens. These variables change the defaults:
#
#     STEPS            steps to trace
#     PATIENCE         seconds to wait for each change of state
#     DYNO_OPTIONS     what goes before dyno's command, such as --hostname node7
#     MONITOR_OPTIONS  how the monitor was started: a restart forgets what it is not told again
set -eu
traces=${1:?usage: trace-on-slowdown.sh DIRECTORY}/incident-$CLUSTERAN_WINDOW_START_NS
: "${STEPS:=2}" "${PATIENCE:=600}" "${DYNO_OPTIONS:=--certs-dir NO_CERTS}"
: "${MONITOR_OPTIONS:=--report-interval-s 60 --mspti-activity-kind Kernel,Communication}"

call() {
    # shellcheck disable=SC2086 # a list of words
    dyno $DYNO_OPTIONS "$@"
}

# dyno exits with 0 even when it is refused.
order() {
    call "$@" | grep -q '"commandStatus":"effective"' && return
    echo "dyno refused: $*" >&2
    return 1
}

# Usage: await TOOL STATE...
await() {
    tool=$1
    shift
    states=$(echo "$*" | tr ' ' '|')
    deadline=$(($(date +%s) + PATIENCE))
    until call status | grep -Eq "\"$tool\":\"($states)\""; do
        if [ "$(date +%s)" -ge "$deadline" ]; then
            echo "$tool did not become $states within $PATIENCE s" >&2
            return 1
        fi
        sleep 0.2
    done
}

restart_monitor() {
    # shellcheck disable=SC2086 # a list of words
    order npu-monitor --npu-monitor-start --export-type Jsonl --log-file "$CLUSTERAN_DIRECTORY" \
        $MONITOR_OPTIONS
}

order npu-monitor --npu-monitor-stop
trap restart_monitor EXIT
trap 'exit 1' INT TERM
await npumonitor Idle
order nputrace --start-step -1 --iterations "$STEPS" --log-file "$traces" \
    --activities CPU,NPU --profiler-level Level1 --export-type Db --analyse
# A short trace may be over before it is seen to run.
(PATIENCE=$((PATIENCE < 30 ? PATIENCE : 30)) && await nputrace Ready Running) 2>/dev/null || true
await nputrace Idle
echo "Traced because $CLUSTERAN_MESSAGE. Next: clusteran -m diagnose -d $traces"
