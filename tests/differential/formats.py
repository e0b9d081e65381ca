"""The ways to save a model, and to compute its outputs from what was saved."""

import running
import tensorflow as tf

TENSORFLOW = tuple(int(part) for part in tf.__version__.split(".")[:2])
FILES = {
    "h5": "model.h5",
    "keras": "model.keras",
    "weights": "model.weights.h5",
    "checkpoint": "model.ckpt",
    "saved-model": "saved",
    "signature": "saved",  # The same folder, converted by its graph rather than its Keras config.
    "export": "exported",
    "frozen": "frozen.pb",
}
WEIGHTS_ONLY = {"weights", "checkpoint"}
GRAPHS = {"saved-model", "signature", "export", "frozen"}
ARCHITECTURE = "model.json"
SIGNATURE = "serving_default"


def is_keras3(keras):
    return hasattr(keras, "ops")


def available(keras):
    if is_keras3(keras):
        return ["h5", "keras", "weights", "export"]
    if TENSORFLOW < (2, 0):
        return ["h5", "weights", "frozen"] + ["checkpoint"] * ("tensorflow" in keras.Model.__module__)
    return ["h5", "weights", "checkpoint", "saved-model", "signature"] + ["keras"] * (TENSORFLOW >= (2, 13))


def output_names(keras, model):
    """The keys of a signature's outputs, in the model's order."""
    return [f"output_{index}" for index in range(len(model.outputs))] if is_keras3(keras) else list(model.output_names)


def freeze(keras, model, path):
    """Returns the options that name the graph's ports and turn training off."""
    session = keras.backend.get_session()
    nodes = [each.op.name for each in model.outputs]
    graph = tf.compat.v1.graph_util.convert_variables_to_constants(session, session.graph.as_graph_def(), nodes)
    path.write_bytes(graph.SerializeToString())
    return [
        *(f"--input-node={each.name}" for each in model.inputs),
        *(f"--output-node={each.name}" for each in model.outputs),
        *(f"--fix={each.name}=0" for each in graph.node if each.name.endswith("keras_learning_phase")),
    ]


def save(name, keras, model, folder):
    """Returns the arguments of `weightmap convert`, with paths relative to `folder`."""
    path = folder / FILES[name]
    if name in WEIGHTS_ONLY:
        (folder / ARCHITECTURE).write_text(model.to_json())
        model.save_weights(str(path))
        return [path.name, "--architecture", ARCHITECTURE]
    if name == "frozen":
        return [path.name, *freeze(keras, model, path)]
    if name == "signature":
        (path / "saved_model.pb").stat()  # Raises unless "saved-model" was saved.
        return [path.name, "--signature", SIGNATURE]
    (model.export if name == "export" else model.save)(str(path))
    return [path.name]


def reload(name, keras, model, folder, arrays):
    """The outputs of the saved files. A SavedModel's are its graph's, since that shows what its config has lost."""
    path = str(folder / FILES[name])
    if name in GRAPHS:
        loaded = tf.saved_model.load(path)
        signature = loaded.signatures[SIGNATURE]
        keys = sorted(signature.structured_input_signature[1])
        results = signature(**{key: running.as_tensor(array) for key, array in zip(keys, arrays)})
        return [running.as_array(results[key]) for key in output_names(keras, model)]
    if name in WEIGHTS_ONLY:
        loaded = keras.models.model_from_json((folder / ARCHITECTURE).read_text())
        loaded.load_weights(path)
    else:
        loaded = keras.models.load_model(path, compile=False)
    return running.predict(loaded, arrays)
