"""Models and predictors."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn, cast

import numpy as np

from weightmap import _native
from weightmap._arguments import Paging, Path, byte_count, encoded, whole_number
from weightmap._dtypes import numpy_dtype
from weightmap._errors import DamagedError, Error
from weightmap._inputs import Array, Port, prepare
from weightmap._progress import ProgressBar
from weightmap._state import PredictorState


def load(
    path: Path, paging: Paging = "lazy", threads: int | None = None, max_scratch_bytes: int | None = None
) -> Model:
    """Maps a container. No weight is read or copied unless `paging` asks for it.

    `paging` says when the weights come into memory: "lazy" when touched, "background" from now on, "prefault"
    before this returns, "lock" the same and never evicted, "read" as a private copy. `threads` is the most that a
    prediction uses; by default one per CPU that the process may use. A prediction that needs more scratch memory than
    `max_scratch_bytes`, by default 8 GiB, raises `LimitError`.
    """
    count = 0 if threads is None else whole_number("threads", threads, minimum=0)
    max_scratch = byte_count("max_scratch_bytes", max_scratch_bytes)
    return Model(_native.open(path, paging, count, max_scratch), paging, count, max_scratch)


class _Ports(NamedTuple):
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    input_aliases: tuple[str, ...]  # Not a field of `Port`, which callers unpack into three names.


class Model(Mapping[str, Array]):
    """A read-only mapping of tensor names to NumPy views of the file, which can also predict. Made by `load`.

    It is safe to share between threads. It pickles as its path and content hash.
    """

    __slots__ = ("__weakref__", "_max_scratch", "_native", "_paging", "_port_cache", "_threads")

    def __init__(self, native: _native.Model, paging: Paging, threads: int, max_scratch: int | None = None) -> None:
        self._native = native
        self._paging = paging
        self._threads = threads
        self._max_scratch = max_scratch
        self._port_cache: _Ports | None = None

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: object = None,
        *,
        timeout: float | None = None,
        return_dict: bool = False,
    ) -> Any:
        """Returns an array, or a list of them if the model has several outputs, or with `return_dict` a dict by name.

        `x` is an array, or a list or a dict by name of them, each with all the axes that `inputs` shows, or a
        pandas DataFrame with a column for each input. Strings are `str` or `bytes`, and come back as `str`.
        `batch_size` is the number of examples computed at a time; by default it is chosen by their size. No state
        lasts between calls: see `predictor`. For a long batch, `verbose` draws a bar on standard error if it is 1, one
        line at the end if 2, and with "auto" a bar where someone can see it. The GIL is released meanwhile. A run that
        is not over after `timeout` seconds raises `TimeoutError`.
        """
        size = 0 if batch_size is None else whole_number("batch_size", batch_size)
        if verbose:
            with ProgressBar(verbose) as progress:
                result = self._run(x, size, timeout, progress)
        else:
            result = self._run(x, size, timeout, None)
        return self._by_name(result) if return_dict else result

    def __call__(self, x: Any, training: bool | None = False, *, return_dict: bool = False) -> Any:
        """`predict`, as a Keras model is called."""
        if training:
            raise ValueError("weightmap only predicts, so training must be False")
        return self.predict(x, return_dict=return_dict)

    def summary(self, print_fn: Callable[[str], object] | None = None) -> None:
        """Prints the inputs, the outputs, and each layer's operations and parameters. It reads no weight."""
        from weightmap._summary import summary_lines

        for line in summary_lines(self):
            (print_fn or print)(line)

    def predictor(self, streaming: bool = False) -> Predictor:
        """A stream of its own, in which a stateful model keeps its state from call to call.

        With `streaming`, so does every RNN and causal convolution, and a sequence fed in chunks along axis 1 gives what
        the whole would. That is refused where the graph makes it untrue, as with a backward RNN.
        """
        return Predictor(self, streaming)

    def get_weights(self) -> list[Array]:
        """Read-only views in Keras's order, as `set_weights` takes them. Warns if that order is unknown."""
        if "weight_order" in self.metadata:
            message = f"{self.path}: these weights may not be in Keras's order; convert them with architecture="
            warnings.warn(message, stacklevel=2)
        count = int(self.metadata.get("weight_count", len(self)))
        return [self[name] for name in self._native.names()[:count]]

    @property
    def inputs(self) -> tuple[Port, ...]:
        """What `predict` takes. Raises `UnsupportedError`, with the reason, if the model cannot predict."""
        return self._ports().inputs

    @property
    def outputs(self) -> tuple[Port, ...]:
        """What `predict` returns."""
        return self._ports().outputs

    @property
    def path(self) -> str:
        """The absolute path that the file had when it was loaded."""
        return os.fsdecode(self._native.path())

    @property
    def content_hash(self) -> str:
        """Identifies the content; the same as `weightmap inspect` shows."""
        return f"{self._native.content_hash():016x}"

    @property
    def metadata(self) -> dict[str, str]:
        """What the converter recorded, such as the kind of the source."""
        return self._native.metadata()

    @property
    def attachments(self) -> dict[str, memoryview]:
        """Files kept from the source, such as the Keras config, as views of the container."""
        whole = memoryview(self._native)
        return {name: whole[start : start + size] for name, start, size in self._native.attachments()}

    def verify(self, name: str | None = None) -> None:
        """Reads the whole file, or one tensor, and raises `DamagedError` if it fails its checksum."""
        self._native.verify(self._tensor_name(name))

    def prefetch(self, name: str | None = None) -> None:
        """Brings the model, or one tensor, into memory."""
        self._native.prefetch(self._tensor_name(name))

    def evict(self, name: str | None = None) -> None:
        """Asks the system to drop the model, or one tensor, from memory. Views stay valid."""
        self._native.evict(self._tensor_name(name))

    def resident_bytes(self, name: str | None = None) -> int | None:
        """How much of the model, or of one tensor, is in memory; None where the kernel won't tell."""
        return self._native.resident_bytes(self._tensor_name(name))

    def __getitem__(self, name: str) -> Array:
        """A read-only view, which keeps the mapping alive. Weights in 8 bits come as a read-only copy in float32."""
        found = self._native.locate(encoded(name)) if isinstance(name, str) else None
        if found is None:
            raise KeyError(name)
        dtype, shape, offset = found
        if dtype == "qint8":
            return np.ndarray(shape, np.float32, self._native.read_floats(encoded(name)))
        return np.ndarray(shape, numpy_dtype(dtype), cast(memoryview, self._native), offset)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._native.locate(encoded(name)) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self._native.names())

    def __len__(self) -> int:
        return len(self._native)

    def __eq__(self, other: object) -> bool:
        return self.content_hash == other.content_hash if isinstance(other, Model) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._native.content_hash())

    def __repr__(self) -> str:
        return f"<weightmap.Model {self.path!r}: {len(self)} tensors>"

    def __reduce__(self) -> tuple[Any, ...]:
        limit = () if self._max_scratch is None else (self._max_scratch,)  # Older releases take four arguments.
        return _unpickle, (self.path, self.content_hash, self._paging, self._threads, *limit)

    def __copy__(self) -> Model:
        return self

    def __deepcopy__(self, memo: object) -> Model:
        return self

    def _run(self, x: Any, size: int, timeout: float | None, progress: ProgressBar | None) -> Any:
        result = self._native.run(x, size, False, timeout, progress)
        return self._native.run(self._prepare(x), size, True, timeout, progress) if result is None else result

    def _by_name(self, result: Any) -> dict[str, Array]:
        named: dict[str, Array] = {}
        arrays = result if isinstance(result, list) else [result]
        for position, (port, array) in enumerate(zip(self.outputs, arrays, strict=True)):
            name = port.name
            while name in named:  # One layer may give several outputs.
                name += f"_{position}"
            named[name] = array
        return named

    def _tensor_name(self, name: str | None) -> bytes | None:
        if name is not None and name not in self:
            raise KeyError(name)
        return None if name is None else encoded(name)

    def _ports(self) -> _Ports:
        if self._port_cache is None:
            inputs, outputs = self._native.ports()
            self._port_cache = _Ports(
                tuple(Port(*port[:3]) for port in inputs),
                tuple(Port(*port[:3]) for port in outputs),
                tuple(port[3] for port in inputs),
            )
        return self._port_cache

    def _prepare(self, x: Any) -> list[Array]:
        ports = self._ports()
        return prepare(x, ports.inputs, ports.input_aliases)


