"""Which network a student starts from."""

from autoseq._backbones.sentence import published
from autoseq._backbones.sentence.bert import BertSentenceEncoder
from autoseq._core.hub import opening
from autoseq._core.progress import Progress
from autoseq._model.model import Model

# E5 reads tone from the start, which MiniLM takes many rows to learn. MiniLM knows more subjects.
FEW_CLASSES_MODEL, MANY_CLASSES_MODEL = published.E5, published.MINI_LM_6
MANY_CLASSES = 8
MULTILINGUAL_MODEL = published.MULTILINGUAL
# Once tuned, the lower half of E5 does as well as the whole.
ENGLISH_LAYERS = 6


def open_encoder(
    teacher: Model, device: str | None, progress: Progress
) -> tuple[str, BertSentenceEncoder]:
    """A checkpoint's name, and a copy of it that may be tuned."""
    name = FEW_CLASSES_MODEL if len(teacher.classes) < MANY_CLASSES else MANY_CLASSES_MODEL
    if teacher.summary.multilingual:
        name = MULTILINGUAL_MODEL
    with progress.stage(f"Loading {name}"), opening(name):
        encoder = published.open_bert_encoder(name, device)
    return name, encoder if teacher.summary.multilingual else encoder.lowest(ENGLISH_LAYERS)
