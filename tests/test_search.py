"""The beam, the re-ranking and the top mappings against brute force, and `search` as a whole."""

import json
import random
from dataclasses import replace
from itertools import pairwise, product
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from autoseq import AutoSeqWarning, load
from autoseq._backbones.t5.checkpoint import from_transformers
from autoseq._backbones.t5.decoder import TreeDecoder
from autoseq._backbones.text.instruction import open_question
from autoseq._backbones.text.prompt import Phrase, Prompt
from autoseq._backbones.text.template import default_template, parse_template
from autoseq._backbones.text.vocabulary import Vocabulary
from autoseq._core.progress import Progress
from autoseq._data.examples import Fields, known_examples
from autoseq._model.summary import reranked
from autoseq._training.job import plan_job
from autoseq._training.paper.searching import search_plan
from autoseq._training.paper.tuning import validation
from autoseq._training.paper.tuning.loop import Optimiser
from autoseq._training.search.beam import beam_search
from autoseq._training.search.candidates import Candidate, CandidateSearch, SearchPlan
from autoseq._training.search.mappings import more_readable, top_mappings
from autoseq._training.search.reranking import beats_chance, choose_openers
from autoseq._training.settings import Settings
from tiny import CPU, WORDS, plain_scores, tiny_t5, tiny_tokenizer

# "▁ab" and "▁a" + "b" spell the same text, and ".." is banned.
VOCABULARY = Vocabulary(tiny_tokenizer(["▁a", "b", "▁ab", ".", "!", ".."]))
SPEAKABLE = [VOCABULARY.pieces[piece] for piece in ("▁a", "b", "▁ab", ".", "!")]
PUNCTUATION = set(SPEAKABLE[-2:])
PROMPT = Prompt(default_template(1), VOCABULARY)
ROWS = [("a ab",), ("ab . a a ab!",), ("b",)]


@pytest.fixture
def model(family):
    return tiny_t5(family, vocabulary=len(VOCABULARY.pieces) + 2)


def allowed(tokens):
    return not any(set(pair) <= PUNCTUATION for pair in pairwise(tokens))


def summed(model, targets):
    return plain_scores(model, PROMPT.tokens(ROWS), [(VOCABULARY.mask, *t) for t in targets]).sum(0)


def ranked(model, phrases):
    """The best score of each text, over its spellings and both end markers."""
    ended = [(*tokens, end) for tokens in phrases for end in (VOCABULARY.end, VOCABULARY.mask_end)]
    best = {}
    for score, tokens in sorted(
        zip(summed(model, ended).tolist(), ended, strict=True), reverse=True
    ):
        best.setdefault(VOCABULARY.decode(tokens[:-1]), score)
    return list(best.items())


def search(model, width, max_tokens, hardware=CPU):
    network, rows = from_transformers(model, hardware), PROMPT.tokens(ROWS)
    batches = [network.encode(rows[:2]), network.encode(rows[2:])]
    found = beam_search(network, PROMPT, batches, width, max_tokens)
    return [(item.phrase.text, pytest.approx(item.score, abs=1e-3)) for item in found]


def test_a_wide_beam_equals_brute_force(model):
    everything = [t for n in (1, 2, 3) for t in product(SPEAKABLE, repeat=n) if allowed(t)]
    assert ranked(model, everything) == search(model, width=200, max_tokens=3)


@pytest.mark.parametrize("width", [1, 4, 7])
def test_a_narrow_beam_equals_one_that_never_caches_or_stops_early(model, width):
    live, met = [()], []
    for _ in range(5):
        longer = [(*beam, t) for beam in live for t in SPEAKABLE if allowed((*beam, t))]
        live = [longer[index] for index in summed(model, longer).argsort(descending=True)[:width]]
        met += live
    assert ranked(model, met)[:width] == search(model, width, max_tokens=5)


