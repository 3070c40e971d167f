"""A paragraph for the methods section of a paper, with the works that it cites."""

from dataclasses import dataclass

from autoseq._core.errors import counted
from autoseq._model.basis import Estimate
from autoseq._model.estimates import CONFIDENCE
from autoseq._model.model import CheckpointId, Model
from autoseq._model.summary import Summary
from autoseq._tables.cells import as_text
from autoseq._training.methods import METHODS

# With more classes, the paragraph gives the least and the most labels of a class.
LISTED_CLASSES = 12

WORKS = {
    "Chung et al., 2022": "Chung, H. W., Hou, L., Longpre, S., et al. (2022). Scaling "
    "instruction-finetuned language models. arXiv:2210.11416.",
    "Hainmueller, 2012": "Hainmueller, J. (2012). Entropy balancing for causal effects. Political "
    "Analysis, 20(1), 25-46.",
    "Liu et al., 2019": "Liu, Y., Ott, M., Goyal, N., et al. (2019). RoBERTa: A robustly optimized "
    "BERT pretraining approach. arXiv:1907.11692.",
    "Raffel et al., 2020": "Raffel, C., Shazeer, N., Roberts, A., et al. (2020). Exploring the "
    "limits of transfer learning with a unified text-to-text transformer. Journal of Machine "
    "Learning Research, 21(140), 1-67.",
    "Reimers & Gurevych, 2019": "Reimers, N., & Gurevych, I. (2019). Sentence-BERT: Sentence "
    "embeddings using Siamese BERT-networks. Proceedings of EMNLP-IJCNLP 2019.",
    "Wang et al., 2022": "Wang, L., Yang, N., Huang, X., et al. (2022). Text embeddings by "
    "weakly-supervised contrastive pre-training. arXiv:2212.03533.",
    "Wilson, 1927": "Wilson, E. B. (1927). Probable inference, the law of succession, and "
    "statistical inference. Journal of the American Statistical Association, 22(158), 209-212.",
    "Yu et al., 2022": "Yu, Z., Gao, T., Zhang, Z., et al. (2022). Automatic label sequence "
    "generation for prompting sequence-to-sequence models. Proceedings of COLING 2022.",
}
# By how a checkpoint's name starts.
CHECKPOINT_WORKS = {
    "google/flan-t5": "Chung et al., 2022",
    "google-t5/": "Raffel et al., 2020",
    "intfloat/e5": "Wang et al., 2022",
    "sentence-transformers/": "Reimers & Gurevych, 2019",
    "FacebookAI/roberta": "Liu et al., 2019",
}


@dataclass(frozen=True)
class Methods:
    paragraph: str
    references: list[str]


def methods_of(model: Model, test: Estimate | None = None, test_rows: int = 0) -> Methods:
    sentences = [_software(model.summary), _networks(model), _labels(model), _estimate(model)]
    if test:
        sentences.append(f"On {counted(test_rows, 'separate test text')}, {_figure(test)}.")
    paragraph = " ".join(filter(None, sentences))
    return Methods(paragraph, [work for key, work in WORKS.items() if key in paragraph])


def _software(summary: Summary) -> str:
    versions = [f"{name} {version}" for name, version in summary.versions.items()]
    libraries = f", with {', '.join(versions[1:])}" if versions[1:] else ""
    return (
        f"Texts were classified by {versions[0] if versions else 'autoseq'} (method "
        f"{summary.method}, preset {summary.preset}, seed {summary.seed}{libraries})."
    )


def _networks(model: Model) -> str:
    named = dict.fromkeys(_checkpoint(source) for source in model.sources.values() if source.name)
    networks, method = " and ".join(named) or "a pretrained network", model.summary.method
    if method not in METHODS:
        return f"The classifier is {networks}, fine-tuned on a larger model's answers."
    if METHODS[method].frozen:
        tuned = " A fine-tuned copy of the encoder joined them." if "tuned" in model.sources else ""
        return f"Logistic regressions were fitted on frozen features of {networks}.{tuned}"
    return f"The classifier was trained from {networks}, as described by Yu et al., 2022."


def _checkpoint(source: CheckpointId) -> str:
    name = source.name or ""
    facts = [f"revision {source.revision[:8]}"] if source.revision else []
    facts += [work for start, work in CHECKPOINT_WORKS.items() if name.startswith(start)]
    return f"{name} ({'; '.join(facts)})" if facts else name


def _labels(model: Model) -> str:
    summary, classes = model.summary, counted(len(model.classes), "class")
    pool = f" It also learnt from {counted(summary.pool_rows, 'unlabelled text')}."
    pool = pool if summary.pool_rows else ""
    if not summary.training_rows:
        return f"No text was labelled: the model started from a codebook of {classes}.{pool}"
    sizes, by_class = summary.class_labels, ""
    if len(sizes) > LISTED_CLASSES:
        by_class = f" ({min(sizes):,} to {max(sizes):,} a class)"
    elif sizes:
        pairs = zip(model.classes, sizes, strict=True)
        by_class = f" ({', '.join(f'{as_text(name)}: {size:,}' for name, size in pairs)})"
    chosen, origins = summary.selections, ""
    if chosen.get("picked") or chosen.get("random"):
        origins = (
            f" Of these, {chosen.get('given', 0):,} were labelled at the start, "
            f"{chosen.get('picked', 0):,} were picked or reviewed after seeing the model's "
            f"answers, and {chosen.get('random', 0):,} were drawn at random."
        )
    labelled = counted(summary.training_rows, "labelled text")
    return f"The model learnt from {labelled} in {classes}{by_class}.{origins}{pool}"


def _estimate(model: Model) -> str:
    estimate, basis = model.summary.estimate, model.summary.basis
    if estimate is None:
        return "The labelled texts did not support an estimate of its accuracy."
    rows = basis.rows if basis else len(model.held_out)
    if basis and basis.kind == "checks":
        source = f"{counted(rows, 'text')} drawn at random from those that it had labelled"
    elif basis and basis.blank_rows:
        source = (
            f"{counted(rows, 'labelled text')}, weighted to the unlabelled texts' mix of predicted "
            "class and confidence (Hainmueller, 2012)"
        )
    else:
        source = counted(rows, "labelled text")
    return (
        f"As estimated on {source}, each scored by a model that had not learnt from it, "
        f"{_figure(estimate)}. The interval is a score interval (Wilson, 1927) at the effective "
        "number of texts."
    )


def _figure(estimate: Estimate) -> str:
    name, key = ("micro-F1", "micro_f1") if "micro_f1" in estimate else ("accuracy", "accuracy")
    return (
        f"its {name} was {estimate[key]:.0%} ({CONFIDENCE:.0%} confidence interval "
        f"{estimate['low']:.0%} to {estimate['high']:.0%})"
    )
