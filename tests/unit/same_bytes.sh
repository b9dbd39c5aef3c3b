#!/bin/sh
# same_bytes.sh GPU_TESTS EMULATED_TESTS: the conformance tests must write the same streams on both.
set -eu
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
VPIPE_TEST_STREAMS="$folder/gpu" "$1" '[conformance]'
VPIPE_TEST_STREAMS="$folder/emulated" "$2" '[conformance]'
cmp "$folder/gpu" "$folder/emulated"
echo "the GPU and the emulator wrote the same $(wc -c <"$folder/gpu") bytes"
