"""Memory-mapped Keras models that open in microseconds and predict without TensorFlow.

weightmap.convert("model.h5", "model.wmap")
model = weightmap.load("model.wmap")
y = model.predict(x)
"""

from weightmap import _native
from weightmap._compare import Comparison, Difference, compare
from weightmap._convert import convert, verify
from weightmap._errors import ConversionWarning, DamagedError, Error, LimitError, UnsupportedError
from weightmap._inputs import Port
from weightmap._model import Model, Predictor, load
from weightmap._pool import ModelPool, PoolStats
from weightmap._state import PredictorState

__version__: str = _native.version

__all__ = [
    "Comparison",
    "ConversionWarning",
    "DamagedError",
    "Difference",
    "Error",
    "LimitError",
    "Model",
    "ModelPool",
    "PoolStats",
    "Port",
    "Predictor",
    "PredictorState",
    "UnsupportedError",
    "compare",
    "convert",
    "load",
    "verify",
]