class Predictor:
    """One stream of predictions, with its state, for one thread at a time. Made by `Model.predictor`."""

    __slots__ = ("_model", "_runner")

    def __init__(self, model: Model, streaming: bool = False) -> None:
        model._ports()  # If unpickling could not load the file, this raises the reason.
        self._model = model
        self._runner = _native.Runner(model._native, bool(streaming))

    @property
    def model(self) -> Model:
        """The model that this predictor runs, which stays the same if its file is replaced."""
        return self._model

    def predict(self, x: Any, *, timeout: float | None = None, return_dict: bool = False) -> Any:
        """As `Model.predict`, going on from the state that the last call left. A failed call leaves it as it was."""
        result = self._runner.run(x, False, timeout)
        if result is None:
            result = self._runner.run(self._model._prepare(x), True, timeout)
        return self._model._by_name(result) if return_dict else result

    __call__ = predict

    def reset(self) -> None:
        """Forgets the state."""
        self._runner.reset()

    def take_state(self) -> PredictorState:
        """Moves the state out, which leaves the predictor as `reset` does."""
        return PredictorState._holding(self._runner.take_state())

    def put_state(self, state: PredictorState) -> None:
        """Goes on from `state`, which stays usable. It must come from the same model, with the same `streaming`."""
        if not isinstance(state, PredictorState):
            raise TypeError(f"expected a PredictorState, as take_state returns, found {type(state).__name__}")
        self._runner.put_state(state._native)


class _Unavailable:
    """Stands in for a file that a worker could not load, and raises the reason at any use."""

    def __init__(self, reason: Exception) -> None:
        self._reason = reason

    def __getattr__(self, name: str) -> NoReturn:
        raise self._reason

    def __len__(self) -> NoReturn:
        raise self._reason


def _load_same(path: str, content_hash: str, paging: Paging, threads: int, max_scratch: int | None) -> Model:
    model = load(path, paging, threads, max_scratch)
    if model.content_hash != content_hash:
        raise DamagedError(
            f"{path}: the content on {os.uname().nodename} differs from the model that was pickled: "
            f"expected the hash {content_hash}, found {model.content_hash}"
        )
    return model


def _unpickle(path: str, content_hash: str, paging: Paging, threads: int, max_scratch: int | None = None) -> Model:
    """Pickles on disk refer to this function, so it must keep its name and take their arguments."""
    try:
        return _load_same(path, content_hash, paging, threads, max_scratch)
    except (Error, OSError) as reason:
        # A worker of multiprocessing.Pool that fails while unpickling loses its task, and the pool waits forever.
        # There the first use fails instead, which reaches the caller.
        multiprocessing = sys.modules.get("multiprocessing")
        if multiprocessing is None or multiprocessing.parent_process() is None:
            raise
        return Model(cast(_native.Model, _Unavailable(reason)), paging, threads, max_scratch)
