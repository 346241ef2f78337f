#!/usr/bin/env bash
# usage: dev_test.sh DEV
# How ./dev gets its packages. Its PATH holds mocks, so nothing is installed or built.
set -euo pipefail
dev=$1
bin=$(mktemp -d)
trap 'rm -r "$bin"' EXIT

mock() {
  printf '#!%s\n%s\n' "$BASH" "$2" >"$bin/$1"
  chmod +x "$bin/$1"
}

# The mocked cmake ends the run with status 9, which shows that ./dev got as far as building.
expect() {
  local label=$1 wanted=$2 got
  got=$(PATH=$bin "$BASH" "$bin/dev" build 2>&1) || got+=" [$?]"
  if [[ $got != "$wanted" ]]; then
    printf '%s: wanted\n%s\nbut got\n%s\n' "$label" "$wanted" "$got" >&2
    exit 1
  fi
}

ln -s "$dev" "$bin/dev"
ln -s "$(command -v dirname)" "$(command -v env)" "$bin"
# shellcheck disable=SC2016 # the mock expands it
mock cmake '[[ $1 == -P ]] || exit 9'
mock apt-get 'echo "apt-get $*"'
mock id 'echo 1000'
mock dpkg-query 'printf installed'
expect "nothing missing" " [9]"

installs='installing ccache libtbb-dev
apt-get update -qq
apt-get install -y -qq --no-install-recommends ccache libtbb-dev [9]'
advice='Could not install the missing packages. As root, run:
  apt-get update && apt-get install ccache libtbb-dev [1]'

mock dpkg-query '[[ $* != *ccache && $* != *libtbb-dev ]] && printf installed'
expect "no sudo" "$advice"

mock sudo '"$@"'
expect "sudo" "$installs"

mock sudo 'exit 1'
expect "sudo refuses" "installing ccache libtbb-dev"$'\n'"$advice"

mock id 'echo 0'
expect "root" "$installs"
