#include "converter/src/frontends/tensorflow/evaluation/guards.h"

#include <string>

#include "converter/src/frontends/tensorflow/nodes/ragged.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/tables.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::lowering::tf {
namespace {

// Assert(size(where(ids == -1)) == 0, [format(gather_nd(keys, ...))])
std::optional<Guard> guard_of_lookup(const Origin& condition, const Origin& message) {
  const Origin is_unknown = condition.input("Equal").input("Size").input("Where");
  if (!condition.input("Equal", 1).holds({0}) || !is_unknown.input("Equal", 1).holds({-1})) return std::nullopt;
  return Guard{.ids = is_unknown.input("Equal"), .keys = message.input("StringFormat").input("GatherNd")};
}

// Assert(limit > max(ids) and min(ids) >= 0). TensorFlow 2.4 lets the limit itself pass.
std::optional<Guard> guard_of_range(const Origin& condition) {
  const Origin upper = condition.input("LogicalAnd", 0);
  const Origin lower = condition.input("LogicalAnd", 1);
  const std::string_view comparison = upper.is("Greater") ? "Greater" : "GreaterEqual";
  const Origin ids = upper.input(comparison, 1).input("Max");
  const Integers bound = upper.input(comparison, 0).integers().value_or(Integers());
  if (bound.size() != 1 || bound[0] >= INT32_MAX || !lower.input("GreaterEqual", 1).holds({0}) ||
      !ids.same_as(lower.input("GreaterEqual", 0).input("Min"))) {
    return std::nullopt;
  }
  return Guard{.ids = ids, .limit = bound[0] + (upper.is("Greater") ? 0 : 1)};
}

std::optional<Value> elements_of(const Operand& operand) {
  if (const RaggedPart* part = part_in(operand, RaggedPart::Kind::values)) return part->values;
  return operand.is_dense() && !operand.complex ? std::optional(operand.value) : std::nullopt;
}

Value within_limit(const Value& ids, std::int64_t limit) {
  const Value below = binary(BinaryFunction::less, ids, static_cast<double>(limit));
  const Value within = logical_and(below, binary(BinaryFunction::greater_equal, ids, 0));
  const std::string complaint = concat("is not a category from 0 to ", limit - 1);
  if (is_integer(ids.dtype)) return require_that(ids, within, ids, complaint);
  const Value ones = cast(within, DType::i32);
  const Value shown = cast(unary(ids, UnaryFunction::floor), DType::i64);
  return ids * as_float(require_that(ones, within, shown, complaint));
}

}  // namespace

Guards find_guards(const Function& function) {
  Guards guards;
  for (const GraphNode& node : function.nodes) {
    if (node.op != "Assert") continue;
    const Origin condition(function, node, 0);
    std::optional<Guard> guard = guard_of_lookup(condition, Origin(function, node, 1));
    if (!guard) guard = guard_of_range(condition);
    if (guard) guards.emplace(guard->ids.edge().node, *guard)->second.assertion = node.name;
  }
  return guards;
}

Operand checked(const Guard& guard, const Operand& ids, const Operand& keys) {
  const std::optional<Value> x = elements_of(ids);
  if (!x || (!is_integer(x->dtype) && (x->dtype != DType::f32 || !guard.limit))) return ids;
  std::optional<Value> shown = elements_of(keys);
  if (!shown || shown->dtype == DType::f32 || shown->ragged != x->ragged || lengths_of(*shown) != lengths_of(*x))
    shown = x;
  const Value result =
      guard.limit ? within_limit(*x, *guard.limit)
                  : require_that(*x, binary(BinaryFunction::not_equal, *x, -1), *shown, "is not in the vocabulary");
  const RaggedPart* part = part_in(ids, RaggedPart::Kind::values);
  return part != nullptr ? part->with_values(result) : Operand(result);
}

}  // namespace weightmap::converter::lowering::tf
