// What flows along an edge of a TensorFlow graph while it is lowered.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "converter/src/graph/value.h"

namespace weightmap::converter::lowering::tf {

struct Variable;

/// The base of what only some rules understand, such as a tensor list.
struct Opaque {
  virtual ~Opaque() = default;
  /// For the message of a node that does not understand it.
  [[nodiscard]] virtual std::string_view description() const { return "a resource or a list"; }
};

/// Why a node has no value. It flows on in the value's place, and stops the model only if it reaches an output.
struct Refusal {
  std::string reason;  ///< Names the node.
  /// It is not known whether what follows runs at all, so the refusal also follows control edges.
  bool decides_control = false;
  /// What is known of the value all the same, such as the range of random numbers.
  std::shared_ptr<const Opaque> known;
};

struct Operand {
  enum class Kind {
    dense,
    variable,   ///< A resource handle, or a TF1 reference.
    read_only,  ///< A TF1 variable behind an Identity, which shares its memory and so shows later writes.
    opaque,
    dead,  ///< On the side of a Switch that is not taken.
    refused,
  };

  Operand() = default;
  Operand(Value dense) : kind(Kind::dense), value(std::move(dense)) {}
  Operand(std::shared_ptr<const Opaque> thing) : kind(Kind::opaque), opaque(std::move(thing)) {}
  Operand(Refusal why) : kind(Kind::refused), refusal(std::make_shared<const Refusal>(std::move(why))) {}

  /// `pairs` has a last axis of 2: the real part and the imaginary one.
  static Operand of_complex(Value pairs) {
    Operand operand(std::move(pairs));
    operand.complex = true;
    return operand;
  }

  [[nodiscard]] bool is_dense() const { return kind == Kind::dense; }
  [[nodiscard]] bool is_dead() const { return kind == Kind::dead; }
  [[nodiscard]] bool is_refused() const { return kind == Kind::refused; }
  /// Null if it is anything else.
  template <typename Thing>
  [[nodiscard]] const Thing* as() const {
    return dynamic_cast<const Thing*>(opaque.get());
  }

  Kind kind = Kind::dead;
  Value value;
  bool complex = false;
  Variable* variable = nullptr;
  std::shared_ptr<const Opaque> opaque;  ///< A dense operand may have one too, which tells more about its value.
  std::shared_ptr<const Refusal> refusal;
};

/// A node's results, in the order of its ports.
using Results = std::vector<Operand>;

/// Thrown by a rule that needs a refused operand: its own results are then refused for the same reason.
struct InheritedRefusal {
  std::shared_ptr<const Refusal> refusal;
};

}  // namespace weightmap::converter::lowering::tf
