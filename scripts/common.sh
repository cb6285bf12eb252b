# shellcheck shell=bash disable=SC2034 # The scripts that source this one use the paths.
# Usage: source common.sh NAME [STATUS]
# What the project's scripts share. `fail` prints its words after NAME, and exits with STATUS or 1.

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
CACHE=${PICKET_CACHE:-${XDG_CACHE_HOME:-~/.cache}/picket}
CACHE=$(realpath -m -- "$CACHE")
fail_name=$1 fail_status=${2-1}

fail() {
    echo "$fail_name: $*" >&2
    exit "$fail_status"
}
