"""Tiny random T5 checkpoints, and plain transformers as the twin of every fast path."""

import csv
import io
import random
import string

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    BertConfig,
    BertModel,
    PreTrainedTokenizerFast,
    RobertaConfig,
    RobertaForMaskedLM,
    T5Config,
    T5ForConditionalGeneration,
)

from autoseq._backbones.pytorch.hardware import Hardware, plain_product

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


def save_sentence_model(folder):
    torch.manual_seed(0)
    tokenizer = tiny_tokenizer()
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
        initializer_range=0.2,
    )
    BertModel(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)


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


TEXTS, LABELS = rows_of(["good", "bad"], 8)
