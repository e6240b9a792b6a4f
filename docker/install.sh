#!/usr/bin/env bash
# An image's last stage: installs the package that launch/package.sh made, and any others that are named.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq install --yes --no-install-recommends ./build/packages/*.deb "$@"
# Each container makes keys of its own.
rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_*
