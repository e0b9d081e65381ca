#include "converter/src/frontends/keras/refusal_log.h"

#include "converter/src/frontends/keras/expressions/tokens.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::lowering {

Outcome RefusalLog::attempt(keras::LayerId id, const std::function<KerasTensors()>& lower) {
  constexpr std::size_t kLongestName = 200;
  const keras::Layer& layer = architecture_.layers[id];
  const std::size_t outer_length = path_.size();
  if (id != 0) path_.append(path_.empty() ? "" : "/").append(layer.name, 0, kLongestName);
  graph_.set_layer(path_);
  Outcome outcome;
  try {
    outcome = lower();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::limit_exceeded) throw;
    const std::string class_name = layer.saved_class_name.substr(0, kLongestName);
    const bool is_new = refused_.insert(id).second;
    if (id == 0) {
      model_refusal_ = concat("model ", quote(layer.name), " (", printable(class_name), "): ", error.what());
    } else if (is_new) {
      complaints_.push_back({path_, class_name, error.what()});
      layers_.push_back(id);
      if (bad_definition_.empty() && dynamic_cast<const expression::DefinitionError*>(&error) != nullptr) {
        bad_definition_ = keras::summarise_complaints({complaints_.back()}).front();
      }
    }
  } catch (const Blocked&) {
    outcome.reset();  // The layer that is at fault has been noted.
  }
  path_.resize(outer_length);
  graph_.set_layer(path_);
  return outcome;
}

std::vector<std::string> RefusalLog::reasons() const {
  std::vector<std::string> lines = keras::summarise_complaints(complaints_);
  if (!model_refusal_.empty()) lines.push_back(model_refusal_);
  return lines;
}

}  // namespace weightmap::converter::lowering
