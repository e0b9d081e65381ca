// Collects a graph's values and operations, and serialises those that the outputs need.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "converter/src/graph/lowered.h"
#include "converter/src/graph/value.h"
#include "converter/src/source/source.h"
#include "schema/graph_generated.h"

namespace weightmap::converter::lowering {

/// Throws `ErrorCode::limit_exceeded` once the graph has grown past what a container may hold.
class GraphBuilder {
 public:
  explicit GraphBuilder(std::span<const SourceTensor> tensors) : tensors_(tensors) {}
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;

  /// Names the operations and derived tensors that follow.
  void set_layer(std::string_view name);
  /// Counts work that adds no value against the same limit, so that no model takes long to lower.
  void count_work(std::size_t steps);

  Value input(std::string name, DType dtype, Shape shape);
  void output(std::string name, const Value& value);

  [[nodiscard]] const SourceTensor& source(std::size_t position) const { return tensors_[position]; }
  /// A float tensor of the source.
  Value stored(std::size_t position);
  /// Made once for each `owner` and `role`, however often a shared layer asks.
  Value derived(const void* owner, const std::string& role, SourceTensor tensor);
  Value literal(std::span<const double> elements, Shape shape, DType dtype = DType::f32);
  Value scalar(double element, DType dtype = DType::f32) { return literal({&element, 1}, {}, dtype); }

  /// `inputs` are ids, with -1 for an absent one. Gives a result for each shape.
  std::vector<Value> operation(schema::KindUnion kind, std::vector<std::int32_t> inputs, DType dtype,
                               std::vector<Shape> shapes);

  Lowered finish();

 private:
  struct Operation {
    std::size_t name = 0;
    schema::KindUnion kind;
    std::vector<std::int32_t> inputs;
    std::vector<std::int32_t> outputs;
  };
  struct Port {
    std::string name;
    Value value;
  };
  class Serializer;

  Value new_value(DType dtype, Shape shape);
  Value constant(std::size_t tensor, DType dtype, Shape shape);
  Value add_derived(const std::string& role, SourceTensor tensor, DType dtype);
  void drop_unused_operations();

  std::span<const SourceTensor> tensors_;
  std::vector<SourceTensor> derived_;
  std::vector<std::string> names_{""};
  std::vector<Operation> operations_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::map<std::int32_t, std::size_t> tensor_of_constant_;
  std::map<std::pair<const void*, std::string>, Value> known_constants_;
  std::int32_t value_count_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace weightmap::converter::lowering
