#!/usr/bin/env bash
# Builds a manylinux wheel in dist/, for every supported GPU. The host needs only Python with its venv module:
# the compilers and libraries come from conda-forge, and stay in build/wheel.
# Usage: launch/wheel.sh [PYTHON_VERSION...]; by default that of python3. The wheel for 3.12 serves later ones too.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

work=$(realpath -m "${SHARDBOOST_BUILD:-build}/wheel")
readonly work tools=$work/tools toolchain=$work/toolchain
readonly glibc=2.28 host=x86_64-conda-linux-gnu
readonly compilers=('gxx_impl_linux-64 12.*' "sysroot_linux-64 $glibc.*" 'cmake 3.*' ninja 'cuda-version 13.0.*'
  cuda-nvcc-impl cuda-nvtx-dev)
readonly opened_at_run_time=(nccl 'openmpi 4.1.* h*')
readonly linked=(cuda-cudart-static 'eigen 3.4.*' fast_float 'fmt 9.*' 'libutf8proc 2.8.*' nlohmann_json
  'tomlplusplus 3.3.*' zlib zstd-static)
# The last build with static libraries. Its dependencies are too old to share a folder with the others.
readonly boost='boost-cpp ==1.73.0 h6c875cf_0'

versions=("$@")
if (($# == 0)); then versions=("$(python3 -c 'import sys; print(f"3.{min(sys.version_info.minor, 12)}")')"); fi
for version in "${versions[@]}"; do
  if [[ ! $version =~ ^3\.1[012]$ ]]; then
    echo "error: \"$version\" is not a Python version to build for; give 3.10, 3.11, or 3.12, which serves later ones" >&2
    exit 2
  fi
done

conda_packages() { "$tools/bin/python" launch/conda_packages.py "$work/$1" "${@:2}"; }

install_tools() {
  launch/setup.sh --only python3-venv
  [[ -x $tools/bin/pip ]] || python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check 'auditwheel>=6' patchelf 'py-rattler>=0.22'
  conda_packages toolchain "${compilers[@]}" "${opened_at_run_time[@]}" "${linked[@]}"
  conda_packages boost "$boost"
  # These settings only write the toolchain's folder into each program's search path.
  rm -f "$toolchain/lib/gcc/$host"/*/specs
}

# What the wheel installs beside the command: the one library that has no static build, and the licences.
gather_data() {
  local spec name licence
  rm -rf "$work/data"
  install -D --target-directory "$work/data/lib/shardboost" "$toolchain/lib/libutf8proc.so.2"
  for spec in "${linked[@]}" "$boost"; do
    name=${spec%% *}
    for licence in "$work/packages/$name"-[0-9]*/info/licenses/*; do
      install -D --mode 644 --target-directory "$work/data/share/doc/shardboost/$name" "$licence"
    done
  done
}

# The C++ runtime of a host with this glibc is too old, so each program holds a private one.
build_wheel() {
  local python=$work/python-$1/bin/python option settings=()
  conda_packages "python-$1" "python $1.*" pip
  local options=(
    "CMAKE_PREFIX_PATH=$toolchain;$work/boost;$toolchain/$host/sysroot/usr" CMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF
    CMAKE_REQUIRE_FIND_PACKAGE_CUDAToolkit=ON CMAKE_REQUIRE_FIND_PACKAGE_MPI=ON CMAKE_DISABLE_FIND_PACKAGE_Parquet=ON
    "CUDAToolkit_ROOT=$toolchain" "ZSTD_LIBRARY=$toolchain/lib/libzstd.a" ZLIB_USE_STATIC_LIBS=ON
    SHARDBOOST_GPU=all "SHARDBOOST_WHEEL_DATA=$work/data"
  )
  for option in "${options[@]}"; do settings+=(--config-settings "cmake.define.$option"); done

  # The objects are kept, and serve every Python.
  rm -rf "$work/build/CMakeCache.txt" "$work/unchecked"
  PATH=$toolchain/bin:$PATH CXX=$host-g++ CUDAHOSTCXX=$host-g++ CUDACXX=$toolchain/bin/nvcc \
    CXXFLAGS=-DFMT_HEADER_ONLY=1 CUDAFLAGS='' LDFLAGS='-static-libstdc++ -Wl,--exclude-libs,ALL,--as-needed' \
    "$python" -m pip wheel . --verbose --no-deps --wheel-dir "$work/unchecked" \
    --config-settings "build-dir=$work/build" "${settings[@]}"
  PATH=$tools/bin:$PATH LD_LIBRARY_PATH=$work/data/lib/shardboost \
    auditwheel repair --plat "manylinux_${glibc/./_}_x86_64" --only-plat --wheel-dir dist "$work"/unchecked/*.whl
}

install_tools
gather_data
for version in "${versions[@]}"; do build_wheel "$version"; done
