"""The state of a stream, outside any predictor."""

from __future__ import annotations

from collections.abc import Callable

from weightmap import _native


class PredictorState:
    """What `Predictor.take_state` gives: the state of RNNs, the history of convolutions, and variables.

    It never changes, and can be copied and pickled. A new one is the start of a stream, and fits every predictor.
    """

    __module__ = "weightmap"
    __slots__ = ("_native",)

    def __init__(self) -> None:
        self._native = _native.State()

    @classmethod
    def _holding(cls, native: _native.State) -> PredictorState:
        state = cls.__new__(cls)
        state._native = native
        return state

    @property
    def nbytes(self) -> int:
        """The size of the numbers that it holds."""
        return self._native.size_bytes()

    def to_bytes(self) -> bytes:
        """With a checksum, for another process that runs the same release."""
        return self._native.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> PredictorState:
        """Raises `DamagedError` for bytes that `to_bytes` did not give, `UnsupportedError` for another release's."""
        return cls._holding(_native.State.from_bytes(memoryview(data).tobytes()))

    def __reduce__(self) -> tuple[Callable[[bytes], PredictorState], tuple[bytes]]:
        return PredictorState.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<weightmap.PredictorState of {self.nbytes} bytes>"
