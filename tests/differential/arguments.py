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
pad_to_aspect_ratio approximate unit_forget_bias pad_to_max_tokens power_to_db periodic expand_dims sorted is_causal
tie_weights""".split()
RARE = [False, False, True]
WORDS = ["the", "cat", "Sat", "on", "café", "naïve", "東京", "кот", "it's", "the cat", "a", "t"]
KEYS = [3, 12, 7, 1000, -5, 2**33 + 7]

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
    "recurrent_activation": ["sigmoid", "sigmoid", "hard_sigmoid", "hard_sigmoid", "softmax"],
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
    "renorm": FLAG,
    "lora_rank": [None, None, 2],
    "lora_alpha": [None, 3],
    "power_iterations": [1, 3],
    "max_number": [3],
    "output_mode": ["int", "one_hot", "multi_hot", "count"],
    **dict.fromkeys(["bin_boundaries", "bins"], [[-0.5, 0.0, 0.7], [0.1], [-1.0, 0.0, 0.0, 2.0]]),
    "salt": [None, 133, [7, 2**40]],
    "max_tokens": [None, 16, 24],
    "num_oov_indices": [1, 1, 2, 3, 0],
    "oov_method": ["floormod", "farmhash"],
    "fft_length": [16, 32, 24],
    "window": ["hann", "hamming"],
}

# Where a name means something else in one class or function, or in all that start so.
SPECIAL = {
    "ZeroPadding": {"padding": [1, (2, 1), ((0, 1), (2, 0)), (1, 0, 2)]},
    "Rescaling": {"scale": [0.5, -2.0]},
    "EinsumDense": {"equation": ["...x,xy->...y"], "output_shape": [3], "bias_axes": [None, "y"]},
    "Normalization": {"mean": [0.5], "variance": [2.0]},
    "ConvLSTM": {"kernel_size": [1, 2, 3], "strides": [1, 2], "dilation_rate": [1, 1, 2], "padding": ["valid", "same"]},
    "LocallyConnected": {"padding": ["valid", "valid", "same"], "implementation": [1, 2, 3]},
    "Group": {"num_query_heads": [2, 4]},
    "Adaptive": {"output_size": [1, 2, 3, 4, (3, 2), (2, 3, 1)]},
    "MelSpectrogram": {
        "sequence_stride": [4, 7],
        "sequence_length": [None, 12, 16],
        "sampling_rate": [8000, 16000],
        "num_mel_bins": [3, 5],
        "min_freq": [0.0, 300.0],
        "max_freq": [None, 3000.0],
        "top_db": [80.0, 10.0],
        "mag_exp": [1.0, 2.0],
        "min_power": [1e-10, 0.5],
        "ref_power": [1.0, 3.0],
    },
    "STFTSpectrogram": {
        "mode": ["log", "magnitude", "psd", "real", "imag", "angle", "stft"],
        "frame_length": [8, 12, 16],
        "frame_step": [None, 3, 4],
        "scaling": ["density", "spectrum"],
        "padding": ["valid", "same"],
    },
    "CategoryEncoding": {"output_mode": ["one_hot", "multi_hot", "count", "binary"], "max_tokens": [9, 12]},
    "Hash": {"num_bins": [2, 9, 31], "mask_value": [None, 0, "", "cat"]},
    "IntegerLookup": {
        "vocabulary": [KEYS],
        "invert": RARE,
        "mask_token": [None, 0],
        "mask_value": [0],
        "oov_token": [-1, 99],
        "output_mode": ["int", "int", "one_hot", "multi_hot", "count", "tf_idf"],
    },
    "StringLookup": {
        "vocabulary": [WORDS],
        "invert": RARE,
        "mask_token": [None, "", "[MASK]"],
        "oov_token": ["[UNK]", "?"],
        "output_mode": ["int", "int", "one_hot", "multi_hot", "count", "tf_idf"],
    },
    "TextVectorization": {
        "vocabulary": [WORDS],
        "standardize": [None, "lower", "strip_punctuation", "lower_and_strip_punctuation"],
        "split": [None, "whitespace", "whitespace", "character"],
        "ngrams": [None, 2, 3, (1, 3), (2,)],
        "output_mode": ["int", "int", "multi_hot", "count", "tf_idf", "binary", "tf-idf"],
        "output_sequence_length": [None, 3, 12],
    },
    "top_k": {"k": [1, 2, 4]},
    "extract_patches": {"padding": ["valid", "same"], "dilation_rate": [1, 1, 2, (2, 1)]},
    "dot_product_attention": {"scale": [None, 0.3]},
    "extract_sequences": {"sequence_length": [2], "sequence_stride": [1, 2]},
    "rearrange": {"pattern": ["b t d -> b d t"]},
    "MultiHeadAttention": {"output_shape": [None, (3,), (2, 2)]},
    "transpose": {"axes": [None, (0, 2, 1)]},
    "tensordot": {"axes": [1, 2, [[1], [1]]]},
    "resize": {"size": [(3, 5), (9, 4)]},
    "pad": {"mode": ["constant", "reflect", "symmetric"], "constant_values": [None, 1.5]},
}

# Always drawn, since their defaults are invalid or suit only large inputs.
ALWAYS = set("num_tokens fft_length frame_length sequence_stride num_mel_bins".split())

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
    options = {
        each.name: rng.choice(choices[each.name])
        for each in parameters_of(target)
        if each.name in choices and (each.default is each.empty or each.name in ALWAYS or rng.random() < 0.5)
    }
    if options.get("output_mode") == "tf_idf" and "vocabulary" in options:
        options["idf_weights"] = [rng.uniform(0.2, 2) for _ in options["vocabulary"]]
    return options


def text(name, options):
    """The call as it might be written, with only the class of any tensor or layer."""
    plain = (bool, int, float, str, tuple, slice, type(None))
    shown = (
        f"{key}={value!r}" if isinstance(value, plain) else f"{key}=<{type(value).__name__}>"
        for key, value in options.items()
    )
    return f"{name}({', '.join(shown)})"
