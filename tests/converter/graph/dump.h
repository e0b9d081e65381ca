// A finished graph as text, a line for each operation, for tests to compare and people to read:
//
//   Dense(x, dense/kernel) -> %2
//   Unary(%2) { function: tanh } -> y
#pragma once

#include <flatbuffers/minireflect.h>
#include <graph_reflected.h>

#include <map>
#include <span>
#include <string>

#include "converter/src/graph/derived.h"
#include "converter/src/graph/lowered.h"
#include "runtime/src/base/message.h"
#include "schema/graph_generated.h"

namespace weightmap::test {

/// A small derived tensor shows its elements, a large one its shape.
inline std::string constant_text(const converter::SourceTensor& tensor) {
  if (converter::lowering::element_count(tensor.shape) > 8) return "constant" + shape_text(tensor.shape);
  std::string text;
  for (const double element : converter::lowering::read_numbers(tensor))
    text += concat(text.empty() ? "" : " ", element);
  return tensor.shape.empty() ? text : '[' + text + ']';
}

inline std::string fields_text(const schema::Operation& operation) {
  const flatbuffers::TypeTable& kinds = *reflected::KindTypeTable();
  const auto type = kinds.type_refs[kinds.type_codes[static_cast<int>(operation.kind_type())].sequence_ref];
  flatbuffers::ToStringVisitor visitor(" ");
  flatbuffers::IterateObject(static_cast<const std::uint8_t*>(operation.kind()), type(), &visitor);
  return visitor.s.find(':') == std::string::npos ? "" : ' ' + visitor.s;
}

inline std::string dump(const converter::lowering::Lowered& lowered, std::span<const converter::SourceTensor> stored,
                        bool with_fields = true) {
  const schema::Graph& graph = *schema::GetGraph(lowered.graph.data());
  std::map<std::int32_t, std::string> names{{-1, "-"}};
  for (const schema::Port* port : *graph.inputs()) names[port->value()] = port->name()->str();
  for (const schema::Constant* constant : *graph.constants()) {
    const std::size_t tensor = constant->tensor();
    names[constant->value()] =
        tensor < stored.size() ? stored[tensor].name : constant_text(lowered.derived[tensor - stored.size()]);
  }
  std::string aliases;
  for (const schema::Port* port : *graph.outputs()) {
    const auto [name, is_new] = names.try_emplace(port->value(), port->name()->str());
    if (!is_new) aliases += concat(name->second, " -> ", port->name()->str(), '\n');
  }
  const auto list = [&](const flatbuffers::Vector<std::int32_t>& values) {
    std::string text;
    for (const std::int32_t value : values) {
      text += concat(text.empty() ? "" : ", ", names.try_emplace(value, concat('%', value)).first->second);
    }
    return text;
  };
  std::string text;
  for (const schema::Operation* operation : *graph.operations()) {
    text += concat(schema::EnumNameKind(operation->kind_type()), '(', list(*operation->inputs()), ')',
                   with_fields ? fields_text(*operation) : "", " -> ", list(*operation->outputs()), '\n');
  }
  return text + aliases;
}

}  // namespace weightmap::test
