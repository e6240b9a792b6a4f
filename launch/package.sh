#!/usr/bin/env bash
# Installs what is missing, builds for every supported GPU, and makes a .deb and a tarball in build/packages.
# Options are passed on to CMake.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

readonly build=${SHARDBOOST_BUILD:-build}

launch/setup.sh dpkg-dev file
launch/arrow.sh
launch/build.sh "$build" -DSHARDBOOST_GPU=all "$@"
cpack --config "$build/CPackConfig.cmake"
