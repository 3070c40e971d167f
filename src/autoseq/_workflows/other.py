"""The answer for rows that fit no class, as `--other` and `other=` name it."""

import re
from collections.abc import Sequence

from autoseq._data.class_names import class_finder
from autoseq._data.examples import Label
from autoseq._model.model import Model

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")


def other_class(model: Model, name: Label | None) -> Label | None:
    """Return the model's class of that name, or else the name in the type of its classes."""
    model.check_other(name)
    return None if name is None else as_class(name, model.classes)


def as_class(name: Label, classes: Sequence[Label]) -> Label:
    """A command line gives "0" where the table has the number 0."""
    if (index := class_finder(classes)(name)) is not None:
        return classes[index]
    return as_code(name) if classes and all(type(label) is int for label in classes) else name


def as_code(name: Label) -> Label:
    return int(name) if isinstance(name, str) and _WHOLE_NUMBER.fullmatch(name) else name
