"""One model under construction, with its inputs and a description of its steps."""

import functools
import inspect
import re

import arguments
import inputs
import numpy as np
import running

TAKES_LIST = re.compile(
    "(Add|Subtract|Multiply|Average|Maximum|Minimum|Concatenate|Dot|Attention|AdditiveAttention|HashedCrossing)$"
)
HELD = {
    "Bidirectional": ["LSTM", "GRU", "SimpleRNN"],
    "RNN": ["LSTMCell", "GRUCell", "SimpleRNNCell"],
    "SpectralNormalization": ["Dense", "Conv1D", "Conv2D"],
    "TimeDistributed": ["Dense", "Conv1D", "Conv1DTranspose", "Flatten", "GRU"],
    "Pipeline": ["Rescaling", "Dense", "Dropout", "Discretization"],
}
# With one of these options, a layer needs no `adapt`.
GIVEN_STATE = {"vocabulary", "bin_boundaries", "bins", "mean", "variance"}


@functools.lru_cache(maxsize=None)
def layer_classes(keras):
    """Each class under one name, its own if `keras.layers` has that."""
    preprocessing = getattr(getattr(keras.layers, "experimental", None), "preprocessing", keras.layers)
    names = {}
    for module in (keras.layers, preprocessing):
        for name, member in inspect.getmembers(module, inspect.isclass):
            if issubclass(member, keras.layers.Layer) and (member not in names or name == member.__name__):
                names[member] = name
    return {name: member for member, name in names.items()}


class Case:
    """After `finish` or `record`, it has the `model`, what Keras computes as `outputs`, and a `description`."""

    def __init__(self, keras, rng):
        self.keras = keras
        self.rng = rng
        self.numbers = np.random.RandomState(rng.getrandbits(32))
        self.tensors = []
        self.shapes = []
        self.inputs = []
        self.steps = []

    def input(self, kind, free_length=False):
        self.steps.append(kind + " of any length" * free_length)
        return self.feed(inputs.draw(self.numbers, kind), free_length)

    def feed(self, array, free_length=False):
        shape = (None, *array.shape[2:]) if free_length and array.ndim > 2 else array.shape[1:]
        dtype = "string" if array.dtype.kind == "U" else array.dtype.name
        # A signature sorts its inputs by name.
        self.tensors.append(self.keras.layers.Input(shape=shape, dtype=dtype, name=f"given_{len(self.inputs)}"))
        self.shapes.append(shape)
        self.inputs.append(array)
        return self.tensors[-1]

    def make_layer(self, name, kind=None):
        """The layer and its description. With the `kind` of its input, it is adapted if it needs that."""
        layer_class = layer_classes(self.keras)[name]
        options = arguments.draw(self.rng, name, layer_class.__init__, {})
        description = arguments.text(name, options)
        for parameter in arguments.parameters_of(layer_class.__init__):
            if parameter.name in ("layer", "cell", "layers"):
                inner, inner_description = self.make_layer(self.rng.choice(HELD.get(name, ["Dense"])), kind)
                options[parameter.name] = [inner] if parameter.name == "layers" else inner
                description += " of " + inner_description
        layer = layer_class(**options)
        if kind and re.search("Lookup|Vectorization|Discretization", name) and not GIVEN_STATE & set(options):
            suited = inputs.kinds_for(name)[0] if options.get("invert") else kind
            sample = inputs.draw(self.numbers, suited, rows=4)
            reserved = np.isin(sample, ["[UNK]"] if sample.dtype.kind == "U" else [-1, 99])
            layer.adapt(running.as_tensor(np.where(reserved, sample.flat[0], sample)))
            description += " adapted"
        return layer, description

    def apply_layer(self, name, x, y, kind=None):
        """`y` is for the classes that take a second tensor."""
        layer, description = self.make_layer(name, kind)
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
        if hasattr(layer, "enable_lora") and not layer.lora_enabled and self.rng.random() < (0.25 if kind else 0.03):
            layer.enable_lora(2)
            description += " with enable_lora"
        self.steps.append(description + (str(list(options)) if options else ""))
        return running.as_list(result)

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
            self.steps.append(f"einsum({options['subscripts']})")
            return running.as_list(function(options["subscripts"], x, fresh()))
        options.update(self.tensor_arguments(name, x, options, fresh))
        for each in arguments.parameters_of(function):
            is_needed = each.default is each.empty or name == "where"
            if is_needed and (each.name not in options or each.name == "b"):
                options[each.name] = tensors.get(each.name, lambda: x)()
        if name in ("concatenate", "stack"):
            options["xs" if "xs" in options else "x"] = [x, options.get("xs", [x])[-1]]
        self.steps.append(arguments.text(name, options))
        return running.as_list(function(**options))

    def tensor_arguments(self, name, x, options, fresh):
        """For the functions whose tensors must fit each other in a way of their own."""
        if name == "take_along_axis":
            axis = options["axis"] = self.rng.choice([1, -1])
            shape = [inputs.BATCH] + [self.rng.choice([length, length, 1]) for length in x.shape[1:]]
            shape[axis] = 3
            return {"indices": self.feed(self.numbers.randint(self.rng.choice([0, -4]), 4, shape).astype("int32"))}
        if name == "dot_product_attention":
            _, steps, heads, _ = x.shape
            scores = self.numbers.normal(size=(inputs.BATCH, heads, steps, steps)).astype("float32")
            extras = {"bias": scores, "mask": scores > -0.3}
            return {"key": fresh(), **{key: self.feed(each) for key, each in extras.items() if self.rng.random() < 0.4}}
        return {}

    def finish(self, outputs):
        return self.record(self.keras.models.Model(running.lone(self.tensors), running.lone(outputs)))

    def record(self, model):
        self.draw_weights(model)
        self.model = model
        self.outputs = running.call(model, self.inputs)
        if any(each.dtype.kind not in "biufU" for each in self.outputs):
            raise TypeError("an output is no array of real numbers or strings")
        self.description = " -> ".join(self.steps)
        return self

    def draw_weights(self, model):
        # What `adapt` left in a lookup or a Discretization must go on fitting its vocabulary or boundaries.
        if any(step.endswith("adapted") or "vocabulary=" in step for step in self.steps):
            return
        model.set_weights([self.draw_weight(old) for old in model.get_weights()])
        for layer in model.layers:
            if type(layer).__name__ == "Normalization" and hasattr(layer, "finalize_state"):
                layer.finalize_state()  # It computes with copies of its weights.

    def draw_weight(self, old):
        """Far from its default. What starts as ones may be a variance, so it stays positive, and is sometimes tiny."""
        old = np.asarray(old)
        if old.dtype.kind != "f":
            return old
        if (old == 1).all():
            return (self.numbers.uniform(0.1, 1.5, old.shape) * self.rng.choice([1, 1, 1, 1e-5])).astype(old.dtype)
        return self.numbers.uniform(-0.6, 0.6, old.shape).astype(old.dtype)
