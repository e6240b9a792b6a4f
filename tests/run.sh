#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test.
# Usage: tests/run.sh [--require all|gpu,mpi,data,...] [CMAKE_OPTIONS...]
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

if [[ ${1:-} == --require ]]; then
  export SHARDBOOST_TEST_REQUIRE=${2:?name what the host has, as in --require gpu,mpi,data}
  shift 2
fi
readonly build=${SHARDBOOST_BUILD:-build}

launch/setup.sh libgtest-dev libgmock-dev python3 python3-dev python3-venv curl graphviz iproute2 procps
[[ -x .venv/bin/pip ]] || python3 -m venv .venv
.venv/bin/pip install --quiet --disable-pip-version-check --requirement tests/requirements.txt

launch/build.sh "$build" -DSHARDBOOST_TESTS=ON -DSHARDBOOST_BENCH=ON -DSHARDBOOST_POSING=ON \
  -DSHARDBOOST_PYTHON=ON -DPython_EXECUTABLE="$PWD/.venv/bin/python" "$@"

SHARDBOOST_TEST_DATA=$(realpath -m "${SHARDBOOST_TEST_DATA:-../shared/data}")
SHARDBOOST=$(realpath "$build/shardboost")
export SHARDBOOST_TEST_DATA SHARDBOOST

ctest --test-dir "$build" --output-on-failure --no-tests=error
# CTest counts a program as passed even if it skipped tests, so those are listed from its log.
awk '/: Skipped$/ { getline; reason = $0 }
     /^\[  SKIPPED \] .* ms\)$/ { count[reason]++ }
     END { for (reason in count) print "SKIPPED " count[reason] " C++ test(s): " reason }' \
  "$build/Testing/Temporary/LastTest.log"

.venv/bin/pytest tests/cli
PYTHONPATH=$(realpath "$build/python") .venv/bin/pytest tests/python
