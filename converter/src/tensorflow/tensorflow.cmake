# What the TensorFlow readers link.
