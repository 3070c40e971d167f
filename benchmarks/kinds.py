"""Tables unlike the usual. Usage: kinds.py DATA WORK_FOLDER METHOD PART...

The parts are other and long.
"""

import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from autoseq import AutoSeqClassifier
from harness import Result, measure, print_markdown
from samples import drawn, rows_of

FILLER = [
    "This message and any attachments are meant only for the person to whom they are addressed.",
    "If you have received it by mistake, please tell the sender and then delete it.",
    "You can change how often you hear from us at any time on your settings page.",
    "We use cookies to remember your choices and to count visits to these pages.",
    "Please consider whether you really need to print this.",
    "Our opening hours are from nine to five on weekdays, apart from public holidays.",
    "Nothing here is advice, and you should check any detail before you rely on it.",
    "Thank you for your patience while we update our records.",
]


def other(data: Path, method: str) -> Iterator[list[Any]]:
    model = AutoSeqClassifier(method=method, other="oos").fit(*rows_of(data / "clinc150", "train"))
    texts, truth = rows_of(data / "clinc150", "test")
    answers, is_other = model.predict(texts), np.array(truth) == "oos"
    yield ["Out of scope, turned away", "In scope, turned away", "In scope, right"]
    turned_away = [np.mean(answers[rows] == "oos") for rows in (is_other, ~is_other)]
    yield [100 * share for share in (*turned_away, np.mean((answers == truth)[~is_other]))]


def long(data: Path, method: str) -> Iterator[list[Any]]:
    def behind_filler(texts: list[str]) -> list[str]:
        rng = random.Random(0)  # 44 of these sentences are over 600 words
        return [" ".join([*rng.choices(FILLER, k=44), text]) for text in texts]

    texts, labels, _ = drawn(*rows_of(data / "bbc_news", "train"), 13, 8, each=True)
    test, truth = rows_of(data / "bbc_news", "test", 60)
    model = AutoSeqClassifier(method=method).fit(texts, labels)
    headlines = AutoSeqClassifier(method=method).fit([text[:100] for text in texts], labels)
    yield ["Fitted on", "Plain articles", "Behind 600 words of boilerplate"]
    for title, fitted in (("articles", model), ("their first 100 characters", headlines)):
        yield [
            title,
            100 * fitted.score(test, truth),
            100 * fitted.score(behind_filler(test), truth),
        ]


PARTS = {part.__name__: part for part in (other, long)}


def run_part(part: str, data: Path, method: str) -> Result:
    rows = PARTS[part](data, method)
    return {"table": [[c if isinstance(c, str) else f"{c:.1f}" for c in row] for row in rows]}


if __name__ == "__main__":
    if len(sys.argv) < 5 or not set(sys.argv[4:]) <= set(PARTS):
        sys.exit(__doc__)
    data, work, method = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
    for part in sys.argv[4:]:
        print_markdown(measure(work, f"{part}-{method}", run_part, part, data, method)["table"])
        print(flush=True)
