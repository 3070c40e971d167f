#!/usr/bin/env bash
# The comparison in docs/results.md. Usage: compare.sh DATA [more flags of `autoseq bench`]
set -euo pipefail
tasks=(cr subj sms_spam emotion sst5 trec agnews banking77:8 snli qnli qqp)
methods=(auto auto:fast setfit embeddings tfidf)
exec autoseq bench "$@" "${tasks[@]/#/--task=}" "${methods[@]/#/--method=}" \
    --results "$(dirname "${BASH_SOURCE[0]}")/results"
