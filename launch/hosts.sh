#!/usr/bin/env bash
# Runs a shardboost command on the hosts of a file, with mpirun.
# Usage: launch/hosts.sh HOST_FILE COMMAND [OPTIONS...]
#
# Each line of the file is "NAME slots=N", where N is the host's number of GPUs and 1 if it is left out.
# Every host needs the program, this folder and the data at the same paths. Results are written on the first.
#   SHARDBOOST          the program; by default the one in build/, or else the one on the PATH
#   SHARDBOOST_NETWORK  the interface that joins the hosts, such as eth0, if they have several
set -euo pipefail

readonly seconds_to_end=4

refuse() {
  echo "error: $*" >&2
  exit 2
}

(($# >= 2)) || refuse "usage: $0 HOST_FILE COMMAND [OPTIONS...]"
readonly host_file=$1
shift
[[ -r $host_file && ! -d $host_file ]] || refuse "$host_file: cannot be read"
program=${SHARDBOOST:-$(dirname "$(readlink -f "$0")")/../build/shardboost}
program=$(command -v -- "$program" || command -v -- "${SHARDBOOST:-shardboost}") ||
  refuse "there is no shardboost program; run launch/demo.sh, or set SHARDBOOST"

# Left to itself, mpirun would start a rank on every core of a host without slots.
readonly host_line='^[[:space:]]*([[:alnum:]_][[:alnum:]_.@-]*)([[:space:]]+slots[[:space:]]*=[[:space:]]*([1-9][0-9]{0,3}))?([[:space:]]+max[-_]slots=[0-9]+)?[[:space:]]*$'
hosts=() ranks=0 number=0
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
  ranks=$((ranks + count))
done <"$host_file"
((ranks > 0)) || refuse "$host_file: lists no hosts"

# A file, since Open MPI 5 loses the slots of addresses that are given as --host.
clean_file=$(mktemp)
trap 'rm -f "$clean_file"' EXIT
for host in "${hosts[@]}"; do echo "$host slots=${slots[$host]}"; done >"$clean_file"

options=(--hostfile "$clean_file" -n "$ranks" --map-by slot --bind-to none)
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
      timeout --foreground "$seconds_to_end" cat >&2 || kill -ALRM $$ 2>/dev/null
      return
    fi
  done
}

mpirun "${options[@]}" "$(realpath "$program")" "$@" <&0 2> >(relay_errors) &
readonly mpirun=$!
gave_up=false
trap 'gave_up=true; pkill -KILL --parent $mpirun || true; kill -KILL $mpirun 2>/dev/null || true' ALRM
trap 'kill -USR1 $mpirun' USR1
trap 'kill -TERM $mpirun' TERM HUP
trap '[[ -t 0 || -t 2 ]] || kill -TERM $mpirun' INT # a terminal has told mpirun itself

# A signal ends a wait early.
while kill -0 $mpirun 2>/dev/null; do wait $mpirun 2>/dev/null || true; done
if $gave_up; then exit 1; fi
wait $mpirun
