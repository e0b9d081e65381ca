#include "converter/src/frontends/keras/config/identify_release.h"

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

/// Keys and classes that only some releases write.
struct Clues {
  bool keras1 = false;
  bool tf_keras = false;
  bool keras3 = false;
  bool policy = false;       ///< From Keras 3.4 a layer's dtype is an object.
  bool plain_input = false;  ///< Up to 3.8 an InputLayer has no `ragged`.
  bool ragged_input = false;
  bool bare_attention = false;  ///< From 3.10 an attention's masks are no longer saved with its call.
  bool optional_input = false;  ///< From 3.12 at the earliest.
};

void find_release_clues(const json::Value& entry, Clues& clues) {
  const std::string_view class_name = entry["class_name"].text();
  const json::Value& config = entry["config"];
  clues.policy = clues.policy || class_name.ends_with("DTypePolicy");
  if (class_name == "InputLayer") {
    (config.contains("ragged") ? clues.ragged_input : clues.plain_input) = true;
    clues.optional_input = clues.optional_input || config.contains("optional");
  }
  if (class_name == "MultiHeadAttention" && entry["inbound_nodes"].is_array()) {
    for (const json::Value& node : entry["inbound_nodes"].as_array()) {
      clues.bare_attention = clues.bare_attention || !node["kwargs"].contains("query_mask");
    }
  }
}

void find_clues(const json::Value& value, Clues& clues) {
  if (value.is_array()) {
    for (const json::Value& item : value.as_array()) find_clues(item, clues);
  }
  if (!value.is_object()) return;
  const std::string_view class_name = value["class_name"].text();
  const json::Value& config = value["config"];
  clues.keras1 = clues.keras1 || config.contains("input_dtype") || config.contains("nb_filter") ||
                 config.contains("W_regularizer");
  clues.tf_keras = clues.tf_keras || value.contains("module") || config.contains("ragged") ||
                   class_name == "Functional" || class_name == "GlorotUniform" || class_name == "TensorFlowOpLayer";
  clues.keras3 = clues.keras3 || (class_name == "InputLayer" && config.contains("batch_shape")) ||
                 class_name == "__keras_tensor__" || class_name.ends_with("DTypePolicy");
  find_release_clues(value, clues);
  for (const json::Member& member : value.as_object()) find_clues(member.value, clues);
}

MinorRange infer_releases(const Clues& clues) {
  MinorRange releases;
  releases.first = clues.optional_input   ? 12
                   : clues.bare_attention ? 10
                   : clues.ragged_input   ? 9
                   : clues.policy         ? 4
                                          : 0;
  if (clues.plain_input) releases.last = clues.policy ? 8 : 3;
  return releases.first <= releases.last ? releases : MinorRange();
}

Generation infer_generation(const Clues& clues) {
  if (clues.keras3) return Generation::keras3;
  if (clues.tf_keras) return Generation::tf_keras;
  return clues.keras1 ? Generation::keras1 : Generation::keras2;
}

}  // namespace

Release release_of_version(std::string_view version) {
  Release release;
  release.version = parse_version(version);
  if (release.version.major == 1) {
    release.generation = Generation::keras1;
  } else if (release.version.major >= 3) {
    release.generation = Generation::keras3;
  } else {
    const bool inside_tensorflow = version.ends_with("-tf") || release.version.minor >= 4;
    release.generation = inside_tensorflow ? Generation::tf_keras : Generation::keras2;
  }
  return release;
}

Release identify_release(const KerasConfig& config, const json::Value& model) {
  Release release =
      release_of_version(config.keras_version.empty() ? model["keras_version"].text() : config.keras_version);
  release.backend = config.backend.empty() ? model["backend"].text() : config.backend;
  if (release.states_version()) return release;
  Clues clues;
  find_clues(model, clues);
  release.generation = infer_generation(clues);
  if (release.generation == Generation::keras3) release.candidates = infer_releases(clues);
  return release;
}

}  // namespace weightmap::converter::keras
