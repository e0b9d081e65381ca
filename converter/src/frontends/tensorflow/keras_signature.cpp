#include "converter/src/frontends/tensorflow/keras_signature.h"

#include <algorithm>

namespace weightmap::converter::lowering::tf {
namespace {

const Function* callee_of(const Program& program, const GraphNode* node) {
  const auto name = node != nullptr && node->op.ends_with("PartitionedCall") ? node->attribute("f") : std::nullopt;
  return name ? program.graph().function(name->function()) : nullptr;
}

const Function* wrapper_of(const Program& program, const Signature& signature) {
  if (signature.outputs.empty()) return nullptr;
  return callee_of(program, program.main().find(tensorflow::node_of(signature.outputs[0].tensor)));
}

// The function that a signature's wrapper does nothing but call.
const Function* wrapped_function(const Program& program, const Signature& signature) {
  const Function* wrapper = wrapper_of(program, signature);
  if (wrapper == nullptr) return nullptr;
  const GraphNode* call = nullptr;
  for (const GraphNode& node : wrapper->nodes) {
    if (node.op == "Identity" || node.op == "NoOp") continue;
    if (call != nullptr) return nullptr;
    call = &node;
  }
  return callee_of(program, call);
}

}  // namespace

bool is_made_by_keras(const Program& program, const Signature& signature) {
  // The Keras export of TF 1.x takes no signatures from the user.
  if (!program.stored().has_objects()) return true;
  const Function* function = wrapped_function(program, signature);
  return function != nullptr &&
         (function->name.starts_with("__inference__wrapped_model_") ||
          std::ranges::count(program.stored().traces_of("_default_save_signature"), function->name) != 0);
}

bool stays_within_scope(const Program& program, const Signature& signature, std::string_view scope) {
  const Function* function = wrapped_function(program, signature);
  return function != nullptr && std::ranges::all_of(function->nodes, [&](const GraphNode& node) {
           const bool inside = node.name.starts_with(scope) && node.name.substr(scope.size()).starts_with('/');
           return inside || node.op == "Identity" || node.op == "NoOp";
         });
}

OperationsByScope operations_by_scope(const Program& program, const Signature& signature) {
  OperationsByScope found;
  std::set<const Function*> seen = {nullptr};
  for (std::vector pending = {wrapper_of(program, signature)}; !pending.empty();) {
    const Function* function = pending.back();
    pending.pop_back();
    if (!seen.insert(function).second) continue;
    for (const GraphNode& node : function->nodes) {
      if (const Function* callee = callee_of(program, &node)) pending.push_back(callee);
      std::string_view name = node.name;
      for (std::size_t slash = name.find('/'); slash != name.npos; slash = name.find('/')) {
        found.emplace(name.substr(0, slash), node.op);
        name.remove_prefix(slash + 1);
      }
    }
  }
  return found;
}

}  // namespace weightmap::converter::lowering::tf