def test_the_beam_stops_early_and_decodes_each_node_once(model, monkeypatch):
    passes, extend = [], TreeDecoder.extend
    monkeypatch.setattr(
        TreeDecoder, "extend", lambda self, nodes: passes.append(nodes) or extend(self, nodes)
    )
    search(model, width=4, max_tokens=20)
    nodes = [node for first_batch in passes[::2] for node in first_batch[0].tolist()]
    assert len(nodes) == len(set(nodes))
    assert len(passes[::2]) < 12


def test_too_little_memory_changes_nothing(model):
    starved = search(model, 7, 5, replace(CPU, memory_budget=1))
    assert [(text, score.expected) for text, score in starved] == search(model, 7, 5)


@pytest.mark.parametrize("fields", [1, 2])
@pytest.mark.parametrize("budget", [1, 2**30])
def test_contrasts_equal_equation_4_and_effect_sizes_its_standardised_form(model, fields, budget):
    prompt = Prompt(default_template(fields), VOCABULARY)
    groups = [[("a",), ("ab b",)], [("b!",)], [("a a a",), ("ab",), ("b . b",)]]
    groups = [[text * fields for text in group] for group in groups]
    network = from_transformers(model, replace(CPU, memory_budget=budget))
    found = CandidateSearch(network, prompt, groups, SearchPlan(5, 3), 0).run(Progress())
    ending = VOCABULARY.end if fields == 1 else VOCABULARY.mask_end
    for class_rows, candidates in zip(groups, found, strict=True):
        others = [text for group in groups if group is not class_rows for text in group]
        targets = [(VOCABULARY.mask, *item.phrase.tokens, ending) for item in candidates]
        means = [
            plain_scores(model, prompt.tokens(rows), targets).mean(0)
            for rows in (class_rows, others)
        ]
        expected = (means[0] - means[1]).tolist()
        assert [item.contrastive for item in candidates] == pytest.approx(expected, abs=1e-4)
        by_class = [plain_scores(model, prompt.tokens(rows), targets) for rows in groups]
        leads = [rows - rows.mean(1, keepdim=True) for rows in by_class]
        spread = torch.cat([rows - rows.mean(0) for rows in leads]).std(0, correction=0)
        sizes = (means[0] - means[1] - (means[0] - means[1]).mean()) / spread.clamp(min=0.1)
        assert [item.effect_size for item in candidates] == pytest.approx(sizes.tolist(), abs=1e-2)


def test_the_search_encodes_each_text_once(model):
    network, tokens = from_transformers(model, CPU), []
    network.encoder[0].register_forward_hook(lambda _, __, states: tokens.append(len(states)))
    CandidateSearch(network, PROMPT, [ROWS[:2], ROWS[2:]], SearchPlan(5, 3), 0).run(Progress())
    assert sum(tokens) == sum(map(len, PROMPT.tokens(ROWS)))


def test_openers_are_the_first_words_that_set_a_class_apart(model):
    groups, words = [ROWS[:2], ROWS[2:]], [VOCABULARY.pieces[piece] for piece in ("▁a", "▁ab")]
    search = CandidateSearch(
        from_transformers(model, CPU), PROMPT, groups, SearchPlan(4, 3, openers=1), 0
    )
    targets = [(VOCABULARY.mask, word) for word in words]
    first, second = (plain_scores(model, PROMPT.tokens(rows), targets).mean(0) for rows in groups)
    expected = [{words[(first - second).argmax()]}, {words[(second - first).argmax()]}]
    assert [
        {item.phrase.tokens[0] for item in of_class} for of_class in search.run(Progress())
    ] == expected


def prompt_of(words, template):
    pieces = {f"▁{word}": token for token, word in enumerate(words)}
    vocabulary = SimpleNamespace(pieces=pieces, word_tokens=list(pieces.values()), mask=len(words))
    return Prompt(parse_template(template, ["text"]), vocabulary)


def test_one_odd_row_does_not_choose_its_class_an_opener():
    scores = torch.randn(2, 12, 100, generator=torch.Generator().manual_seed(0)) / 4
    scores[0, :, 1] += 1
    scores[0, 0, 0] += 18
    assert (scores[0].mean(0) - scores[1].mean(0)).argmax() == 0
    assert choose_openers(prompt_of(range(100), "{text} [MASK]"), list(scores), 1)[0] == [1]


