"""What users should hear about rows that could not be read whole."""

from dataclasses import dataclass

from autoseq._core.errors import counted, warn
from autoseq._model.predictions import Predictions

_CURE = "For another language, fit again with the default method and some labelled rows in it."


@dataclass
class Tally:
    """Counts troubled rows over any number of chunks, for one warning at the end."""

    length_limit: str
    rows: int = 0
    shortened: int = 0
    unreadable: int = 0
    impaired: int = 0

    def add(self, predictions: Predictions) -> "Tally":
        self.rows += len(predictions)
        self.shortened += int(predictions.shortened.sum())
        self.unreadable += int(predictions.unreadable.sum())
        self.impaired += int(predictions.impaired.sum())
        return self

    def messages(self) -> list[str]:
        found = []
        if self.shortened:
            found.append(f"Shortened {counted(self.shortened, 'row')} to {self.length_limit}.")
        if self.unreadable:
            found.append(
                f"No answer for {counted(self.unreadable, 'text')}, since the model cannot read "
                f"most of {'its' if self.unreadable == 1 else 'their'} characters. {_CURE}"
            )
        elif 2 * self.impaired > self.rows:
            found.append(
                f"The model cannot read many of the characters in {counted(self.impaired, 'text')}"
                f", so its answers may be poor. {_CURE}"
            )
        return found

    def report(self) -> None:
        for message in self.messages():
            warn(message)
