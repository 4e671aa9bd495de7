#!/bin/sh
# Applies a workspace to an empty cluster. Run it in the folder where `kubestage stages` was run.
set -eu

case "$*" in
  --yes) yes=1 ;;
  '') yes= ;;
  *) echo "usage: $0 [--yes]" >&2; exit 2 ;;
esac

confirm() {
  printf '\n==> %s\n' "$1" >&2
  [ -z "$yes" ] || return 0
  printf 'Apply it? [y]es, [s]kip, anything else stops: ' >&2
  read -r answer || answer=
  case $answer in
    y | yes) return 0 ;;
    s | skip) return 1 ;;
    *) echo 'Stopped.' >&2; exit 1 ;;
  esac
}

# `kubectl wait` fails at once for a CRD that a controller has yet to create.
established() {
  deadline=$(($(date +%s) + ${KUBESTAGE_WAIT:-300}))
  until kubectl wait --for=condition=Established --timeout=10s "$@"; do
    [ "$(date +%s)" -lt "$deadline" ] || { echo "Gave up waiting for $*" >&2; exit 1; }
    sleep 2
  done
}
