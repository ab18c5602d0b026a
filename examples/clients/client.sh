#!/usr/bin/env bash
# An upload and a job, with curl 7.84 or later. Set RAREWEAK_URL and RAREWEAK_API_KEY.
set -euo pipefail

api() {
  curl --silent --show-error --fail-with-body --header "Authorization: Bearer ${RAREWEAK_API_KEY:-}" \
    "${RAREWEAK_URL:-http://127.0.0.1:8000}$1" "${@:2}"
}

# Prints the path of what was made.
create() { api "$@" --output /dev/null --write-out '%header{location}'; }

dataset=$(printf 'gene,p\nA,0.00003\nB,0.4\nC,0.9\n' | create /v1/datasets --data-binary @-)
job=$(create /v1/jobs --json '{
  "kind": "mixture_test",
  "family": {"kind": "p_values"},
  "values": {"dataset": "'"${dataset##*/}"'"}
}')
api "$job/events" >/dev/null # ends when the job does
api "$job/result?format=tsv" | awk '$1 == "min_p" { print "min_p", $2 }'
