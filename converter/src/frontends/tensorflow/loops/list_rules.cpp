// The nodes of TensorFlow 2's TensorList and of TensorFlow 1's TensorArray.
//
// A TensorArray is a resource, but each node that changes it gives a new `flow` for the next to wait for. Here the flow
// carries the list itself, and the handle nothing.
#include <algorithm>

#include "converter/src/frontends/tensorflow/loops/tensor_list.h"
#include "converter/src/frontends/tensorflow/rules.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/shape_arithmetic.h"
#include "converter/src/operators/shaping.h"
#include "converter/src/operators/slicing.h"

namespace weightmap::converter::lowering::tf {
namespace {

// These only say what the items must be like.
void ignore_item_type(NodeCall& call) {
  call.attributes.ignore({"dtype", "element_dtype", "shape_type", "element_shape", "element_shape_except0"});
}

const TensorList& list_input(NodeCall& call, std::size_t position) {
  ignore_item_type(call);
  const auto* list = call.operand(position).as<TensorList>();
  if (list == nullptr) refuse("expected a list as input ", position);
  return *list;
}

Length size_input(const NodeCall& call, std::size_t position) {
  const Lengths lengths = lengths_in(call.input(position));
  if (lengths.size() != 1) refuse("expected one number as input ", position);
  return lengths.front();
}

// Nothing unless each length is given. A scalar stands for an unknown rank.
std::optional<Lengths> item_lengths_input(const NodeCall& call, std::size_t position) {
  if (call.input(position).rank() != 1) return std::nullopt;
  Lengths lengths = lengths_in(call.input(position));
  const auto is_open = [](const Length& length) { return length.is_opaque() || length.known().value_or(0) < 0; };
  if (std::ranges::any_of(lengths, is_open)) return std::nullopt;
  return lengths;
}

// The list at `position`, with the item shape that the node gives at `shape`.
TensorList shaped_list_input(NodeCall& call, std::size_t position, std::size_t shape) {
  return list_input(call, position).with_item_lengths(item_lengths_input(call, shape));
}

TensorList blank_list(NodeCall& call, std::string_view dtype, Length size, std::optional<Lengths> item_lengths) {
  ignore_item_type(call);
  if (call.attributes.is_complex(dtype)) refuse("it is not supported on complex numbers");
  return {call.graph(), call.attributes.dtype(dtype), std::move(size), std::move(item_lengths)};
}

// Whether `indices` holds 0, 1, ... up to `size`.
bool counts_up_to(const Value& indices, const Length& size) {
  if (indices.rank() != 1 || !declared_equal(Length(indices, 0), size)) return false;
  const MutableGraph::Operation* operation = indices.graph->producer(indices);
  if (operation != nullptr && operation->kind.type == schema::Kind::Positions) return true;
  return indices.graph->can_read(indices) && integers_in(indices) == count_from(0, indices.length(0));
}

// The index is input 1 and the item input 2, for both kinds of list.
Operand write_item(NodeCall& call, std::size_t position, bool may_grow) {
  ignore_item_type(call);
  if (const auto* trial = call.operand(position).as<TrialList>()) {
    TrialList changed = *trial;
    call.context().count_work(changed.writes.size());
    changed.writes.push_back({call.input(1), call.input(2)});
    return list_operand(std::move(changed));
  }
  TensorList list = list_input(call, position);
  list.grows = list.grows || may_grow;
  return list_operand(list.with_item(call.integer(1), call.input(2)));
}

Value gather_items(const NodeCall& call, const TensorList& list, std::size_t indices) {
  const Value all = list.stacked();
  return counts_up_to(call.input(indices), list.size()) ? all : gather(all, call.input(indices), 0, false);
}

Operand scatter_items(const NodeCall& call, TensorList list, std::size_t indices, const Value& rows) {
  const Length count(rows, 0);
  const bool fits = list.grows || may_be_equal(list.size(), count);
  if (list.is_blank() && fits && counts_up_to(call.input(indices), count)) return list_operand(list.with_rows(rows));
  const Integers places = call.integers(indices);
  same_length(count.fixed(), std::ssize(places));
  for (std::int64_t row = 0; row < std::ssize(places); ++row) {
    list = list.with_item(places[row], subscript(rows, {Subscript::at(row)}));
  }
  return list_operand(std::move(list));
}

Value join_items(const TensorList& list) {
  if (!list.size().known()) return merge_axes(list.stacked(), 0, 2);
  std::vector<Value> items;
  for (std::int64_t index = 0; index < list.fixed_size(); ++index) {
    items.push_back(list.item(index));
    items.back().graph->count_work(1);
  }
  return concatenate(items, 0);
}

Value size_value(const NodeCall& call, const TensorList& list) {
  if (list.size().is_opaque()) refuse("the length of its list depends on the values of the model's inputs");
  return call.graph().integers({list.size()}, {});
}

Results reserve_list(NodeCall& call) {
  return {list_operand(blank_list(call, "element_dtype", size_input(call, 1), item_lengths_input(call, 0)))};
}

Results empty_list(NodeCall& call) {
  return {list_operand(blank_list(call, "element_dtype", 0, item_lengths_input(call, 0)))};
}

Results list_from_tensor(NodeCall& call) {
  ignore_item_type(call);
  return {list_operand(TensorList(call.input(0)))};
}

Results get_list_item(NodeCall& call) { return {shaped_list_input(call, 0, 2).item_at(call.input(1))}; }

Results set_list_item(NodeCall& call) {
  return {write_item(call, 0, call.attributes.flag("resize_if_index_out_of_bounds", false))};
}

Results stack_list(NodeCall& call) {
  const TensorList list = shaped_list_input(call, 0, 1);
  same_length(call.attributes.integer("num_elements", kUnknown), list.size().known().value_or(kUnknown));
  return {list.stacked()};
}

Results list_length(NodeCall& call) { return {size_value(call, list_input(call, 0))}; }
Results resize_list(NodeCall& call) { return {list_operand(list_input(call, 0).resized(call.integer(1)))}; }
Results gather_list(NodeCall& call) { return {gather_items(call, shaped_list_input(call, 0, 2), 1)}; }
Results join_list(NodeCall& call) { return {join_items(list_input(call, 0))}; }

Results push_onto_list(NodeCall& call) {
  const TensorList& list = list_input(call, 0);
  return {list_operand(list.resized(list.fixed_size() + 1).with_item(list.fixed_size(), call.input(1)))};
}

Results pop_from_list(NodeCall& call) {
  const TensorList list = shaped_list_input(call, 0, 1);
  const Value last = list.item(list.fixed_size() - 1);
  return {list_operand(list.resized(list.fixed_size() - 1)), last};
}

Results scatter_into_list(NodeCall& call) {
  TensorList list = list_input(call, 0);
  list.grows = true;
  return {scatter_items(call, std::move(list), 2, call.input(1))};
}

// The second version takes the list's least size, or -1.
Results scatter_into_new_list(NodeCall& call) {
  const Length size = call.input_count() > 3 ? maximum(size_input(call, 3), 0) : 0;
  TensorList list = blank_list(call, "element_dtype", size, item_lengths_input(call, 2));
  list.grows = true;
  return {scatter_items(call, std::move(list), 1, call.input(0))};
}

Results new_array(NodeCall& call) {
  call.attributes.ignore({"clear_after_read", "identical_element_shapes", "tensor_array_name"});
  const std::optional<Attribute> attribute = call.attributes.find("element_shape");
  const tensorflow::PartialShape shape = attribute ? attribute->shape() : std::nullopt;
  std::optional<Lengths> item_lengths;
  if (shape && std::ranges::count(*shape, kUnknown) == 0) item_lengths = as_lengths(*shape);
  TensorList list = blank_list(call, "dtype", size_input(call, 0), std::move(item_lengths));
  list.grows = call.attributes.flag("dynamic_size", false);
  return {list_operand(Opaque()), list_operand(std::move(list))};
}

Results read_array(NodeCall& call) { return {list_input(call, 2).item_at(call.input(1))}; }
Results write_array(NodeCall& call) { return {write_item(call, 3, false)}; }
Results gather_array(NodeCall& call) { return {gather_items(call, list_input(call, 2), 1)}; }
Results scatter_into_array(NodeCall& call) { return {scatter_items(call, list_input(call, 3), 1, call.input(2))}; }
Results join_array(NodeCall& call) { return {join_items(list_input(call, 1))}; }
Results array_size(NodeCall& call) { return {size_value(call, list_input(call, 1))}; }

constexpr Rule kListRules[] = {
    {"EmptyTensorList", empty_list},
    {"TensorListConcat", join_list},
    {"TensorListConcatV2", join_list},
    {"TensorListFromTensor", list_from_tensor},
    {"TensorListGather", gather_list},
    {"TensorListGetItem", get_list_item},
    {"TensorListLength", list_length},
    {"TensorListPopBack", pop_from_list},
    {"TensorListPushBack", push_onto_list},
    {"TensorListReserve", reserve_list},
    {"TensorListResize", resize_list},
    {"TensorListScatter", scatter_into_new_list},
    {"TensorListScatterIntoExistingList", scatter_into_list},
    {"TensorListScatterV2", scatter_into_new_list},
    {"TensorListSetItem", set_list_item},
    {"TensorListStack", stack_list},
    {"TensorArrayConcatV3", join_array},
    {"TensorArrayGatherV3", gather_array},
    {"TensorArrayReadV3", read_array},
    {"TensorArrayScatterV3", scatter_into_array},
    {"TensorArraySizeV3", array_size},
    {"TensorArrayV3", new_array},
    {"TensorArrayWriteV3", write_array},
};

}  // namespace

Rules list_rules() { return kListRules; }

}  // namespace weightmap::converter::lowering::tf
