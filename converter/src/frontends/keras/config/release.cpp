#include "converter/src/frontends/keras/config/release.h"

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
  bool policy = false;       ///< From Keras 3.4 a layer's dtype is an object.
  bool plain_input = false;  ///< Up to 3.8 an InputLayer has no `ragged`.
  bool ragged_input = false;
  bool bare_attention = false;  ///< From 3.10 an attention's masks are no longer saved with its call.
  bool optional_input = false;  ///< From 3.12 at the earliest.
};

void find_release_marks(const json::Value& entry, Marks& marks) {
  const std::string_view class_name = entry["class_name"].text();
  const json::Value& config = entry["config"];
  marks.policy = marks.policy || class_name.ends_with("DTypePolicy");
  if (class_name == "InputLayer") {
    (config.contains("ragged") ? marks.ragged_input : marks.plain_input) = true;
    marks.optional_input = marks.optional_input || config.contains("optional");
  }
  if (class_name == "MultiHeadAttention" && entry["inbound_nodes"].is_array()) {
    for (const json::Value& node : entry["inbound_nodes"].as_array()) {
      marks.bare_attention = marks.bare_attention || !node["kwargs"].contains("query_mask");
    }
  }
}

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
  find_release_marks(value, marks);
  for (const json::Member& member : value.as_object()) find_marks(member.value, marks);
}

Releases infer_releases(const Marks& marks) {
  Releases releases;
  releases.first = marks.optional_input   ? 12
                   : marks.bare_attention ? 10
                   : marks.ragged_input   ? 9
                   : marks.policy         ? 4
                                          : 0;
  if (marks.plain_input) releases.last = marks.policy ? 8 : 3;
  return releases.first <= releases.last ? releases : Releases();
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
  writer.backend = config.backend.empty() ? model["backend"].text() : config.backend;
  if (writer.keras.major != 0) return writer;
  Marks marks;
  find_marks(model, marks);
  writer.generation = infer_generation(marks);
  if (writer.generation == Generation::keras3) writer.candidates = infer_releases(marks);
  return writer;
}

}  // namespace weightmap::converter::keras
