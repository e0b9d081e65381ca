// Listing the weights that a built-in layer creates, from its options alone.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/frontends/keras/config/quirks.h"

namespace weightmap::converter::keras {

/// Fills in `Layer::weights`, in the order in which Keras creates them. Throws where an option is impossible.
class WeightList {
 public:
  using Shape = std::vector<std::int64_t>;

  WeightList(Layer& listed, const Release& release) : layer(listed), release_(release) {}

  Layer& layer;

  [[nodiscard]] bool has(Quirk quirk) const { return quirk(release_); }
  [[nodiscard]] const json::Value& option(std::string_view key) const { return layer.options[key]; }
  [[nodiscard]] bool flag(std::string_view key, bool absent) const;
  /// An option that is a length. It is small enough to be multiplied by a number of gates.
  [[nodiscard]] std::int64_t size(std::string_view key, std::optional<std::int64_t> absent = {}) const;
  /// The spatial lengths of `kernel_size`, followed by `rest`.
  [[nodiscard]] Shape window(const Shape& rest) const;

  Weight& add(std::string_view role, std::optional<Shape> shape = std::nullopt);
  /// Unless `use_bias` is off.
  void add_bias(std::optional<Shape> shape);
  /// Keras 3 keeps a quantised layer's integer kernel beside its scales, and trains neither.
  void add_scale_if_quantised();
  /// The options do not tell which weights there are, so binding takes whatever the file has.
  void mark_unknown() { layer.weights_known = false; }
  /// Binding takes whatever the file has, and only then is that matched to this list. See binding/adopted_weights.h.
  void defer(std::string_view spare_weights = {}) {
    deferred_ = true;
    layer.spare_weights = spare_weights;
  }
  [[nodiscard]] bool is_deferred() const { return deferred_; }

 private:
  const Release& release_;
  bool deferred_ = false;
};

using ListWeights = void (*)(WeightList&);

inline void no_weights(WeightList& /*list*/) {}
inline void unknown_weights(WeightList& list) { list.mark_unknown(); }

}  // namespace weightmap::converter::keras
