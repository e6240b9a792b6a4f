#!/usr/bin/env bash
# Installs what building shardboost needs on Debian or Ubuntu, and only what is missing.
# Usage: launch/setup.sh [MORE_PACKAGES...], or launch/setup.sh --only PACKAGES...
set -euo pipefail

readonly build_packages=(
  g++ cmake make ninja-build libfmt-dev libboost-program-options-dev libtomlplusplus-dev nlohmann-json3-dev
  libfast-float-dev zlib1g-dev libzstd-dev libutf8proc-dev libeigen3-dev libopenmpi-dev openmpi-bin python3-venv
)

say() { echo "setup: $*" >&2; }

is_installed() { [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

apt_get() {
  local sudo=()
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      say "there is no sudo here; as root, run: apt-get $*"
      return 1
    fi
    sudo=(sudo)
  fi
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" >&2
}

lists_refreshed=false
refresh_lists() {
  if $lists_refreshed; then return; fi
  lists_refreshed=true
  apt_get update || say "the package lists could not be refreshed; trying with those at hand"
}

# Prints the version that apt would install, or nothing.
offered_version() { LC_ALL=C apt-cache policy "$1" | awk '$1 == "Candidate:" && $2 != "(none)" { print $2 }'; }

# --no-remove keeps a CUDA package from displacing the driver that is installed.
install_packages() {
  say "installing $*"
  apt_get install --yes --no-install-recommends --no-remove "$@"
}

install_missing() {
  local package missing=() unavailable=()
  for package in "$@"; do is_installed "$package" || missing+=("$package"); done
  if ((${#missing[@]} == 0)); then return; fi

  refresh_lists
  local offered=()
  for package in "${missing[@]}"; do
    if [[ -n $(offered_version "$package") ]]; then offered+=("$package"); else unavailable+=("$package"); fi
  done
  if ((${#offered[@]} > 0)); then install_packages "${offered[@]}"; fi
  if ((${#unavailable[@]} > 0)); then
    say "this distribution does not offer ${unavailable[*]}; the build will fail unless you have installed the same by hand"
  fi
}

has_nvcc() {
  local release
  release=$(PATH=$PATH:/usr/local/cuda/bin nvcc --version 2>/dev/null | sed -n 's/.*release \([0-9]*\).*/\1/p')
  ((${release:-0} >= 12))
}

has_nccl() { [[ -e /usr/include/nccl.h || -e /usr/local/include/nccl.h || -e /usr/local/cuda/include/nccl.h ]]; }

# The distribution's own toolkit comes first: NVIDIA's newest may need a newer driver than is installed.
install_nvcc() {
  local package version
  refresh_lists
  for package in nvidia-cuda-toolkit cuda-toolkit-12; do
    version=$(offered_version "$package")
    if [[ -n $version ]] && dpkg --compare-versions "$version" ge 12 && install_packages "$package"; then return; fi
  done
  return 1
}

install_nccl() {
  refresh_lists
  [[ -n $(offered_version libnccl-dev) ]] && install_packages libnccl-dev
}

install_gpu_tools() {
  if ! has_nvcc && ! install_nvcc; then
    say "there is a GPU, but no CUDA Toolkit 12 or later could be installed, so training will use the CPU"
    say "install the toolkit from NVIDIA, delete the build folder and run this again"
  elif ! has_nccl && ! install_nccl; then
    say "NCCL (libnccl-dev) could not be installed, so sums over several GPUs will pass through the host"
  fi
}

packages=("${build_packages[@]}" "$@")
if [[ ${1:-} == --only ]]; then packages=("${@:2}"); fi

if ! command -v apt-get >/dev/null; then
  say "this is not Debian or Ubuntu, so nothing is installed; you need the equivalents of: ${packages[*]}"
  exit 0
fi
install_missing "${packages[@]}"
if [[ ${1:-} != --only ]] && nvidia-smi --list-gpus >/dev/null 2>&1; then install_gpu_tools; fi
