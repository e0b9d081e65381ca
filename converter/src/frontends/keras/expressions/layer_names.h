// The names by which a definition knows its layer's weights and config values.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering::expression {

class LayerNames {
 public:
  /// The architecture and the graph must outlive this.
  LayerNames(const keras::Architecture& architecture, keras::LayerId id, const GraphBuilder& graph);

  /// As Keras lists them.
  [[nodiscard]] std::size_t weight_count() const { return weights_.size(); }
  /// The weight's position among the source's tensors.
  [[nodiscard]] std::size_t tensor(std::size_t weight) const { return weights_[weight].tensor; }
  /// Refuses a name that several weights have.
  [[nodiscard]] std::optional<std::size_t> find_weight(std::string_view name) const;
  /// Those of an inner layer, for a name such as "norm.weights". Empty for any other name.
  [[nodiscard]] std::vector<std::size_t> find_list(std::string_view name) const;
  /// How a definition can write it: by a name if it has one, or else as "norm.weights[1]" or "weights[1]".
  [[nodiscard]] std::string weight_text(std::size_t weight) const;

  /// One of a Lambda's `arguments`, or a value of any other layer's config. Null if there is none.
  [[nodiscard]] const json::Value* find_setting(std::string_view name) const { return settings_.find(name); }

  /// Such as "x is the input, the weights are W (8, 1) and b (1,), and the config has units = 3".
  [[nodiscard]] std::string describe() const;

 private:
  struct NamedWeight {
    std::size_t tensor = 0;
    std::vector<std::string> names;  ///< The likeliest first.
    std::string list;                ///< Such as "norm.weights", if an inner layer holds it.
  };

  [[nodiscard]] std::vector<std::size_t> weights_named(std::string_view name) const;

  const keras::Architecture& architecture_;
  keras::LayerId id_;
  const GraphBuilder& graph_;
  const json::Value& settings_;
  std::vector<NamedWeight> weights_;
};

}  // namespace weightmap::converter::lowering::expression
