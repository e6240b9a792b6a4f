#!/usr/bin/env bash
# Builds shardboost for this host's GPUs, or for every supported GPU if it has none.
# Usage: launch/build.sh FOLDER [CMAKE_OPTIONS...]; SHARDBOOST_TARGET may name one target.
set -euo pipefail

root=$(dirname "$(readlink -f "$0")")/..
folder=${1:?usage: launch/build.sh FOLDER [CMAKE_OPTIONS...]}
shift

# Prints a CMake list such as 80;90, or "all" unless there are GPUs and nvcc knows each of them.
gpu_architectures() {
  local present known architecture
  present=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | sort -u) || present=
  known=$(PATH=$PATH:/usr/local/cuda/bin nvcc --list-gpu-code 2>/dev/null) || known=
  for architecture in $present; do
    grep -qx "sm_$architecture" <<<"$known" || present=
  done
  paste -sd';' <<<"${present:-all}"
}

# Unlike -G, the variable leaves a folder that was configured before with its own generator.
if command -v ninja >/dev/null; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi

cmake -S "$root" -B "$folder" -DSHARDBOOST_GPU="$(gpu_architectures)" -DSHARDBOOST_QUICK=OFF "$@"
cmake --build "$folder" --target "${SHARDBOOST_TARGET:-all}" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
