#include "converter/src/frontends/tensorflow/nodes/partitions.h"

#include "converter/src/frontends/tensorflow/nodes/common.h"

namespace weightmap::converter::lowering::tf {
namespace {

/// The rows of `rows` for which `owners` holds `owner`. It is refused unless a stitch puts all shares together again.
struct Share : Opaque {
  Share(Value all_rows, Value all_owners, std::int64_t own, std::int64_t owner_count)
      : rows(std::move(all_rows)), owners(std::move(all_owners)), owner(own), count(owner_count) {}

  [[nodiscard]] Value is_own() const { return binary(BinaryFunction::equal, owners, static_cast<double>(owner)); }

  Value rows;
  Value owners;
  std::int64_t owner;
  std::int64_t count;
};

const Share* share_in(const Operand& operand) {
  return operand.is_refused() ? dynamic_cast<const Share*>(operand.refusal->known.get()) : nullptr;
}

Operand refused_share(Refusal why, Share share) {
  why.known = std::make_shared<const Share>(std::move(share));
  return why;
}

std::optional<Results> deal_out(NodeCall& call) {
  const Value ids = call.input(0);
  const Value owners = call.input(1);
  if (ids.rank() != 1 || owners.rank() != 1 || !is_integer(ids.dtype) || !is_integer(owners.dtype)) return std::nullopt;
  const std::int64_t count = narrow(call.attributes.integer("num_partitions"));
  call.graph().count_work(std::max<std::int64_t>(count, 0));
  const Refusal why = refusal_of(call.node, why_unsupported(call.node.op));
  Results shares;
  for (std::int64_t owner = 0; owner < count; ++owner)
    shares.push_back(refused_share(why, {ids, owners, owner, count}));
  return shares;
}

/// Reads row 0 for the ids of other shares.
std::optional<Results> gather_share(NodeCall& call) {
  const Share* ids = share_in(call.operand(1));
  if (ids == nullptr || ids->rows.rank() != 1 || !is_integer(ids->rows.dtype)) return std::nullopt;
  if (call.attributes.integer("batch_dims", 0) != 0 || (call.input_count() > 2 && call.integer(2) != 0))
    return std::nullopt;
  call.context().check_dtypes(call.attributes);
  call.graph().set_layer(call.node.name);
  const Value table = call.node.op == "ResourceGather" ? call.variable_value(0) : call.input(0);
  const Value rows = gather(table, zero_unless(ids->is_own(), ids->rows), 0, false);
  return Results{refused_share(*call.operand(1).refusal, {rows, ids->owners, ids->owner, ids->count})};
}

bool counts_from_zero(const Value& x) {
  if (x.constant) return x.rank() == 1 && integers_in(x) == count_from(0, x.length(0));
  const MutableGraph::Operation* operation = x.graph->producer(x);
  return operation != nullptr && operation->kind.type == schema::Kind::Positions;
}

std::optional<Results> stitch_shares(NodeCall& call) {
  const auto count = static_cast<std::int64_t>(call.input_count() / 2);
  const Share* first = share_in(call.operand(0));
  if (first == nullptr || first->count != count || !counts_from_zero(first->rows)) return std::nullopt;
  call.graph().set_layer(call.node.name);
  // An id that no part owns is an error, which the gather reports.
  const Value owners = gather(positions(call.graph(), count), first->owners, 0, false);
  std::optional<Value> all;
  for (std::int64_t owner = 0; owner < count; ++owner) {
    const Share* places = share_in(call.operand(owner));
    const Share* part = share_in(call.operand(count + owner));
    for (const Share* share : {places, part}) {
      if (share == nullptr || share->owners.id != first->owners.id || share->owner != owner) return std::nullopt;
    }
    if (places->rows.id != first->rows.id) return std::nullopt;
    Value is_own = binary(BinaryFunction::equal, owners, static_cast<double>(owner));
    while (is_own.rank() < part->rows.rank()) is_own = expand(is_own, -1);
    all = all ? select(is_own, part->rows, *all) : part->rows;
  }
  return all ? std::optional(Results{*all}) : std::nullopt;
}

}  // namespace

std::optional<Results> fold_partitions(NodeCall& call) {
  const std::string_view operation = call.node.op;
  if (operation == "DynamicPartition") return deal_out(call);
  if (operation == "Gather" || operation == "GatherV2" || operation == "ResourceGather") return gather_share(call);
  if (operation == "DynamicStitch" || operation == "ParallelDynamicStitch") return stitch_shares(call);
  return std::nullopt;
}

}  // namespace weightmap::converter::lowering::tf
