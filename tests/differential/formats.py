"""The ways to save a model. Each gives the arguments of `weightmap convert`, and a function that loads it in Keras."""


def is_keras3(keras):
    return hasattr(keras, "ops")


def save_whole(keras, model, path):
    model.save(str(path))
    return [path], lambda: keras.models.load_model(str(path), compile=False)


def save_weights(keras, model, path):
    architecture = path.with_name("model.json")
    architecture.write_text(model.to_json())
    model.save_weights(str(path))

    def load():
        loaded = keras.models.model_from_json(architecture.read_text())
        loaded.load_weights(str(path))
        return loaded

    return [path, "--architecture", architecture], load


SAVERS = {
    "h5": lambda keras, model, folder: save_whole(keras, model, folder / "model.h5"),
    "keras": lambda keras, model, folder: save_whole(keras, model, folder / "model.keras"),
    "saved-model": lambda keras, model, folder: save_whole(keras, model, folder / "saved"),
    "weights": lambda keras, model, folder: save_weights(keras, model, folder / "model.weights.h5"),
    "checkpoint": lambda keras, model, folder: save_weights(keras, model, folder / "model.ckpt"),
}


def available(keras):
    if is_keras3(keras):
        return ["h5", "keras", "weights"]
    if "tensorflow" not in keras.Model.__module__ and not hasattr(keras.layers, "MultiHeadAttention"):
        return ["h5", "weights"]  # Multi-backend Keras.
    import tensorflow

    version = tuple(int(part) for part in tensorflow.__version__.split(".")[:2])
    return ["h5", "weights", "checkpoint"] + ["saved-model"] * (version >= (2, 0)) + ["keras"] * (version >= (2, 13))
