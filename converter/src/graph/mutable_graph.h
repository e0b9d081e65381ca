// A graph as the builder collects it and the passes rewrite it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "converter/src/graph/value.h"
#include "converter/src/source/source.h"
#include "schema/graph_generated.h"

namespace weightmap::converter::lowering {

/// Values go by their positions in `values`, and -1 is an absent one. Operations are in an order in which they can run.
struct MutableGraph {
  struct ValueInfo {
    bool is_int = false;  ///< Or strings, which no rewrite of floats may touch either.
    Lengths lengths{};
    /// For a constant that a tensor holds. It counts through `stored` and then `derived`.
    std::optional<std::size_t> tensor{};
  };

  struct Operation {
    schema::KindUnion kind;
    std::vector<std::int32_t> inputs{};
    std::vector<std::int32_t> outputs{};
    /// Until `encode_lengths` puts them into the format's terms: a Reshape's lengths, a Tile's repeats, a Resize's
    /// size, a Fourier's length, a Slice's bounds and a Pad's amounts (both in pairs), the elements of a Lengths, or
    /// the count of a Positions. The last two have no inputs until then.
    Lengths lengths{};
    std::size_t name = 0;  ///< A position in `names`.

    /// It reads or writes what lasts from one run to the next.
    [[nodiscard]] bool has_state() const;
    /// Its results are constants if its inputs and lengths are.
    [[nodiscard]] bool can_fold() const;
  };

  struct Port {
    std::string name;
    std::int32_t value = -1;
    DType dtype = DType::f32;
    Shape shape{};
    std::string alias{};
    bool optional = false;  ///< An input that is left out if nothing reads it.
    bool wide = false;      ///< As in the schema.
  };

  [[nodiscard]] const SourceTensor& tensor(std::size_t position) const {
    return position < stored.size() ? stored[position] : derived[position - stored.size()];
  }
  /// `kUnknown` unless each length is a plain number.
  [[nodiscard]] std::int64_t element_count(std::int32_t value) const;

  /// An opaque length becomes a symbol of the new value's own.
  std::int32_t add_value(bool is_int, Lengths lengths);
  /// `tensor` holds i32, or floats of at most 32 bits. It is named `names[name]`/`role`.
  std::int32_t add_constant(SourceTensor tensor, std::size_t name, std::string_view role);

  /// Whether it has an RNN or causal padding, so that a stream may feed it other lengths than it declares.
  [[nodiscard]] bool could_stream() const;
  /// For each value, the position of the operation that gives it, or -1.
  [[nodiscard]] std::vector<std::int32_t> producers() const;
  /// For each value, how often it is an output or an input of an operation that has to run. A dead value has 0.
  [[nodiscard]] std::vector<std::int32_t> readers() const;
  /// Given `readers()`, whether an operation has to run.
  static bool is_live(const Operation& operation, const std::vector<std::int32_t>& readers);
  /// Where `replacements[value]` is not -1, whatever read that value reads the replacement.
  void replace_uses(const std::vector<std::int32_t>& replacements);

  std::span<const SourceTensor> stored;
  std::vector<SourceTensor> derived{};
  std::vector<std::string> names{""};  ///< Of the layers or nodes that operations came from.
  std::vector<ValueInfo> values{};
  std::vector<Operation> operations{};
  std::vector<Port> inputs{};
  std::vector<Port> outputs{};
};

template <typename Table>
schema::KindUnion kind_of(Table table) {
  schema::KindUnion kind;
  kind.Set(std::move(table));
  return kind;
}

}  // namespace weightmap::converter::lowering
