#!/usr/bin/env bash
# The comparisons in docs/results.md. Usage: compare.sh DATA [more flags of `autoseq bench`]
set -euo pipefail
results=$(dirname "${BASH_SOURCE[0]}")/results

tasks=(cr subj counterfactual scicite stance_feminist sms_spam ade csabstruct stackoverflow banking77:8)
autoseq bench "$@" "${tasks[@]/#/--task=}" --method={auto,setfit} --pool=1000 \
    --split={13,21,42} --results "$results"

autoseq bench "$@" --task={snli,qnli,qqp} --method={auto,setfit} --results "$results"

autoseq bench "$@" --task={spanish,french,arabic}_sentiment --task=japanese_counterfactual \
    --method={auto,embeddings-multilingual} --split=13 --results "$results"
