#!/usr/bin/env bash
# Runs a shardboost command as a Slurm job that requeues itself until its work is done.
# Usage: sbatch --nodes 2 --ntasks-per-node 8 --gpus-per-node 8 --cpus-per-task 8 --time 4:00:00 \
#          launch/slurm.sh COMMAND [OPTIONS...]
#
# Two minutes before the job's time is up, Slurm sends SIGUSR1. A sweep, or train with --checkpoint, then saves
# its work and exits with status 75, and the same command resumes it in the next run. The job is also
# requeued if the command fails and a node no longer answers.
#   SHARDBOOST               the program; by default build/shardboost here, or else the one on the PATH
#   SHARDBOOST_MAX_REQUEUES  100 by default, so that a command that cannot resume does not run for ever
#
#SBATCH --job-name=shardboost
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

readonly bad_input=2 work_left=75 seconds_to_answer=60

refuse() {
  echo "error: $*" >&2
  exit $bad_input
}

[[ -n ${SLURM_JOB_ID:-} && $# -gt 0 ]] || refuse "usage: sbatch [SLURM_OPTIONS...] launch/slurm.sh COMMAND [OPTIONS...]"
program=$(command -v -- "${SHARDBOOST:-build/shardboost}" || command -v -- "${SHARDBOOST:-shardboost}") ||
  refuse "there is no shardboost program; set SHARDBOOST"

# --wait ends a rank that outlives the others.
options=(--mpi=pmix --wait 30)
# From Slurm 22.05 on, srun does not inherit --cpus-per-task. It does inherit --cpus-per-gpu, and refuses both.
if [[ -n ${SLURM_CPUS_PER_TASK:-} ]]; then options+=(--cpus-per-task "$SLURM_CPUS_PER_TASK"); fi
# NCCL needs each rank to see the other GPUs of its node.
if [[ -n ${SLURM_GPUS_ON_NODE:-} ]]; then options+=(--gpu-bind none); fi

status=0
srun "${options[@]}" "$program" "$@" || status=$?

# Slurm requeues a job whose node it finds down, but by then the ranks have ended the job themselves.
has_lost_a_node() {
  local nodes=${SLURM_JOB_NUM_NODES:-1}
  ! timeout --kill-after 5 $seconds_to_answer \
    srun --overlap --mpi=none --nodes "$nodes" --ntasks "$nodes" --ntasks-per-node 1 true </dev/null >/dev/null 2>&1
}

# SIGINT and SIGTERM come from scancel.
case $status in
  0 | "$bad_input" | 130 | 143) exit "$status" ;;
  "$work_left") reason="work is left" ;;
  *) has_lost_a_node && reason="a node does not answer" || exit "$status" ;;
esac
if ((${SLURM_RESTART_COUNT:-0} < ${SHARDBOOST_MAX_REQUEUES:-100})); then
  echo "$reason, so job $SLURM_JOB_ID goes back into the queue" >&2
  scontrol requeue "$SLURM_JOB_ID"
else
  echo "$reason after ${SLURM_RESTART_COUNT:-0} requeues; submit the same command to go on" >&2
fi
exit "$status"
