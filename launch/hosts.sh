#!/usr/bin/env bash
# Runs a shardboost command on the hosts of a file, with mpirun.
# Usage: launch/hosts.sh [--restarts N] HOST_FILE COMMAND [OPTIONS...]
#
# Each line of the file is "NAME slots=N", where N is the host's number of GPUs and 1 if it is left out.
# Every host needs the program, this folder and the data at the same paths. Results are written on the first.
# With --restarts, a command that fails is started again, up to N times, on the hosts that still answer.
#   SHARDBOOST                the program; by default the one in build/, or else the one on the PATH
#   SHARDBOOST_NETWORK        the interface that joins the hosts, such as eth0, if they have several
#   SHARDBOOST_PROBE_SECONDS  how long a host may take to answer before a restart; 30 by default
# shellcheck disable=SC2317  # traps call some of the functions
set -euo pipefail

readonly seconds_to_end=4 bad_input=2 work_left=75
readonly usage="usage: $0 [--restarts N] HOST_FILE COMMAND [OPTIONS...]"

refuse() {
  echo "error: $*" >&2
  exit $bad_input
}

restarts=0 words=()
while (($# > 0)); do
  case $1 in
    --restarts) restarts=${2:-} && shift $(($# > 1 ? 2 : 1)) ;;
    --restarts=*) restarts=${1#*=} && shift ;;
    *) words+=("$1") && shift ;;
  esac
done
[[ $restarts =~ ^(0|[1-9][0-9]{0,8})$ ]] || refuse "--restarts takes a whole number, not \"$restarts\""
((${#words[@]} >= 2)) || refuse "$usage"
readonly host_file=${words[0]} command=("${words[@]:1}")
[[ -r $host_file && ! -d $host_file ]] || refuse "$host_file: cannot be read"
program=${SHARDBOOST:-$(dirname "$(readlink -f "$0")")/../build/shardboost}
program=$(command -v -- "$program" || command -v -- "${SHARDBOOST:-shardboost}") ||
  refuse "there is no shardboost program; run launch/demo.sh, or set SHARDBOOST"

saved_in='' previous=''
for word in "${command[@]}"; do
  [[ $word != --*=* ]] || previous=${word%%=*} word=${word#*=}
  [[ $previous != --out && $previous != --checkpoint ]] || saved_in=$word
  if ((restarts > 0)) && [[ $previous != --out && ($word == - || $word == /dev/stdin || -p $word) ]]; then
    refuse "$word can be read only once, so --restarts needs it in a file"
  fi
  previous=$word
done

# Left to itself, mpirun would start a rank on every core of a host without slots.
readonly host_line='^[[:space:]]*([[:alnum:]_][[:alnum:]_.@-]*)([[:space:]]+slots[[:space:]]*=[[:space:]]*([1-9][0-9]{0,3}))?([[:space:]]+max[-_]slots=[0-9]+)?[[:space:]]*$'
hosts=() number=0
declare -A slots
while IFS= read -r line || [[ -n $line ]]; do
  number=$((number + 1))
  line=${line#$'\xef\xbb\xbf'}
  line=${line%%#*}
  [[ $line == *[![:space:]]* ]] || continue
  [[ $line =~ $host_line ]] || refuse "$host_file:$number: write a host as NAME or NAME slots=N"
  host=${BASH_REMATCH[1]} count=${BASH_REMATCH[3]:-1}
  [[ -n ${slots[$host]:-} ]] || hosts+=("$host")
  slots[$host]=$((${slots[$host]:-0} + count))
done <"$host_file"
((${#hosts[@]} > 0)) || refuse "$host_file: lists no hosts"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

options=(--map-by slot --bind-to none)
if ((EUID == 0)); then options+=(--allow-run-as-root); fi
if [[ -n ${SHARDBOOST_NETWORK:-} ]]; then
  export OMPI_MCA_btl_tcp_if_include=$SHARDBOOST_NETWORK OMPI_MCA_oob_tcp_if_include=$SHARDBOOST_NETWORK
  export PRTE_MCA_prte_if_include=$SHARDBOOST_NETWORK NCCL_SOCKET_IFNAME=${NCCL_SOCKET_IFNAME:-$SHARDBOOST_NETWORK}
fi
for variable in "${!NCCL_@}" "${!UCX_@}"; do options+=(-x "$variable"); done

# After the ranks have ended, mpirun still waits for a host that is cut off, for as long as TCP tries.
relay_errors() {
  local line
  trap '' INT
  while IFS= read -r line || [[ -n $line ]]; do
    printf '%s\n' "$line" >&2
    if [[ $line == "error: "* ]]; then
      timeout --foreground "$seconds_to_end" cat >&2 || { touch "$scratch/ended-$1" && kill -ALRM $$; } 2>/dev/null
      return
    fi
  done
}

end_lingering_mpirun() {
  [[ -n $mpirun && -e $scratch/ended-$attempt ]] || return 0
  gave_up=true
  pkill -KILL --parent "$mpirun" || true
  kill -KILL "$mpirun" 2>/dev/null || true
}

# Passes the signal on, unless it is empty. No restart follows a request to stop.
stop() {
  stop_status=$1
  [[ -z $mpirun || -z $2 ]] || kill "-$2" "$mpirun" 2>/dev/null || true
}

# Sets status. The hosts go in a file, since Open MPI 5 loses the slots of addresses that are given as --host.
run_on_hosts() {
  local ranks=0 host
  for host in "${hosts[@]}"; do
    echo "$host slots=${slots[$host]}"
    ranks=$((ranks + ${slots[$host]}))
  done >"$scratch/hosts"
  gave_up=false status=0
  mpirun --hostfile "$scratch/hosts" -n "$ranks" "${options[@]}" "$(realpath "$program")" "${command[@]}" \
    <&0 2> >(relay_errors "$attempt") &
  mpirun=$!
  # A signal ends a wait early.
  while kill -0 $mpirun 2>/dev/null; do wait $mpirun 2>/dev/null || true; done
  if $gave_up; then status=1; else wait $mpirun || status=$?; fi
  mpirun=''
}

# Whether a command succeeds on a host, reached as the job would reach it.
succeeds_on() {
  echo "$1 slots=1" >"$scratch/host-$1"
  timeout --kill-after 2 "${SHARDBOOST_PROBE_SECONDS:-30}" \
    mpirun --hostfile "$scratch/host-$1" -n 1 "${options[@]}" "${@:2}" </dev/null >/dev/null 2>&1
}

drop_silent_hosts() {
  local probes=() answering=() index
  for index in "${!hosts[@]}"; do
    succeeds_on "${hosts[index]}" true &
    probes+=($!)
  done
  for index in "${!hosts[@]}"; do
    while kill -0 "${probes[index]}" 2>/dev/null; do wait "${probes[index]}" || true; done
    if wait "${probes[index]}"; then
      answering+=("${hosts[index]}")
    else
      echo "warning: ${hosts[index]} does not answer" >&2
    fi
  done
  hosts=("${answering[@]}")
}

warn_of_lost_work() {
  local first=$1
  if [[ -z $saved_in ]]; then
    echo "warning: no --checkpoint or --out was given, so unless a config names a folder that ${hosts[0]} sees," \
      "the work starts from its beginning" >&2
  elif [[ ${hosts[0]} != "$first" ]] && ! succeeds_on "${hosts[0]}" test -e "$saved_in"; then
    echo "warning: $first held the only copy of $saved_in, so the work starts from its beginning on ${hosts[0]}" >&2
  fi
}

mpirun='' stop_status='' attempt=0
trap end_lingering_mpirun ALRM
trap 'stop $work_left USR1' USR1
trap 'stop 143 TERM' TERM HUP
trap 'if [[ -t 0 || -t 2 ]]; then stop 130 ""; else stop 130 TERM; fi' INT # a terminal has told mpirun itself

while true; do
  run_on_hosts
  case $status in 0 | "$bad_input" | "$work_left") break ;; esac
  if [[ -n $stop_status ]] || ((attempt == restarts)); then break; fi
  attempt=$((attempt + 1)) first=${hosts[0]}
  drop_silent_hosts
  [[ -z $stop_status ]] || exit "$stop_status"
  if ((${#hosts[@]} == 0)); then
    echo "error: no host answers${saved_in:+; the work so far is in $saved_in on $first}" >&2
    break
  fi
  warn_of_lost_work "$first"
  echo "starting again on ${hosts[*]} (restart $attempt of $restarts)" >&2
done
exit "$status"
