"""The models to compare: some around each class and function of Keras, and random ones."""

import functools
import inspect
import re

import formats
import inputs
from case import TAKES_LIST, Case, layer_classes

ATTEMPTS = 30
# What random models are made of. The other classes need special inputs, or do nothing outside training.
COMMON = re.compile(
    r"(Conv|DepthwiseConv|SeparableConv|(Global)?(Max|Average)Pooling|UpSampling|ZeroPadding|Cropping)[12]D(Transpose)?$"
    r"|(Batch|Layer|Group|Unit|RMS)Normalization$|(Leaky|P)?ReLU$|(Dense|Activation|Softmax|Dropout|Flatten|Reshape"
    r"|Permute|RepeatVector|Masking|SimpleRNN|GRU|LSTM|Bidirectional|TimeDistributed|MultiHeadAttention|Rescaling"
    r"|GroupQueryAttention|AdaptiveAveragePooling1D|AdaptiveMaxPooling2D|LocallyConnected1D)$|(?!Hashed)"
    + TAKES_LIST.pattern
)


class Unbuildable(Exception):
    """Keras rejected every attempt."""


def first_line(error):
    return f"{type(error).__name__}: {(str(error).strip().splitlines() or [''])[0][:160]}"


def retrying(build):
    def attempt(keras, *parameters):
        *parameters, rng = parameters
        for _ in range(ATTEMPTS):
            try:
                return build(Case(keras, rng), *parameters)
            except Exception as error:  # Keras has no one exception for "invalid".
                last = first_line(error)
        raise Unbuildable(last)

    return attempt


@retrying
def around_layer(case, name):
    kinds = inputs.kinds_for(name)
    kind = case.rng.choice(kinds)
    x = case.input(kind)
    y = None
    if TAKES_LIST.match(name) or "Attention" in name:
        y = case.input(case.rng.choice(kinds) if name == "HashedCrossing" else kind)
    return case.finish(case.apply_layer(name, x, y, kind))


@retrying
def around_function(case, name, function):
    if "image" in function.__module__:
        kinds = ["volume"] if name.endswith("3d") else ["image"]
    elif name == "dot_product_attention":
        kinds = ["features"]
    else:
        kinds = ["sequence", "sequence", "square", "features", "ids"]
    return case.finish(case.apply_function(name, function, case.rng.choice(kinds)))


def fits(name, tensor):
    """False where the name alone shows that Keras would reject the tensor, which it is slow to do."""
    rank = re.search(r"(\d)D", name)
    if rank:
        return len(tensor.shape) == int(rank.group(1)) + 2
    return len(tensor.shape) == 3 or not re.search("RNN|GRU|LSTM|Bidirectional", name)


@retrying
def random_model(case, names):
    rng, layers = case.rng, case.keras.layers
    kind = rng.choice(["ids", "sequence", "sequence", "image", "features"])
    x = case.input(kind, free_length=rng.random() < 0.25)
    if kind == "ids":
        mask_zero = rng.random() < 0.8
        x = layers.Embedding(9, 4, mask_zero=mask_zero)(x)
        case.steps.append(f"Embedding(mask_zero={mask_zero})")
    elif kind == "sequence" and rng.random() < 0.6:
        x = layers.Masking()(x)
        case.steps.append("Masking()")
    made, others = [x], []
    length = rng.randint(2, 6)
    for _ in range(10 * length):
        name = rng.choice([each for each in names if fits(each, made[-1])])
        partner = rng.choice([each for each in made if len(each.shape) == len(made[-1].shape)])
        try:
            result, *rest = case.apply_layer(name, made[-1], partner)
        except Exception:
            continue
        made.append(result)
        others += rest
        if len(made) > length:
            break
    outputs = [made[-1], *others]
    wrapping = rng.choice(["none", "none", "nested", "sequential"])
    case.steps.append(wrapping)
    if wrapping == "none":
        return case.finish(outputs)
    inner = case.keras.models.Model(case.tensors[0], outputs[0])
    if wrapping == "sequential":
        return case.record(case.keras.models.Sequential([inner, layers.Dense(2)]))
    outer = layers.Input(shape=case.shapes[0], dtype=case.inputs[0].dtype.name)
    case.tensors = [outer]
    return case.finish([layers.Dense(2)(inner(outer))])


def all_cases(keras, seed, variants, count):
    """Yields each case's name, and a function that builds it from a `random.Random`."""
    names = sorted(layer_classes(keras))
    for variant in range(variants):
        for name in names:
            yield f"layer-{name}-{variant}-{seed}", functools.partial(around_layer, keras, name)
        for module in (keras.ops, keras.ops.image) if formats.is_keras3(keras) else ():
            for name, function in inspect.getmembers(module, inspect.isfunction):
                yield f"ops-{name}-{variant}-{seed}", functools.partial(around_function, keras, name, function)
    common = [name for name in names if COMMON.match(name)]
    for number in range(count):
        yield f"random-{number}-{seed}", functools.partial(random_model, keras, common)
