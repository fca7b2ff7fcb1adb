#!/bin/sh
# Finds the slow leak in a running server by comparing two snapshots of its worker.
# usage: make examples && examples/find_slow_leak.sh [BUILD_FOLDER]
set -eu

build=${1:-build}
dustpan=$build/dustpan
server=$build/examples/session_server
work=$(mktemp -d)
mkfifo "$work/pid"

"$dustpan" leaks -- "$server" serve "$work/socket" > "$work/pid" &
launcher=$!
trap 'kill $launcher; wait $launcher; rm -r "$work"' EXIT
read -r worker < "$work/pid"

# Warm the server up first, so that its caches are full.
"$server" visit "$work/socket" 200
"$dustpan" snapshot "$worker" --json="$work/before.json" > /dev/null

"$server" visit "$work/socket" 300
"$dustpan" snapshot "$worker" --json="$work/after.json" > /dev/null

"$dustpan" report "$work/after.json" --since="$work/before.json"
