#include "converter/src/keras/writer.h"

#include <charconv>

namespace weightmap::converter::keras {
namespace {

Version parse_version(std::string_view text) {
  Version version;
  const char* position = text.data();
  const char* const end = position + text.size();
  for (int* field : {&version.major, &version.minor, &version.patch}) {
    position = std::from_chars(position, end, *field).ptr;
    if (position == end || *position++ != '.') break;
  }
  return version.major > 0 ? version : Version();
}

/// Keys and classes that only one generation writes.
struct Marks {
  bool keras1 = false;
  bool tf_keras = false;
  bool keras3 = false;
  bool input_with_ragged = false;     ///< TensorFlow 1.15, and 2.1 on.
  bool input_without_ragged = false;  ///< Up to 1.14, and 2.0.
  bool typed_initializer = false;     ///< TensorFlow 1.
  bool untyped_initializer = false;   ///< TensorFlow 2.
};

void find_marks(const json::Value& value, Marks& marks) {
  if (value.is_array()) {
    for (const json::Value& item : value.as_array()) find_marks(item, marks);
  }
  if (!value.is_object()) return;
  const std::string_view class_name = value["class_name"].text();
  const json::Value& config = value["config"];
  marks.keras1 = marks.keras1 || config.contains("input_dtype") || config.contains("nb_filter") ||
                 config.contains("W_regularizer");
  marks.tf_keras = marks.tf_keras || value.contains("module") || config.contains("ragged") ||
                   class_name == "Functional" || class_name == "GlorotUniform" || class_name == "TensorFlowOpLayer";
  marks.keras3 = marks.keras3 || (class_name == "InputLayer" && config.contains("batch_shape")) ||
                 class_name == "__keras_tensor__" || class_name.ends_with("DTypePolicy");
  if (class_name == "InputLayer")
    (config.contains("ragged") ? marks.input_with_ragged : marks.input_without_ragged) = true;
  if (class_name == "GlorotUniform" || class_name == "Zeros") {
    (config.contains("dtype") ? marks.typed_initializer : marks.untyped_initializer) = true;
  }
  for (const json::Member& member : value.as_object()) find_marks(member.value, marks);
}

Marks marks_of(const json::Value& model) {
  Marks marks;
  find_marks(model, marks);
  return marks;
}

/// TensorFlow 1.13 to 2.1 all call their Keras "2.2.4-tf". Gives 1.14 for the first two and 1.15 for the others, or
/// no version if the config does not tell.
Version infer_tensorflow(const Marks& marks) {
  if (marks.input_with_ragged || (marks.untyped_initializer && !marks.typed_initializer)) return {1, 15};
  if (marks.input_without_ragged && marks.typed_initializer && !marks.untyped_initializer) return {1, 14};
  return {};
}

Generation infer_generation(const Marks& marks) {
  if (marks.keras3) return Generation::keras3;
  if (marks.tf_keras) return Generation::tf_keras;
  return marks.keras1 ? Generation::keras1 : Generation::keras2;
}

}  // namespace

Writer writer_of_version(std::string_view version) {
  Writer writer;
  writer.keras = parse_version(version);
  if (writer.keras.major == 1) {
    writer.generation = Generation::keras1;
  } else if (writer.keras.major >= 3) {
    writer.generation = Generation::keras3;
  } else {
    const bool inside_tensorflow = version.ends_with("-tf") || writer.keras.minor >= 4;
    writer.generation = inside_tensorflow ? Generation::tf_keras : Generation::keras2;
  }
  return writer;
}

Writer identify_writer(const KerasConfig& config, const json::Value& model) {
  Writer writer =
      writer_of_version(config.keras_version.empty() ? model["keras_version"].text() : config.keras_version);
  writer.tensorflow = parse_version(config.tensorflow_version);
  writer.backend = config.backend.empty() ? model["backend"].text() : config.backend;
  if (writer.keras.major == 0) writer.generation = infer_generation(marks_of(model));
  if (writer.tensorflow.major == 0 && writer.generation == Generation::tf_keras && writer.keras == Version{2, 2, 4}) {
    writer.tensorflow = infer_tensorflow(marks_of(model));
  }
  return writer;
}

}  // namespace weightmap::converter::keras
