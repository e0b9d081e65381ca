#include "converter/src/frontends/tensorflow/evaluation/context.h"

#include "converter/src/frontends/tensorflow/evaluation/constants.h"
#include "converter/src/graph/refusal.h"
#include "converter/src/readers/tensorflow/data_type.h"

namespace weightmap::converter::lowering::tf {

const Function& Context::function(std::string_view name) const {
  const Function* found = program.graph().function(name);
  if (found == nullptr) refuse("the graph has no function ", quote(name));
  return *found;
}

Operand Context::value_of(const Program::Tensor& tensor) {
  const DType dtype = tensor.source.dtype;
  if (dtype != DType::c64 && dtype != DType::c128) {
    Operand operand(tensor.position ? graph.stored(*tensor.position) : graph.constant(tensor.source));
    if (dtype == DType::i64) operand.opaque = std::make_shared<const LongConstant>(tensor.source);
    return operand;
  }
  SourceTensor pairs = tensor.source;
  pairs.dtype = dtype == DType::c64 ? DType::f32 : DType::f64;
  pairs.shape.push_back(2);
  return Operand::of_complex(graph.constant(std::move(pairs)));
}

Operand Context::constant(const GraphNode& node) {
  if (const auto known = constants_.find(&node); known != constants_.end()) return known->second;
  if (node.is_constant() && node.value().data_type == tensorflow::kStringType) {
    return constants_[&node] = Operand(std::make_shared<const StringConstant>(node));
  }
  return constants_[&node] = value_of(program.constant(node));
}

const Guards& Context::guards_in(const Function& function) {
  const auto [known, is_new] = guards_.try_emplace(&function);
  if (is_new) known->second = find_guards(function);
  return known->second;
}

void Context::check_dtypes(const Attributes& attributes) {
  for (const Attribute& attribute : attributes.all()) {
    if (attribute.name.starts_with('_')) continue;
    for (const std::uint64_t type : attribute.types()) {
      if (type == tensorflow::kResourceType || type == tensorflow::kVariantType) continue;
      value_dtype(type);
      const DType stored = tensorflow::container_dtype(type).value_or(DType::f32);
      if (stored == DType::f64 || stored == DType::f16 || stored == DType::bf16) other_floats.insert(stored);
    }
  }
}

void Context::count_work(std::size_t steps) {
  constexpr std::size_t kWorkBetweenSignsOfLife = 4096;
  if ((work_ + steps) / kWorkBetweenSignsOfLife != work_ / kWorkBetweenSignsOfLife) program.keep_alive();
  work_ += steps;
  if (work_ > kMaxWork) {
    fail(ErrorCode::limit_exceeded, "with its functions and loops written out, the graph has more than ", kMaxWork,
         " nodes and edges");
  }
}

void Context::descend() {
  if (depth_ == kMaxDepth) {
    fail(ErrorCode::limit_exceeded, "the graph's calls, branches and loops are nested more than ", kMaxDepth, " deep");
  }
  ++depth_;
}

}  // namespace weightmap::converter::lowering::tf
