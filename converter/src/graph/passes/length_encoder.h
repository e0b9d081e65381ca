// What the two ways of encoding lengths share.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "converter/src/graph/mutable_graph.h"

namespace weightmap::converter::lowering {

/// Rebuilds a graph's list of operations, and knows which value so far has an axis of a given length.
class LengthEncoder {
 public:
  struct Axis {
    std::int32_t value = -1;
    std::int32_t axis = 0;
  };

  explicit LengthEncoder(MutableGraph& own_graph);

  MutableGraph& graph;
  std::vector<MutableGraph::Operation> encoded;

  /// An axis of exactly this length. It prefers one of `first`, and then one of a value that is computed anyway.
  [[nodiscard]] std::optional<Axis> find(const Length& length, std::int32_t first = -1) const;
  /// Appends an operation whose lengths are encoded.
  void append(MutableGraph::Operation operation);
  /// Appends a further operation on behalf of `owner`, and gives its result.
  std::int32_t emit(const MutableGraph::Operation& owner, schema::KindUnion kind, std::vector<std::int32_t> inputs);
  std::int32_t emit_constant(const MutableGraph::Operation& owner, const Integers& elements);

 private:
  void note_axes(std::int32_t value, bool live);

  std::vector<std::int32_t> readers_;
  std::map<std::string, Axis> live_axes_;
  std::map<std::string, Axis> dead_axes_;
};

/// Appends `operation`, some of whose lengths are no numbers, as operations that graph version 1 has. Returns false if
/// that cannot be done; what it appended is then dead.
bool encode_for_version1(LengthEncoder& encoder, MutableGraph::Operation operation);

}  // namespace weightmap::converter::lowering
