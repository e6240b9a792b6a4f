#!/usr/bin/env bash
# Fetches Apache Arrow, for Parquet, into .venv. Debian and Ubuntu do not package it, and its makers' pyarrow
# package holds the C++ headers and libraries. Without it everything but Parquet still builds.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

fetch() {
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv || return
  .venv/bin/pip install --quiet --disable-pip-version-check --only-binary :all: 'pyarrow>=17' >&2
}

fetch || echo "arrow: pyarrow could not be installed, so Parquet is read only if Arrow is installed otherwise" >&2