@pytest.mark.parametrize(
    ("template", "opener"),
    [("{text} [MASK]", 1), ("{text} It was [MASK]", 0), ("{text} [MASK], I say.", 0)],
)
def test_a_blank_that_is_a_sentence_opens_with_a_capital(template, opener):
    scores = [torch.tensor([[2.0, 1.0, 0.0]]), torch.zeros(1, 3)]
    assert choose_openers(prompt_of(["so", "Yes", "No"], template), scores, 1)[0] == [opener]


def test_a_free_beam_adds_the_common_phrases_to_those_with_openers(model):
    def texts(plan):
        search = CandidateSearch(from_transformers(model, CPU), PROMPT, groups, plan, 0)
        return [[item.phrase.text for item in of_class] for of_class in search.run(Progress())]

    groups = [ROWS[:2], ROWS[2:]]
    opened, free = texts(SearchPlan(3, 3, openers=1)), texts(SearchPlan(5, 3))
    both = texts(SearchPlan(3, 3, openers=1, free_width=5))
    assert list(map(sorted, both)) == [sorted({*a, *b}) for a, b in zip(opened, free, strict=True)]
    assert both not in (opened, free)


@given(
    st.lists(
        st.dictionaries(st.sampled_from("abcdef"), st.integers(-5, 5), min_size=1),
        min_size=2,
        max_size=4,
    ),
    st.integers(1, 30),
)
def test_top_mappings_equal_brute_force(scores, most):
    totals = {
        phrases: sum(merits[phrase] for merits, phrase in zip(scores, phrases, strict=True))
        for phrases in product(*scores)
        if len(set(phrases)) == len(phrases)
    }
    found = top_mappings(scores, most)
    assert [totals[mapping] for mapping in found] == sorted(totals.values(), reverse=True)[:most]
    assert len(set(found)) == len(found)


def test_top_mappings_serve_150_classes():
    rng = random.Random(0)
    scores = [{str(p): rng.random() for p in rng.sample(range(300), 50)} for _ in range(150)]
    found = top_mappings(scores, 20)
    assert [len(set(mapping)) for mapping in found] == [150] * 20
    totals = [sum(map(dict.get, scores, mapping)) for mapping in found]
    assert all(a >= b - 1e-9 for a, b in pairwise(totals))
    assert len(set(found)) == 20


def mappings_of(*rows):
    return [
        [Candidate(Phrase(text, ()), 0, 0, size, merit=size) for text, size in row.items()]
        for row in rows
    ]


@pytest.mark.parametrize(
    ("sentences", "first", "second", "better"),
    [
        (True, {"We": 1.0}, {"We love it.": 0.9}, {0: 1}),
        (True, {"(": 1.0}, {"We": 0.9}, {0: 1}),
        (True, {"We": 1.0}, {"We love it.": 0.7}, {}),
        (True, {"10?": 1.0}, {"We love it.": 0.9}, {}),
        (True, {'"No."': 1.0}, {"We": 0.9}, {1: 0}),
        (False, {"Yes": 1.0}, {"Yes.": 0.9}, {}),
        (False, {'"': 1.0}, {"Yes": 0.9}, {0: 1}),
    ],
)
def test_of_two_level_mappings_the_one_in_words_is_preferred(sentences, first, second, better):
    assert more_readable(mappings_of(first, second), sentences=sentences) == better


@pytest.mark.parametrize(("signal", "least", "most"), [(0, 0, 3), (2.5, 20, 20)])
def test_the_best_of_many_words_beats_chance_only_with_a_signal(signal, least, most):
    prompt, passed = prompt_of(range(200), "{text} [MASK]"), 0
    for seed in range(20):
        scores = torch.randn(2, 16, 200, generator=torch.Generator().manual_seed(seed))
        scores[0, :, 0] += signal
        scores[1, :, 1] += signal
        words = [word for (word,) in choose_openers(prompt, list(scores), 1)]
        passed += beats_chance(prompt, [rows[:, words] for rows in scores], list(scores))
        assert not beats_chance(prompt, [rows[:, -2:] for rows in scores], list(scores))
    assert least <= passed <= most


