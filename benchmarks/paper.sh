#!/usr/bin/env bash
# The runs behind docs/paper.md. Run it again to resume.
#   paper.sh DATA [more flags of `autoseq bench`, such as --device cuda]
#   paper.sh --show    prints the page's tables from the stored runs, and needs no data
set -uo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
for argument; do
    [[ $argument == --show ]] && exec python "$here/paper_page.py"
done
data=${1:?Usage: paper.sh DATA [more flags of autoseq bench], or paper.sh --show}
more=("${@:2}")
status=0

grid() {
    echo "== $1" >&2
    autoseq bench "$data" --model google-t5/t5-base --test-rows 500 --results "$here/results" \
        "${@:2}" ${more[@]+"${more[@]}"}
    # One failed run is no reason to lose the later grids. Anything else, such as Ctrl-C, is.
    case $? in
        0) ;;
        1) status=1 ;;
        *) exit 2 ;;
    esac
}

grid "The worked example" --task cr --split 13 --seed 0 --method autoseq

grid "Table 1, on one split" --paper --split 13 --method autoseq

# The tasks that t5-base has not seen.
unseen=(--dev --task={cr,mpqa,subj,trec})

grid "Table 1, on five splits" "${unseen[@]}" --split={13,21,42,87,100} --method autoseq

for seed in 0 1 2; do
    grid "No dev file, seed $seed" --task mr --task trec --split 13 --seed "$seed" --method autoseq
done

grid "Re-ranking, selection, words and fine-tuning" "${unseen[@]}" --split={13,21} \
    --method={autoseq-no-reranking,autoseq-no-selection,autoword,finetune}

grid "Phrases and words, with longer training" "${unseen[@]}" --split={13,21} \
    --method={autoseq,autoseq-full-beam,autoword-full-beam}:thorough

grid "The other baselines" "${unseen[@]}" --split={13,21} \
    --method={manual,adapter,prompt-tuning,pet}

exit "$status"
