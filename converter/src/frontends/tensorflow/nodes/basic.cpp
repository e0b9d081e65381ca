// The nodes of a dense network.
#include "converter/src/frontends/tensorflow/rules.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering::tf {
namespace {

Results matmul_node(NodeCall& call) {
  call.attributes.ignore({"grad_a", "grad_b"});
  Value a = call.input(0);
  const Value b = call.input(1);
  a.expect_rank(2);
  b.expect_rank(2);
  if (call.attributes.flag("transpose_a", false)) a = transpose(a, {1, 0});
  return {matmul(a, b, call.attributes.flag("transpose_b", false))};
}

Results bias_add(NodeCall& call) {
  if (call.attributes.text("data_format", "NHWC") != "NHWC") refuse("its channels do not come last");
  return {call.input(0) + call.input(1)};
}

Results reshape_node(NodeCall& call) {
  const Integers lengths = call.integers(1);
  return {reshape(call.input(0), {lengths.begin(), lengths.end()})};
}

Results add_node(NodeCall& call) { return {call.input(0) + call.input(1)}; }

constexpr Rule kBasicRules[] = {
    {"MatMul", matmul_node},
    {"BiasAdd", bias_add},
    {"Relu", [](NodeCall& call) -> Results { return {clip(call.input(0), 0, kInfinity)}; }},
    {"Softmax", [](NodeCall& call) -> Results { return {softmax(call.input(0), {-1})}; }},
    {"Add", add_node},
    {"AddV2", add_node},
    {"Reshape", reshape_node},
};

}  // namespace

Rules basic_rules() { return kBasicRules; }

}  // namespace weightmap::converter::lowering::tf
