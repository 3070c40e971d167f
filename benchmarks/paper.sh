#!/usr/bin/env bash
# The grids behind docs/paper.md, the most informative first. Run it again to resume.
# Usage: paper.sh DATA [more flags of `autoseq bench`, such as --show or --device cuda]
set -uo pipefail
data=${1:?Usage: paper.sh DATA [more flags of autoseq bench]}
more=("${@:2}")
results=$(dirname "${BASH_SOURCE[0]}")/results
status=0

grid() {
    echo "== $1" >&2
    autoseq bench "$data" "${@:2}" --test-rows 500 --results "$results" ${more[@]+"${more[@]}"}
    # One failed run is no reason to lose the later grids. Anything else, such as Ctrl-C, is.
    case $? in
        0) ;;
        1) status=1 ;;
        *) exit 2 ;;
    esac
}

base=(--model google-t5/t5-base)
four=(--task trec --task snli --task subj --task cr)
two_splits=(--split 13 --split 21)

grid "thorough, on two splits" "${base[@]}" --dev "${four[@]}" "${two_splits[@]}" \
    --method autoseq:thorough

for seed in 0 1 2; do
    grid "balanced with no dev file, seed $seed" "${base[@]}" --task mr --task trec --split 13 \
        --seed "$seed" --method autoseq --method autoseq-untrained
done

# Each method differs from the one before in one thing: the beam, the phrases, the training.
grid "Where the points are lost, on pool rows" "${base[@]}" --dev --on-pool --task trec \
    --task snli --split 13 --method autoseq --method autoseq-full-beam --method mapping \
    --method mapping:thorough --method mapping-paper-trial

grid "Our phrases against the authors' on MNLI, on pool rows" "${base[@]}" --dev --on-pool \
    --task mnli --split 13 --method autoseq --method autoseq-full-beam --method mapping

grid "thorough against fine-tuning and single words" "${base[@]}" --dev "${four[@]}" \
    "${two_splits[@]}" --method autoseq:thorough --method finetune:thorough \
    --method autoword:thorough

grid "thorough, on all five splits" "${base[@]}" --paper "${four[@]}" --method autoseq:thorough

grid "Table 1" "${base[@]}" --paper --split 13 --method autoseq --method finetune

grid "Every method, with the engineered and null prompts" "${base[@]}" --paper --split 13 \
    --task subj --task trec --task snli

exit "$status"
