#!/usr/bin/env bash
# Runs a shardboost command as a Slurm job that requeues itself until its work is done.
# Usage: sbatch --nodes 2 --ntasks-per-node 8 --gpus-per-node 8 --cpus-per-task 8 --time 4:00:00 \
#          launch/slurm.sh COMMAND [OPTIONS...]
#
# Two minutes before the job's time is up, Slurm sends SIGUSR1. A sweep, or train with --checkpoint, then saves
# its work and exits with status 75, and the same command resumes it in the next run.
#   SHARDBOOST               the program; by default build/shardboost here, or else the one on the PATH
#   SHARDBOOST_MAX_REQUEUES  100 by default, so that a command that cannot resume does not run for ever
#
#SBATCH --job-name=shardboost
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

readonly work_left=75

refuse() {
  echo "error: $*" >&2
  exit 2
}

[[ -n ${SLURM_JOB_ID:-} && $# -gt 0 ]] || refuse "usage: sbatch [SLURM_OPTIONS...] launch/slurm.sh COMMAND [OPTIONS...]"
program=$(command -v -- "${SHARDBOOST:-build/shardboost}" || command -v -- "${SHARDBOOST:-shardboost}") ||
  refuse "there is no shardboost program; set SHARDBOOST"

# From Slurm 22.05 on, srun does not inherit --cpus-per-task. --wait ends a rank that outlives the others.
options=(--mpi=pmix --cpus-per-task "${SLURM_CPUS_PER_TASK:-1}" --wait 30)
# NCCL needs each rank to see the other GPUs of its node.
if [[ -n ${SLURM_GPUS_ON_NODE:-} ]]; then options+=(--gpu-bind none); fi

status=0
srun "${options[@]}" "$program" "$@" || status=$?

if ((status == work_left)); then
  if ((${SLURM_RESTART_COUNT:-0} < ${SHARDBOOST_MAX_REQUEUES:-100})); then
    echo "work is left, so job $SLURM_JOB_ID goes back into the queue" >&2
    scontrol requeue "$SLURM_JOB_ID"
  else
    echo "work is left after ${SLURM_RESTART_COUNT:-0} requeues; submit the same command to go on" >&2
  fi
fi
exit "$status"
