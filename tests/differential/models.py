"""The models to compare: one around each class and function of Keras, and random ones."""

import functools
import inspect
import re

import arguments
import formats
import numpy as np

BATCH = 2
ATTEMPTS = 12
SHAPES = {
    "vector": (4,),
    "square": (4, 4),
    "sequence": (6, 4),
    "image": (6, 8, 3),
    "features": (4, 6, 4),
    "volume": (4, 5, 4, 2),
}
TAKES_LIST = re.compile("(Add|Subtract|Multiply|Average|Maximum|Minimum|Concatenate|Dot|Attention|AdditiveAttention)$")
# What random models are made of. The other classes are mostly refused, which would hide the layers beside them.
COMMON = re.compile(
    r"(Conv|DepthwiseConv|SeparableConv|(Global)?(Max|Average)Pooling|UpSampling|ZeroPadding|Cropping)[12]D(Transpose)?$"
    r"|(Batch|Layer|Group|Unit|RMS)Normalization$|(Leaky|P)?ReLU$|(Dense|Activation|Softmax|Dropout|Flatten|Reshape"
    r"|Permute|RepeatVector|Masking|SimpleRNN|GRU|LSTM|Bidirectional|TimeDistributed|MultiHeadAttention|Rescaling)$|"
    + TAKES_LIST.pattern
)


class Unbuildable(Exception):
    """Keras rejected every attempt."""


def first_line(error):
    return f"{type(error).__name__}: {(str(error).strip().splitlines() or [''])[0][:160]}"


def clear_session(keras):
    """Keras 3 would also collect garbage, which takes longer than most cases."""
    takes_option = any(each.name == "free_memory" for each in arguments.parameters_of(keras.backend.clear_session))
    keras.backend.clear_session(**({"free_memory": False} if takes_option else {}))


def predict(model, inputs):
    outputs = model.predict_on_batch(inputs if len(inputs) > 1 else inputs[0])
    return [np.asarray(each) for each in (outputs if isinstance(outputs, (list, tuple)) else [outputs])]


def call_eagerly(model, inputs):
    return [each.numpy() for each in as_list(model(inputs if len(inputs) > 1 else inputs[0], training=False))]


def as_list(result):
    return list(result) if isinstance(result, (list, tuple)) else [result]


class Case:
    """A model under construction and then, after `finish`, its inputs and what Keras predicts for them."""

    def __init__(self, keras, rng):
        self.keras = keras
        self.rng = rng
        self.numbers = np.random.RandomState(rng.getrandbits(32))
        self.tensors = []
        self.shapes = []
        self.inputs = []
        self.steps = []

    def input(self, kind, free_length=False):
        if kind == "ids":
            array = self.numbers.randint(0, 9, (BATCH, 6)).astype("int32")
        else:
            array = self.numbers.normal(size=(BATCH, *SHAPES[kind])).astype("float32")
        if kind in ("ids", "sequence") and self.rng.random() < 0.7:
            array[0, 0] = array[1, 2] = array[1, -1] = 0  # Steps for a mask to find.
        shape = (None, *array.shape[2:]) if free_length and array.ndim > 2 else array.shape[1:]
        self.shapes.append(shape)
        self.inputs.append(array)
        self.tensors.append(self.keras.layers.Input(shape=shape, dtype=array.dtype.name))
        self.steps.append(f"{kind}{shape}")
        return self.tensors[-1]

    def make_layer(self, name):
        """The layer and its description."""
        layer_class = getattr(self.keras.layers, name)
        options = arguments.draw(self.rng, name, layer_class.__init__, {})
        held = {"Bidirectional": ["LSTM", "GRU", "SimpleRNN"], "RNN": ["LSTMCell", "GRUCell", "SimpleRNNCell"]}
        description = arguments.text(name, options)
        for parameter in arguments.parameters_of(layer_class.__init__):
            if parameter.name in ("layer", "cell"):
                inner = self.rng.choice(held.get(name, ["Dense", "Conv1D", "Conv1DTranspose", "Flatten", "GRU"]))
                options[parameter.name], inner_description = self.make_layer(inner)
                description += " of " + inner_description
        return layer_class(**options), description

    def apply_layer(self, name, x, y):
        """`y` is for the classes that take a second tensor."""
        layer, description = self.make_layer(name)
        parameters = [each.name for each in arguments.parameters_of(layer.call)]
        options = {
            key: True
            for key in ("use_causal_mask", "return_attention_scores")
            if key in parameters and self.rng.random() < 0.3
        }
        if "value" in parameters:
            result = layer(x, y, **options)
        else:
            result = layer([x, y] if TAKES_LIST.match(name) else x, **options)
        self.steps.append(description + (str(list(options)) if options else ""))
        return as_list(result)

    def apply_function(self, name, function, kind):
        x = self.input(kind)
        fresh = functools.partial(self.input, kind)
        tensors = {
            **dict.fromkeys(["x2", "y", "value", "output", "b"], fresh),
            "indices": lambda: self.keras.ops.mod(self.input("ids"), 5) - 1,
            "condition": lambda: x > 0,
            "condlist": lambda: [x > 0.5, x < 0],
            "choicelist": lambda: [fresh(), x],
            "xs": lambda: [x, fresh()],
        }
        options = arguments.draw(self.rng, name, function, arguments.FUNCTION_CHOICES)
        if name == "einsum":
            return as_list(function(options["subscripts"], x, fresh()))
        for each in arguments.parameters_of(function):
            is_needed = each.default is each.empty or name == "where"
            if is_needed and (each.name not in options or each.name == "b"):
                options[each.name] = tensors.get(each.name, lambda: x)()
        if name in ("concatenate", "stack"):
            options["xs" if "xs" in options else "x"] = [x, options.get("xs", [x])[-1]]
        self.steps.append(arguments.text(name, options))
        return as_list(function(**options))

    def finish(self, outputs):
        model = self.keras.models.Model(
            self.tensors if len(self.tensors) > 1 else self.tensors[0], outputs if len(outputs) > 1 else outputs[0]
        )
        return self.record(model)

    def record(self, model):
        model.set_weights([self.draw_weight(old) for old in model.get_weights()])
        for layer in model.layers:
            getattr(layer, "finalize_state", lambda: None)()  # Normalization computes with copies of its weights.
        self.model = model
        self.outputs = predict(model, self.inputs)
        self.description = " -> ".join(self.steps)
        return self

    def draw_weight(self, old):
        """Far from its default. What starts as ones may be a variance, so it stays positive, and is sometimes tiny."""
        old = np.asarray(old)
        if old.dtype.kind != "f":
            return old
        if (old == 1).all():
            return (self.numbers.uniform(0.1, 1.5, old.shape) * self.rng.choice([1, 1, 1, 1e-5])).astype(old.dtype)
        return self.numbers.uniform(-0.6, 0.6, old.shape).astype(old.dtype)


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


