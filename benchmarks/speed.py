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
from autoseq._training.paper.search.candidates import CandidateSearch, SearchPlan
from harness import Result, cost, measure, print_markdown, timed
from samples import load_split

SEARCH_MODEL, MODEL = "google-t5/t5-large", "google-t5/t5-base"
WIDTH, RECIPE_STEPS, TEST_ROWS = 50, 29_000, 200


def prompt_for(model: str) -> Prompt:
    return Prompt(default_template(1), load_vocabulary(model))


def by_class(split: Split) -> list[list[tuple[str, ...]]]:
    rows = list(zip(split.train.texts, split.train.labels, strict=True))
    return [[text for text, own in rows if own == name] for name in sorted(set(split.train.labels))]


def fast_search(split: Split, device: str) -> Result:
    network, prompt = (
        load_network(SEARCH_MODEL, choose_hardware(device)),
        prompt_for(SEARCH_MODEL),
    )
    with timed() as result:
        found = CandidateSearch(network, prompt, by_class(split), SearchPlan(WIDTH), 0).run(
            Progress()
        )
    ranked = [sorted(own, key=lambda item: -item.contrastive) for own in found]
    return result | {"phrases": [[item.phrase.text for item in own] for own in ranked]}


@torch.no_grad()
def competent_search(split: Split, device: str) -> Result:
    model, prompt = plain.load(SEARCH_MODEL, device), prompt_for(SEARCH_MODEL)
    groups, phrases, live = list(map(prompt.tokens, by_class(split))), [], []
    with timed() as result:
        for rows, others in (groups, groups[::-1]):
            found, counts = plain.beam_search(model, prompt, rows, WIDTH)
            targets = [(*prompt.opening, *tokens[:-1], prompt.ending) for _, tokens in found]
            own = torch.tensor([score / len(rows) for score, _ in found])
            if again := [n for n, (_, tokens) in enumerate(found) if tokens[-1] != prompt.ending]:
                own[again] = plain.target_scores(
                    model, rows, [targets[n] for n in again], True
                ).mean(0)
            contrast = own - plain.target_scores(model, others, targets, True).mean(0)
            order = contrast.argsort(descending=True).tolist()
            phrases.append([prompt.vocabulary.decode(found[n][1][:-1]) for n in order])
            live.append(counts)
    return result | {"phrases": phrases, "live": live}


@torch.no_grad()
def authors_search(split: Split, device: str, live: list[list[int]]) -> Result:
    """A pass for each live beam at each step, and for each candidate. Extrapolated from a few."""
    model, prompt = plain.load(SEARCH_MODEL, device), prompt_for(SEARCH_MODEL)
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
def bare_encoder(split: Split, device: str) -> Result:
    model, rows = plain.load(MODEL, device), prompt_for(MODEL).tokens(split.test.texts)
    plain.encode(model, rows[:8])
    with timed() as result:
        plain.encode(model, rows)
    return result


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
    two, many = (load_split(data / task, 13, 16, TEST_ROWS) for task in ("sst2", "banking77"))

    def run(name: str, job: Any, split: Split, *arguments: Any) -> Result:
        return measure(work, name, job, split, device, *arguments)

    search = run("search", fast_search, two)
    competent = run("competent-search", competent_search, two)
    authors = run("authors-search", authors_search, two, competent["live"])
    fit = run("fit", fast_fit, two, "balanced", work / "two-classes")
    thorough = run("thorough-fit", fast_fit, two, "thorough", work / "thorough")
    recipe = run("plain-fit", plain_fit, two, fit["phrases"])
    predict = run("predict", fast_predict, two, work / "two-classes")
    floor = run("encoder", bare_encoder, two)
    run("fit-77", fast_fit, many, "fast", work / "77-classes")
    predict_many = run("predict-77", fast_predict, many, work / "77-classes")
    label_many = run("label-77", fast_predict, many, work / "77-classes", True)
    per_class = run("plain-predict-77", plain_predict, many, work / "77-classes")

    def row(
        title: str, baseline: str, theirs: Result, ours: Result, target: str, note: str = ""
    ) -> list[str]:
        speed = f"{theirs['seconds'] / ours['seconds']:,.1f}x{note}"
        return [title, baseline, cost(theirs), cost(ours), speed, target]

    def many_class_row(title: str, ours: Result) -> list[str]:
        same = sum(a == b for a, b in zip(ours["labels"], per_class["labels"], strict=True))
        note = f", the same label on {same / TEST_ROWS:.1%}"
        return row(title, "the decoder for each class", per_class, ours, "5x, 99.5%", note)

    phrases = "the same" if search["phrases"] == competent["phrases"] else "DIFFERENT"
    memory = search["gigabytes"] / competent["gigabytes"]
    near_floor = row(
        "Prediction, 2 classes", "the bare encoder", floor, predict, "at most 1.6 times"
    )
    near_floor[4] = f"{predict['seconds'] / floor['seconds']:.2f} times its time"
    print_markdown(
        [
            ["Work", "Baseline", "Baseline's cost", "autoseq's cost", "Speed-up", "Target"],
            row(
                "Search and re-ranking",
                "a pass for each beam and step (extrapolated)",
                authors,
                search,
                "40x",
            ),
            row(
                "Search and re-ranking",
                "batched and cached",
                competent,
                search,
                "2x, half the memory",
                f", {memory:.0%} of the memory, {phrases} phrases",
            ),
            row("A whole fit", f"{RECIPE_STEPS:,} full steps (extrapolated)", recipe, fit, "200x"),
            row("A `thorough` fit", "the same", recipe, thorough, "100x"),
            near_floor,
            many_class_row("Prediction, 77 classes: labels", label_many),
            many_class_row("Prediction, 77 classes: probabilities", predict_many),
        ]
    )
    print(f"\n{environment()}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3] if sys.argv[3:] else "cpu")
