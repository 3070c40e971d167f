"""A value that is costly to load, and may never be needed."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Deferred(Generic[Value]):
    def __init__(self, load: Callable[[], Value]) -> None:
        self._load, self._loaded, self._lock = load, list[Value](), threading.Lock()

    @classmethod
    def of(cls, value: Value) -> "Deferred[Value]":
        return cls(lambda: value)

    def get(self) -> Value:
        with self._lock:
            if not self._loaded:
                self._loaded.append(self._load())
            return self._loaded[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred.of, (self.get(),)
