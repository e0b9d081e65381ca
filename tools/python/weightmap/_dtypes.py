"""NumPy's dtypes for a container's."""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from weightmap._errors import UnsupportedError


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "unknown":
        raise UnsupportedError("this dtype needs a newer weightmap")
    if name == "string":
        return np.dtype(object)
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError as missing:
        raise UnsupportedError("NumPy needs ml_dtypes to show a bfloat16 tensor: pip install ml_dtypes") from missing
    return cast("np.dtype[Any]", np.dtype(ml_dtypes.bfloat16))
