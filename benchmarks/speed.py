"""Time and peak memory against plain transformers. Usage: speed.py DATA WORK_FOLDER [DEVICE]"""

import sys
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

import plain
from autoseq import AutoSeqClassifier, load
from autoseq._backbones.pytorch.hardware import choose_hardware
from autoseq._backbones.t5.checkpoint import load_network, load_vocabulary, our_name
from autoseq._backbones.text.prompt import Prompt
from autoseq._backbones.text.template import default_template
from autoseq._bench.results import environment
from autoseq._bench.splits import Split
from autoseq._core.progress import Progress
from autoseq._training.search.candidates import CandidateSearch, SearchPlan
from harness import Result, cost, measure, print_markdown, timed
from samples import load_split

MODEL = "google-t5/t5-small"
WIDTH, RECIPE_STEPS, TEST_ROWS = 50, 29_000, 200


def prompt_for(model: str) -> Prompt:
    return Prompt(default_template(1), load_vocabulary(model))


def by_class(split: Split) -> list[list[tuple[str, ...]]]:
    rows = list(zip(split.train.texts, split.train.labels, strict=True))
    return [
        [text for text, of_class in rows if of_class == name]
        for name in sorted(set(split.train.labels))
    ]


def fast_search(split: Split, device: str) -> Result:
    network, prompt = (
        load_network(MODEL, choose_hardware(device)),
        prompt_for(MODEL),
    )
    with timed() as result:
        found = CandidateSearch(network, prompt, by_class(split), SearchPlan(WIDTH), 0).run(
            Progress()
        )
    ranked = [sorted(of_class, key=lambda item: -item.contrastive) for of_class in found]
    return result | {"phrases": [[item.phrase.text for item in of_class] for of_class in ranked]}


@torch.no_grad()
def competent_search(split: Split, device: str) -> Result:
    model, prompt = plain.load(MODEL, device), prompt_for(MODEL)
    groups, phrases, live = list(map(prompt.tokens, by_class(split))), [], []
    with timed() as result:
        for rows, others in (groups, groups[::-1]):
            found, counts = plain.beam_search(model, prompt, rows, WIDTH)
            targets = [(*prompt.opening, *tokens[:-1], prompt.ending) for _, tokens in found]
            of_class = torch.tensor([score / len(rows) for score, _ in found])
            if again := [n for n, (_, tokens) in enumerate(found) if tokens[-1] != prompt.ending]:
                of_class[again] = plain.target_scores(
                    model, rows, [targets[n] for n in again], True
                ).mean(0)
            contrast = of_class - plain.target_scores(model, others, targets, True).mean(0)
            order = contrast.argsort(descending=True).tolist()
            phrases.append([prompt.vocabulary.decode(found[n][1][:-1]) for n in order])
            live.append(counts)
    return result | {"phrases": phrases, "live": live}


@torch.no_grad()
def authors_search(split: Split, device: str, live: list[list[int]]) -> Result:
    """A pass for each live beam at each step, and for each candidate. Extrapolated from a few."""
    model, prompt = plain.load(MODEL, device), prompt_for(MODEL)
    groups = list(map(prompt.tokens, by_class(split)))
    target = prompt.target(prompt.phrase("Thank you"))
    plain.forward_seconds(model, groups[0][:1], target)  # pages the weights in
    seconds = 0.0
    for rows, counts in zip(groups, live, strict=True):
        each = min(plain.forward_seconds(model, rows, target) for _ in range(2))
        seconds += each * (sum(counts) + WIDTH * (len(groups) - 1))
    return {"seconds": seconds}


def fast_fit(split: Split, device: str, preset: str, folder: Path) -> Result:
    estimator = AutoSeqClassifier(method="autoseq", preset=preset, model=MODEL, device=device)
    with timed() as result:
        estimator.fit(
            split.train.texts, split.train.labels, dev=(split.dev.texts, split.dev.labels)
        )
        estimator.save(folder)
    return result | {"phrases": estimator.phrases_}


def plain_fit(split: Split, device: str, phrases: dict[str, str]) -> Result:
    torch.manual_seed(0)
    prompt = prompt_for(MODEL)
    targets = [prompt.target(prompt.phrase(phrases[label])) for label in split.train.labels]
    each = plain.step_seconds(
        plain.load(MODEL, device), prompt.tokens(split.train.texts), targets, 8
    )
    return {"seconds": RECIPE_STEPS * each}


def fast_predict(split: Split, device: str, folder: Path, labels_only: bool = False) -> Result:
    model = load(folder, device=device)._model
    model.predict(split.test.texts[:8], labels_only=labels_only)
    with timed() as result:
        predictions = model.predict(split.test.texts, labels_only=labels_only)
    return result | {"labels": predictions.logits.argmax(1).tolist()}


@torch.no_grad()
def plain_predict(split: Split, device: str, folder: Path) -> Result:
    fitted = load(folder, device="cpu")._model
    backbone, head = fitted.backbones["t5"].get(), fitted.phrase_head
    weights = load_file(folder / "t5.weights.safetensors")
    model = with_weights(plain.load(MODEL, "cpu"), weights).to(device)
    rows, targets = (
        backbone.prompt.tokens(split.test.texts),
        list(map(backbone.prompt.target, backbone.phrases)),
    )
    scores = torch.empty(len(rows), len(targets))
    with timed() as result:
        for batch in plain.length_batches(rows, 64):
            scores[batch] = plain.target_scores(model, [rows[n] for n in batch], targets, False)
    logits = head.weight * (scores.numpy() - head.centres) + fitted.log_prior
    return result | {"labels": logits.argmax(1).tolist()}


def with_weights(model: Any, weights: dict[str, torch.Tensor]) -> Any:
    for name, parameter in model.named_parameters():
        parameter.data = weights[our_name(name)]
    return model


def main(data: Path, work: Path, device: str) -> None:
    split = load_split(data / "sst2", 13, 16, TEST_ROWS)

    def run(name: str, job: Any, *arguments: Any) -> Result:
        return measure(work, name, job, split, device, *arguments)

    search, competent = run("search", fast_search), run("competent-search", competent_search)
    authors = run("authors-search", authors_search, competent["live"])
    fit = run("fit", fast_fit, "balanced", work / "model")
    recipe = run("plain-fit", plain_fit, fit["phrases"])
    predict = run("predict", fast_predict, work / "model")
    per_class = run("plain-predict", plain_predict, work / "model")
    rows = [
        ("Search", "A pass for each beam and step, extrapolated", authors, search),
        ("Search", "Batched and cached", competent, search),
        ("A whole fit", f"{RECIPE_STEPS:,} full steps, extrapolated", recipe, fit),
        ("Prediction", "The decoder for each class", per_class, predict),
    ]
    table = [["Work", "Baseline", "Its cost", "autoseq's cost", "Times as quick"]]
    for title, baseline, theirs, ours in rows:
        ratio = f"{theirs['seconds'] / ours['seconds']:,.1f}"
        table.append([title, baseline, cost(theirs), cost(ours), ratio])
    print_markdown(table)
    print(f"\nThe same phrases: {search['phrases'] == competent['phrases']}.")
    print(f"The same labels: {predict['labels'] == per_class['labels']}.\n{environment()}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3] if sys.argv[3:] else "cpu")
