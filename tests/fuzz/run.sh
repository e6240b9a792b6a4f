#!/usr/bin/env bash
# Fuzzes readers under AddressSanitizer and UndefinedBehaviorSanitizer, one after another.
# Usage: tests/fuzz/run.sh [SECONDS [text|libsvm|model|lightgbm|xgboost]...]; by default, 600 seconds for each.
# It needs clang and its runtime libraries (libclang-rt-dev). What fails is saved in build-fuzz.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."

readonly build=build-fuzz seconds=${1:-600}
readers=("${@:2}")
if ((${#readers[@]} == 0)); then readers=(text libsvm model lightgbm xgboost); fi

CXX=clang++ cmake -S tests/fuzz -B "$build"
for reader in "${readers[@]}"; do
  cmake --build "$build" --target "fuzz_$reader"
  mkdir -p "$build/corpus/$reader"
  time "$build/fuzz_$reader" -max_total_time="$seconds" -max_len=4096 -timeout=60 -verbosity=0 -print_final_stats=1 \
    -artifact_prefix="$build/$reader-" "$build/corpus/$reader" "tests/fuzz/seeds/$reader"
done
