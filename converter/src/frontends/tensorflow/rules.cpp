#include "converter/src/frontends/tensorflow/rules.h"

#include <algorithm>
#include <initializer_list>
#include <stdexcept>
#include <unordered_map>

namespace weightmap::converter::lowering::tf {
namespace {

// One on a line.
// clang-format off
constexpr Rules (*kFamilies[])() = {
    // evaluation/
    control_rules,
    random_rules,
    variable_rules,

    // nodes/
    category_rules,
    complex_rules,
    elementwise_rules,
    padded_row_rules,
    part_rules,
    reduction_rules,
    shape_rules,
    signal_rules,
    string_rules,
    table_rules,
    wav_rules, window_rules,

    // loops/
    block_cell_rules,
    frame_rules,
    list_rules,
    while_rules,
};
// clang-format on

std::unordered_map<std::string_view, const Rule*> index_rules() {
  std::unordered_map<std::string_view, const Rule*> by_operation;
  for (const auto family : kFamilies) {
    for (const Rule& rule : family()) {
      if (!by_operation.emplace(rule.operation, &rule).second) {
        throw std::logic_error(concat("there are two rules for ", rule.operation));
      }
    }
  }
  return by_operation;
}

}  // namespace

const Rule* find_rule(std::string_view operation) {
  static const auto by_operation = index_rules();
  const auto found = by_operation.find(operation);
  return found == by_operation.end() ? nullptr : found->second;
}

std::string why_unsupported(std::string_view operation) {
  const auto has = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return operation.find(part) != operation.npos; });
  };
  if (has({"Iterator", "Dataset", "Queue"})) return "it takes its data from an input pipeline";
  if (has({"Random", "Rng", "TruncatedNormal", "Multinomial", "Stateful"})) return "it draws random numbers";
  if (has({"PyFunc"})) return "it calls Python";
  if (has({"File", "Reader", "Restore", "Save"})) return "it reads or writes files";
  if (has({"Decode", "Parse"})) return "it decodes a file or a record";
  if (operation == "Where" || has({"NonMaxSuppression", "Unique", "DynamicPartition"})) {
    return "the size of its result depends on the values of its input";
  }
  return "this operation is not supported";
}

}  // namespace weightmap::converter::lowering::tf
