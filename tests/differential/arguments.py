"""Random arguments for any Keras class or function, chosen by the names of its parameters.

Nothing here knows which combinations are valid. The caller draws again if Keras rejects one.
"""

import inspect

FLAG = [True, False]
ACTIVATIONS = [
    None,
    "relu",
    "tanh",
    "sigmoid",
    "hard_sigmoid",
    "softmax",
    "elu",
    "selu",
    "softplus",
    "softsign",
    "gelu",
]
FLAGS = """use_bias center scale keepdims normalize use_scale mask_zero return_sequences return_state go_backwards
unroll reset_after zero_output_for_mask rms_scaling invert crop_to_aspect_ratio
pad_to_aspect_ratio approximate""".split()

# A number stands for each axis too, wherever Keras takes one for each.
CHOICES = {
    **dict.fromkeys(FLAGS, FLAG),
    **dict.fromkeys(["units", "filters", "output_dim", "n", "key_dim", "value_dim", "head_dim"], [2, 3, 4]),
    **dict.fromkeys(["num_heads", "num_query_heads", "num_key_value_heads", "groups", "depth_multiplier"], [1, 2]),
    **dict.fromkeys(["rate", "stddev", "dropout", "factor", "height_factor", "width_factor"], [0.2, 0.4]),
    **dict.fromkeys(["alpha", "negative_slope", "theta", "threshold", "offset", "b"], [0.1, 0.5, 1.5]),
    **dict.fromkeys(["height", "width", "output_size"], [2, 4, 9]),
    **dict.fromkeys(["input_dim", "num_classes", "num_tokens", "num_bins"], [9]),
    "kernel_size": [1, 2, 3, (3, 2), (1, 2, 3)],
    "pool_size": [2, 3, (3, 2)],
    "strides": [1, 2, 3, (1, 2)],
    "dilation_rate": [1, 2, (2, 1)],
    "output_padding": [None, 0, 1],
    "padding": ["valid", "same", "same", "causal"],
    "data_format": ["channels_last", "channels_last", "channels_first"],
    "size": [2, 3, (3, 2)],
    "cropping": [1, (0, 1), ((1, 0), (0, 2))],
    "interpolation": ["nearest", "bilinear", "bicubic"],
    "activation": ACTIVATIONS,
    "recurrent_activation": ["sigmoid", "hard_sigmoid"],
    "merge_mode": ["concat", "sum", "mul", "ave", None],
    "score_mode": ["dot", "concat"],
    "implementation": [1, 2],
    "axis": [-1, -1, 1, 2, -2, None, (1, 2)],
    "axes": [-1, 1, (1, 1), (2, 1), [1]],
    "shared_axes": [None, [1]],
    "attention_axes": [None, (1,)],
    "epsilon": [1e-9, 1e-3, 0.1],
    "max_value": [None, 0.4],
    "mask_value": [0.0],
    "target_shape": [(-1,), (-1, 2), (2, -1)],
    "dims": [(2, 1), (3, 1, 2), (2, 1, 3)],
    "value_range": [(0, 1)],
}

# Where a name means something else in one class or function, or in all that start so.
SPECIAL = {
    "ZeroPadding": {"padding": [1, (2, 1), ((0, 1), (2, 0)), (1, 0, 2)]},
    "Rescaling": {"scale": [0.5, -2.0]},
    "EinsumDense": {"equation": ["...x,xy->...y"], "output_shape": [3], "bias_axes": [None, "y"]},
    "Normalization": {"mean": [0.5], "variance": [2.0]},
    "MultiHeadAttention": {"output_shape": [None, (3,), (2, 2)]},
    "transpose": {"axes": [None, (0, 2, 1)]},
    "tensordot": {"axes": [1, 2, [[1], [1]]]},
    "resize": {"size": [(3, 5), (9, 4)]},
    "pad": {"mode": ["constant", "reflect", "symmetric"], "constant_values": [None, 1.5]},
}

FUNCTION_CHOICES = {
    **dict.fromkeys(["axis1", "axis2", "source", "destination"], [1, 2, -1]),
    **dict.fromkeys(["k", "kth", "block_size", "indices_or_sections", "shift", "q"], [2]),
    "dtype": ["float32", "int32", "bool"],
    "x_min": [-0.5],
    "x_max": [0.3],
    "fill_value": [2.5],
    "default": [0.5],
    "default_value": [0.5],
    "decimals": [0, 1],
    "ord": [None, 1, 2, "fro", float("inf")],
    "order": [1, 2],
    "repeats": [2, (1, 2, 1)],
    "newshape": [(-1, 2), (-1, 3, 8)],
    "shape": [(2, 6, 4), (2, 2, 3)],
    "start_indices": [(0, 1, 1)],
    "pad_width": [((0, 0), (1, 2), (0, 1))],
    "key": [(slice(None), -1), (Ellipsis, slice(None, None, -2)), (slice(None), None, slice(1, 4))],
    "subscripts": ["btd,bsd->bts", "...d,...d->..."],
}


def parameters_of(target):
    try:
        parameters = inspect.signature(target).parameters.values()
    except (TypeError, ValueError):
        return []
    return [each for each in parameters if each.kind != each.VAR_KEYWORD]


def draw(rng, name, target, extra):
    """Keyword arguments for `target`: all that it requires and that are known here, and about half of the others."""
    special = {key: values for prefix, row in SPECIAL.items() if name.startswith(prefix) for key, values in row.items()}
    choices = {**CHOICES, **extra, **special}
    return {
        each.name: rng.choice(choices[each.name])
        for each in parameters_of(target)
        if each.name in choices and (each.default is each.empty or rng.random() < 0.5)
    }


def text(name, options):
    """The call as it might be written, with only the class of any tensor or layer."""
    plain = (bool, int, float, str, tuple, slice, type(None))
    shown = (
        f"{key}={value!r}" if isinstance(value, plain) else f"{key}=<{type(value).__name__}>"
        for key, value in options.items()
    )
    return f"{name}({', '.join(shown)})"
