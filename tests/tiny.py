"""Tiny random T5 checkpoints, and plain transformers as the twin of every fast path."""

import csv
import io
import json
import random
import string
import zlib
from pathlib import Path

import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoModel,
    BertConfig,
    BertModel,
    BertTokenizer,
    PreTrainedTokenizerFast,
    RobertaConfig,
    RobertaForMaskedLM,
    T5Config,
    T5ForConditionalGeneration,
)

from autoseq._backbones.pytorch.hardware import Hardware, plain_product

RELEASED = Path(__file__).parent / "released"
# For tests on so few rows, or such odd ones, that the estimate may be no better than a guess.
may_guess = pytest.mark.filterwarnings("ignore:The estimated .* may be no better than")
FAMILIES = ("original", "flan")
CPU = Hardware(torch.device("cpu"), plain_product)
WORDS = ["good", "bad", "enough", "film", "cat", "dog", "red", "blue", "it", "was", "the"]
PIECES = [f"▁{word}" for word in WORDS] + list(string.ascii_letters + string.digits + ".,?!:/>_-")


def tiny_tokenizer(pieces=PIECES):
    controls = ["<pad>", "</s>", "<unk>"]
    sentinels = ["<extra_id_2>", "<extra_id_1>", "<extra_id_0>"]
    vocabulary = [(piece, -1.0) for piece in [*controls, "▁", *pieces, *sentinels]]
    tokenizer = Tokenizer(models.Unigram(vocabulary, unk_id=2))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.add_special_tokens(controls + sentinels)
    return tokenizer


def tiny_t5(family, vocabulary=None, seed=0, width=32, layers=2):
    torch.manual_seed(seed)
    config = T5Config(
        vocab_size=vocabulary or tiny_tokenizer().get_vocab_size() + 2,
        d_model=width,
        d_kv=8,
        d_ff=2 * width,
        num_layers=layers,
        num_heads=3,
        relative_attention_num_buckets=8,
        relative_attention_max_distance=16,
        feed_forward_proj="relu" if family == "original" else "gated-gelu",
        tie_word_embeddings=family == "original",
        decoder_start_token_id=0,
    )
    model = T5ForConditionalGeneration(config).eval()
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if "layer_norm" in name or "relative_attention_bias" in name:
                weight.add_(torch.randn_like(weight) * 0.3)
    if family == "flan":
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight) * 0.3)
    return model


def save_checkpoint(folder, family, **sizes):
    tiny_t5(family, **sizes).save_pretrained(folder)
    PreTrainedTokenizerFast(tokenizer_object=tiny_tokenizer()).save_pretrained(folder)
    return str(folder)


def plain_score(model, row, target):
    labels = torch.tensor([list(target)])
    logits = model(input_ids=torch.tensor([list(row)]), labels=labels).logits
    return logits.log_softmax(2).gather(2, labels[:, :, None]).sum()


@torch.no_grad()
def plain_scores(model, rows, targets):
    return torch.tensor([[plain_score(model, row, target) for target in targets] for row in rows])


def save_sentence_model(folder, pieces=PIECES, by_words=False):
    """With `by_words`, texts are alike as far as they share words, as with a trained encoder."""
    torch.manual_seed(0)
    tokenizer = tiny_tokenizer(pieces)
    tokenizer.post_processor = processors.TemplateProcessing(
        "$A </s>", special_tokens=[("</s>", 1)]
    )
    config = BertConfig(
        vocab_size=tokenizer.get_vocab_size(),
        hidden_size=24,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=256,
        initializer_range=0.02 if by_words else 0.2,
    )
    model = BertModel(config)
    if by_words:
        model.embeddings.word_embeddings.weight.data *= 10
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)


def save_library_model(folder, kind, pooling, dense=False, prompt=None):
    """A sentence-transformers model of 32 tokens, on a "bert" or an "mpnet"."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    torch.manual_seed(0)
    letters = string.ascii_lowercase + string.digits + ".,:[]"
    pieces = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", *WORDS, *letters, *(f"##{c}" for c in letters)]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    config = AutoConfig.for_model(
        kind,
        vocab_size=len(pieces) + 1,
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=40,
        initializer_range=0.2,
        pad_token_id=1,
    )
    AutoModel.from_config(config).save_pretrained(folder)
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    parts = [
        modules.Transformer(str(folder), max_seq_length=32),
        modules.Pooling(16, pooling, include_prompt=False),
    ]
    if dense:
        parts += [modules.Dense(16, 12), modules.Normalize()]
    prompts = {"prompts": {"usual": prompt}, "default_prompt_name": "usual"} if prompt else {}
    model = SentenceTransformer(modules=parts, device="cpu", **prompts)
    model.save(str(folder), create_model_card=False)
    return str(folder)


@torch.no_grad()
def plain_sentence(folder, text):
    """The unit vector of the tiny sentence model."""
    tokens = Tokenizer.from_file(f"{folder}/tokenizer.json").encode(text).ids
    tokens = tokens[:-1][:255] + tokens[-1:]
    mean = BertModel.from_pretrained(folder)(torch.tensor([tokens])).last_hidden_state[0].mean(0)
    return (mean / mean.norm()).numpy()


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def save_masked_model(folder):
    torch.manual_seed(0)
    controls = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        special_tokens=controls, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator([" ".join(WORDS), " ".join(WORDS[::-1])], trainer)
    config = RobertaConfig(
        vocab_size=tokenizer.get_vocab_size(),
        hidden_size=24,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=514,
        initializer_range=0.2,
    )
    RobertaForMaskedLM(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)


def rows_of(classes, each):
    """Texts whose class shows in one repeated word, and their labels."""
    dice, texts, labels = random.Random(0), [], []
    for _ in range(each):
        for place, label in enumerate(classes):
            word = WORDS[place] if place < 8 else str(place)
            words = [word] * dice.randint(3, 5) + dice.sample(WORDS[8:], 2)
            texts.append(" ".join(dice.sample(words, len(words))))
            labels.append(label)
    return texts, labels


def overwrite(folder):
    """In place, as `cp` does, so that whatever maps a file sees the change."""
    for file in folder.iterdir():
        with file.open("r+b") as stream:
            stream.write(bytes(file.stat().st_size))


def reseal(folder, manifest):
    """Write an edited manifest with checksums that fit, as its author could."""
    for backbone in manifest["backbones"].values():
        for entry in backbone["files"].values():
            entry["checksum"] = f"{zlib.crc32((folder / entry['name']).read_bytes()):08x}"
    del manifest["checksum"]
    manifest["checksum"] = f"{zlib.crc32(json.dumps(manifest).encode()):08x}"
    (folder / "autoseq.json").write_text(json.dumps(manifest))


TEXTS, LABELS = rows_of(["good", "bad"], 8)
