#!/usr/bin/env bash
# Runs a node that mpirun can reach over ssh. The nodes share a key, which the first one makes in the folder KEYS.
# Usage: node.sh KEYS [SSHD_OPTIONS...]
set -euo pipefail

readonly key=$1/id_ed25519
shift

(
  flock 9
  [[ -f $key ]] || ssh-keygen -q -t ed25519 -N '' -f "$key"
) 9>"$key.lock"

install -d -m 700 ~/.ssh /run/sshd
install -m 600 "$key" ~/.ssh/id_ed25519
install -m 600 "$key.pub" ~/.ssh/authorized_keys
echo 'StrictHostKeyChecking accept-new' >~/.ssh/config
ssh-keygen -A
exec /usr/sbin/sshd -D -e -o PasswordAuthentication=no "$@"
