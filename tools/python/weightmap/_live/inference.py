"""The one form that every kind of live model is given: a function from named tensors to named tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from weightmap._errors import UnsupportedError
from weightmap._inputs import Array


@dataclass
class Inference:
    """A model's computation outside training."""

    name: str
    function: Callable[..., Any]
    #: The positional and the keyword arguments of `function`, with a TensorSpec in the place of each input.
    arguments: tuple[Sequence[Any], Mapping[str, Any]]
    input_names: list[str]
    #: Whether the model states its inputs' shapes. If not, the specs have those of one call.
    shapes_are_declared: bool
    example: list[Array] | None = None
    #: For outputs that are not in a dict.
    output_names: Sequence[str] = ()
    keras_model: Any = None
    #: Every variable that the function reads or writes, once it has been traced.
    variables: Sequence[tf.Variable] | None = None

    @property
    def specs(self) -> list[tf.TensorSpec]:
        return [leaf for leaf in tf.nest.flatten(self.arguments) if isinstance(leaf, tf.TensorSpec)]

    def may_vary(self, spec: tf.TensorSpec, axis: int) -> bool:
        """Keras takes any batch size, though a Sequential without an Input declares that of its first call."""
        if not self.shapes_are_declared or spec.shape.rank is None:
            return True
        return spec.shape[axis] is None or (axis == 0 and self.keras_model is not None)

    def __call__(self, inputs: Sequence[tf.Tensor]) -> dict[str, tf.Tensor]:
        remaining = iter(inputs)
        positional, keywords = tf.nest.map_structure(
            lambda leaf: next(remaining) if isinstance(leaf, tf.TensorSpec) else leaf, self.arguments
        )
        result = self.function(*positional, **keywords)
        leaves = [(path, leaf) for path, leaf in leaves_of(result) if leaf is not None]
        if not leaves or any(isinstance(leaf, (tf.RaggedTensor, tf.SparseTensor)) for _, leaf in leaves):
            raise UnsupportedError(f"{self.name}: a model must return dense tensors, not {type(result).__name__}")
        stated = self.output_names if len(self.output_names) == len(leaves) else ()
        names = names_of_leaves([path for path, _ in leaves], stated, "output")
        return {name: tf.convert_to_tensor(leaf) for name, (_, leaf) in zip(names, leaves, strict=True)}


def as_array(tensor: tf.Tensor) -> Array:
    """A copy. Strings are objects, even a single one."""
    return np.array(tensor.numpy(), tensor.dtype.as_numpy_dtype)


def leaves_of(structure: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each leaf after the keys and positions that lead to it. Dicts are sorted, as by Keras and `tf.nest`."""
    if isinstance(structure, Mapping):
        items: list[tuple[Any, Any]] = [(str(key), structure[key]) for key in sorted(structure)]
    elif isinstance(structure, (list, tuple)):
        items = list(structure._asdict().items() if hasattr(structure, "_asdict") else enumerate(structure))
    else:
        yield path, structure
        return
    for key, item in items:
        yield from leaves_of(item, (*path, key))


def names_of_leaves(paths: list[tuple[Any, ...]], stated: Sequence[str], stem: str) -> list[str]:
    """A distinct name for each leaf: its keys if it lies in a dict, else its stated name, else a numbered `stem`."""
    names: list[str] = []
    for position, path in enumerate(paths):
        if any(isinstance(key, str) for key in path):
            wanted = "_".join(map(str, path))
        elif stated and not stated[position][:1].isdigit():
            wanted = stated[position]
        else:
            wanted = f"{stem}_{position}"
        name, repeats = wanted, 0
        while name in names:
            repeats += 1
            name = f"{wanted}_{repeats}"
        names.append(name)
    return names
