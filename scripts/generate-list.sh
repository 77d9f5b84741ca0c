#!/bin/sh
# Usage: generate-list.sh recipes|resources OUTPUT FILE...
# Writes the list of built-in recipes or of embedded files. An unchanged list keeps its date.
set -eu
kind=$1
output=$2
shift 2
mkdir -p "$(dirname "$output")"
if [ "$kind" = recipes ]; then
    sed -n 's/^CA_RECIPE(\([a-z0-9_]*\)).*/RECIPE(\1)/p' "$@" | LC_ALL=C sort
else
    printf '%s\n' "$@" | awk '{ printf "RESOURCE(ca_resource_%d, \"%s\")\n", NR, $0 }'
fi >"$output.$$"
if cmp -s "$output.$$" "$output"; then rm "$output.$$"; else mv "$output.$$" "$output"; fi
