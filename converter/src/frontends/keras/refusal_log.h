// Gathers the reasons for which a model's layers are refused, so that one message can name them all.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "converter/src/frontends/keras/config/complaints.h"
#include "converter/src/frontends/keras/layers/call_arguments.h"
#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering {

/// What a call gave; nothing if it or one before it was refused.
using Outcome = std::optional<KerasTensors>;

class RefusalLog {
 public:
  RefusalLog(const keras::Architecture& architecture, GraphBuilder& graph)
      : architecture_(architecture), graph_(graph) {}

  /// Runs `lower` on behalf of a layer, whose name its operations get. If that is refused, notes why. Only
  /// `ErrorCode::limit_exceeded` is thrown on.
  Outcome attempt(keras::LayerId id, const std::function<KerasTensors()>& lower);

  [[nodiscard]] bool empty() const { return refused_.empty(); }
  [[nodiscard]] std::vector<std::string> reasons() const;
  /// One for each of `layers`.
  [[nodiscard]] const std::vector<keras::LayerComplaint>& complaints() const { return complaints_; }
  [[nodiscard]] const std::vector<keras::LayerId>& layers() const { return layers_; }
  /// As `Lowered::bad_definition`.
  [[nodiscard]] const std::string& bad_definition() const { return bad_definition_; }

 private:
  const keras::Architecture& architecture_;
  GraphBuilder& graph_;
  std::string path_;                  ///< Of the layer being lowered, such as "encoder/dense".
  std::set<keras::LayerId> refused_;  ///< A shared layer is named once.
  std::vector<keras::LayerComplaint> complaints_;
  std::vector<keras::LayerId> layers_;
  std::string bad_definition_;
  std::string model_refusal_;  ///< Of the outermost model itself.
};

}  // namespace weightmap::converter::lowering
