// What is known of a constant beyond what a value of the graph can hold.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "converter/src/frontends/tensorflow/evaluation/attributes.h"
#include "converter/src/frontends/tensorflow/evaluation/operand.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::lowering::tf {

/// A Const node of strings. It becomes a value only when one is needed, since most are vocabularies or patterns.
struct StringConstant : Opaque {
  explicit StringConstant(const GraphNode& own) : node(own) {}

  const GraphNode& node;
  mutable std::optional<Value> value;
};

/// Goes with the value of an int64 tensor, whose elements a table needs with all their bits.
struct LongConstant : Opaque {
  explicit LongConstant(SourceTensor own) : tensor(std::move(own)) {}

  SourceTensor tensor;
};

/// The path of a file in a SavedModel's `assets`.
struct AssetPath : Opaque {
  explicit AssetPath(std::string_view file) : name(file) {}
  [[nodiscard]] std::string_view description() const override { return "the path of an asset"; }

  std::string_view name;
};

}  // namespace weightmap::converter::lowering::tf