def kinds_for(name):
    rank = re.search(r"(\d)D", name)
    if rank:
        return [["sequence"], ["image", "features"], ["volume"]][int(rank.group(1)) - 1] + ["volume"] * ("LSTM" in name)
    if re.search("Embedding|Lookup|Hash|Encoding", name):
        return ["ids"]
    if re.search("Rand|Crop|Resizing|Mix|Contrast|Equaliz|Solariz", name):
        return ["image"]
    return (
        ["sequence"]
        if re.search("RNN|GRU|LSTM|Bidirectional", name)
        else ["vector", "sequence", "sequence", "features"]
    )


@retrying
def around_layer(case, name):
    kind = case.rng.choice(kinds_for(name))
    x = case.input(kind)
    takes_two = TAKES_LIST.match(name) or "Attention" in name
    return case.finish(case.apply_layer(name, x, case.input(kind) if takes_two else None))


@retrying
def around_function(case, name, function):
    kinds = ["image"] if "image" in function.__module__ else ["sequence", "sequence", "square", "features", "ids"]
    return case.finish(case.apply_function(name, function, case.rng.choice(kinds)))


@retrying
def random_model(case, names):
    rng, layers = case.rng, case.keras.layers
    kind = rng.choice(["ids", "sequence", "sequence", "image", "features"])
    x = case.input(kind, free_length=rng.random() < 0.25)
    if kind == "ids":
        x = layers.Embedding(9, 4, mask_zero=rng.random() < 0.8)(x)
    elif kind == "sequence" and rng.random() < 0.6:
        x = layers.Masking()(x)
    made, others = [x], []
    length = rng.randint(2, 6)
    for _ in range(10 * length):
        name = rng.choice(names)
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


def layer_names(keras):
    """Each class under one name, its own if `keras.layers` has that."""
    classes = {}
    for name, member in inspect.getmembers(keras.layers, inspect.isclass):
        is_layer = issubclass(member, keras.layers.Layer)
        if is_layer and (member not in classes or name == member.__name__):
            classes[member] = name
    return sorted(classes.values())


def all_cases(keras, seed, count):
    """Yields each case's name, and a function that builds it from a `random.Random`."""
    names = layer_names(keras)
    for name in names:
        yield f"layer-{name}-{seed}", functools.partial(around_layer, keras, name)
    for module in (keras.ops, keras.ops.image) if formats.is_keras3(keras) else ():
        for name, function in inspect.getmembers(module, inspect.isfunction):
            yield f"ops-{name}-{seed}", functools.partial(around_function, keras, name, function)
    common = [name for name in names if COMMON.match(name)]
    for number in range(count):
        yield f"random-{number}-{seed}", functools.partial(random_model, keras, common)
