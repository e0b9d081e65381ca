"""Reports the least work that each layer with a kernel needs at batch 1: operations, and bytes of weights read."""

import json
import math
import sys
from pathlib import Path
from typing import Any

from peer_benchmark.workers.keras_files import load_model


def products_of(layer: Any) -> list[tuple[int, int]]:
    positions = math.prod(layer.output_shape[1:-1]) if layer.weights else 0
    products = []
    for weight in layer.weights:
        if len(weight.shape) < 2:
            continue
        size = math.prod(weight.shape)
        if "recurrent_kernel" in weight.name:
            steps = layer.input_shape[1] - 1  # The first state is zero. Each later step needs the whole matrix again.
            products.append((2 * size * steps, weight.dtype.size * size * steps))
        else:
            products.append((2 * size * positions, weight.dtype.size * size))
    return products


def main(job: dict[str, Any]) -> dict[str, Any]:
    models = [load_model(Path(source)) for source in job["sources"]]
    return {
        "products": [product for model in models for layer in model.layers for product in products_of(layer)],
        "weight_bytes": sum(weight.nbytes for model in models for weight in model.get_weights()),
    }


if __name__ == "__main__":
    print(json.dumps(main(json.loads(sys.argv[1]))))
