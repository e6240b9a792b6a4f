#!/usr/bin/env bash
# Installs what is missing, builds, and runs the benchmark. For its options, see bench/run.sh --help.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

export SHARDBOOST_BUILD=${SHARDBOOST_BUILD:-build}

launch/setup.sh python3 python3-venv
launch/build.sh "$SHARDBOOST_BUILD" -DSHARDBOOST_BENCH=ON >&2

# The user's own Python comes first, since that is where the rivals would be installed.
python=python3
if ! python3 -c 'import numpy, pynvml' 2>/dev/null; then
  python3 -m venv --system-site-packages "$SHARDBOOST_BUILD/bench-venv"
  python=$SHARDBOOST_BUILD/bench-venv/bin/python
  "$python" -m pip install --quiet --disable-pip-version-check --requirement bench/requirements.txt
fi
exec "$python" bench/compare.py "$@"