@pytest.mark.filterwarnings("ignore:These phrases", "ignore:The estimated")
@pytest.mark.parametrize(("preset", "seed", "has_dev"), [("fast", 1, True), ("balanced", 2, False)])
@pytest.mark.filterwarnings("ignore:.*no better than always")
def test_search_shows_the_mapping_that_a_fit_starts_from(
    cli, train, checkpoint, tmp_path, monkeypatch, preset, seed, has_dev
):
    flags = [train, "--model", checkpoint, "--preset", preset, "--seed", seed, "--json"]
    flags += ["--dev", train] * has_dev
    monkeypatch.setattr(Optimiser, "step", lambda *_: None)
    monkeypatch.setattr(validation, "CLEAR_LEAD", 1e9)  # so that the start stands
    shown = json.loads(cli("search", *flags)[1])
    fitted = json.loads(cli("fit", *flags, "--method=autoseq", "-o", tmp_path / "m")[1])
    assert fitted["phrases"] == shown["mappings"][0]["phrases"]
    summary = load(tmp_path / "m")._model.summary
    assert summary.candidates == list(shown["candidates"].values())


@pytest.mark.filterwarnings("ignore:These phrases")
@pytest.mark.parametrize("flags", [["--model"], ["--beam", 6, "--search-model"]])
def test_the_command_lists_candidates_and_mappings(cli, train, checkpoint, flags):
    result = json.loads(cli("search", train, *flags, checkpoint, "--json")[1])
    best, candidates = result["mappings"][0], result["candidates"]
    chosen = [
        item
        for name, found in candidates.items()
        for item in found
        if item["phrase"] == best["phrases"][name]
    ]
    assert best["score"] == pytest.approx(sum(item["merit"] for item in chosen))
    is_the_papers = "--beam" in flags
    assert all(item["merit"] == item["contrastive"] for item in chosen) == is_the_papers
    assert ([len(found) for found in candidates.values()] == [6, 6]) == is_the_papers
    lines = cli("search", train, *flags, checkpoint)[1].splitlines()
    assert lines[1:3] == [f"  {name}: {phrase}" for name, phrase in best["phrases"].items()]


def test_search_warns_only_when_the_labels_mean_nothing(tiny):
    texts = [f"{word} {word} {word} {other}" for word in ("good", "bad") for other in WORDS]
    labels = [text.split()[0] for text in texts]
    assert tiny().search(texts, labels)["beats_chance"]
    with pytest.warns(AutoSeqWarning, match="no better than chance"):
        assert not tiny().search(texts, ["a", "b"] * len(WORDS))["beats_chance"]


@pytest.mark.parametrize(
    ("preset", "template", "width"),
    [
        ("balanced", default_template(2), 50),
        ("balanced", open_question(2), 8),
        ("balanced", default_template(1), 8),
        ("fast", default_template(2), 4),
    ],
)
def test_a_blank_between_two_texts_gets_the_papers_beam(preset, template, width):
    fields = Fields(("text",) if template == default_template(1) else ("first", "second"))
    texts = [(word,) * len(fields.text_names) for word in "abcd"]
    train = known_examples(fields, texts, ["x", "y"] * 2, ["x", "y"])
    job = plan_job(Settings("autoseq", preset=preset), train, None, Progress())
    assert search_plan(job, Prompt(template, VOCABULARY)).width == width


def test_runners_up_are_ranked_by_merit_or_in_older_models_by_equation_4():
    old = [{"phrase": "a", "contrastive": 1}, {"phrase": "b", "contrastive": 2}]
    new = [old[0] | {"merit": 5}, old[1] | {"merit": 3}]
    assert [(item["phrase"], item["merit"]) for item in reranked(old)] == [("b", 2), ("a", 1)]
    assert reranked(new[::-1]) == new
