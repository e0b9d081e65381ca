// Between the caller's arrays and the runtime's.
#pragma once

#include "runtime/src/c/handles.h"

struct weightmap_outputs {
  explicit weightmap_outputs(weightmap::Outputs results);

  [[nodiscard]] weightmap_array at(std::size_t position) const;

  weightmap::Outputs outputs;
  std::vector<std::vector<weightmap_string>> strings;  ///< By position. A `std::string_view` has another layout.
};

namespace weightmap::c {

/// Views of the caller's inputs.
class GivenArrays {
 public:
  GivenArrays(const weightmap_array* arrays, std::size_t count);

  [[nodiscard]] bool are_named() const { return !named_.empty(); }
  [[nodiscard]] std::span<const NamedInput> named() const { return named_; }
  [[nodiscard]] std::span<const ArrayView> unnamed() const { return unnamed_; }

 private:
  ArrayView view_of(const weightmap_array& array);

  std::vector<NamedInput> named_;
  std::vector<ArrayView> unnamed_;
  std::vector<std::vector<std::string_view>> strings_;
};

}  // namespace weightmap::c
