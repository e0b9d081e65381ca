#include "converter/src/frontends/keras/config/saved_arguments.h"

#include <algorithm>
#include <charconv>

#include "converter/src/frontends/keras/config/words.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {
namespace {

using Kind = Argument::Kind;
using ReadItem = std::function<Argument(const json::Value&)>;

Argument of_kind(Kind kind, json::Value value = {}) {
  Argument argument;
  argument.kind = kind;
  argument.value = std::move(value);
  return argument;
}

Argument tensor(const json::Value& triple, const Linker& linker) {
  if (!is_triple(triple)) fail(ErrorCode::damaged, "expected (layer, node, output), found ", json::excerpt(triple));
  Argument argument = of_kind(Kind::tensor);
  argument.tensor = linker.link(triple.as_array());
  return argument;
}

Argument list_of(std::vector<Argument> items) {
  const auto is_plain = [](const Argument& item) { return item.kind == Kind::constant && item.dtype.empty(); };
  if (std::ranges::all_of(items, is_plain)) {
    json::Array values;
    for (Argument& item : items) values.push_back(std::move(item.value));
    return of_kind(Kind::constant, std::move(values));
  }
  Argument list = of_kind(Kind::list);
  list.items = std::move(items);
  return list;
}

Argument read_container(const json::Value& value, const ReadItem& read_item) {
  if (value.is_array()) {
    std::vector<Argument> items;
    for (const json::Value& item : value.as_array()) items.push_back(read_item(item));
    return list_of(std::move(items));
  }
  Argument dict = of_kind(Kind::dict);
  for (const auto& [key, item] : sorted_members(value)) {
    dict.keys.emplace_back(key);
    dict.items.push_back(read_item(*item));
  }
  return dict;
}

/// Any argument of Keras 3, or a keyword argument of the generations before, in which a tensor is a bare triple.
Argument read_value(const json::Value& value, const Linker& linker, bool bare_triples) {
  if (!value.is_array() && !value.is_object()) return of_kind(Kind::constant, value);
  if (bare_triples && is_triple(value) && linker.has_layer(value.as_array().front().text())) {
    return tensor(value, linker);
  }
  const ReadItem read_item = [&](const json::Value& item) { return read_value(item, linker, bare_triples); };
  const std::string_view class_name = value["class_name"].text();
  const json::Value& config = value["config"];
  if (class_name == "__keras_tensor__") {
    Argument argument = tensor(config["keras_history"], linker);
    argument.shape = read_shape(config["shape"]);
    argument.value = config["dtype"];
    return argument;
  }
  if (class_name == "__ellipsis__") return of_kind(Kind::ellipsis);
  if (is_one_of(class_name, {"__numpy__", "__tensor__"})) {
    Argument array = of_kind(Kind::constant, config.at("value"));
    array.dtype = config["dtype"].text();
    return array;
  }
  const json::Value& bounds = class_name == "__slice__" ? config : value;
  if (bounds.contains("start") && bounds.contains("stop") && bounds.contains("step")) {
    Argument slice = of_kind(Kind::slice);
    for (const std::string_view key : {"start", "stop", "step"}) slice.items.push_back(read_item(bounds[key]));
    return slice;
  }
  return class_name.empty() ? read_container(value, read_item) : of_kind(Kind::unknown, value);
}

/// The first argument before Keras 3. Each of its leaves repeats the call's keyword arguments.
Argument read_inputs(const json::Value& value, const Linker& linker, const json::Value*& kwargs) {
  const bool is_leaf = value.is_array() && value.as_array().size() >= 3 && value.as_array().front().is_string();
  if (!is_leaf)
    return read_container(value, [&](const json::Value& item) { return read_inputs(item, linker, kwargs); });
  const json::Array& leaf = value.as_array();
  if (leaf.size() > 3) kwargs = &leaf[3];
  return leaf[0].text() == "_CONSTANT_VALUE" ? read_value(leaf[2], linker, false) : tensor(value, linker);
}

/// A TensorFlowOpLayer is called on its tensors alone, and keeps its other operands by position in its config.
void insert_constants(const Layer& layer, Call& call) {
  Argument inputs = std::move(call.args.front());
  std::vector<Argument> tensors = inputs.kind == Kind::list ? std::move(inputs.items) : std::vector{inputs};
  const json::Value& saved = layer.options["constants"];
  const json::Object none;
  const json::Object& constants = saved.is_null() ? none : saved.as_object();

  std::vector<const json::Value*> operands(tensors.size() + constants.size());
  for (const json::Member& constant : constants) {
    std::size_t position = operands.size();
    std::from_chars(constant.key.data(), constant.key.data() + constant.key.size(), position);
    if (position >= operands.size() || operands[position] != nullptr) {
      fail(ErrorCode::damaged, "there is no operand ", quote(constant.key));
    }
    operands[position] = &constant.value;
  }
  call.args.clear();
  auto next_tensor = tensors.begin();
  for (const json::Value* constant : operands) {
    call.args.push_back(constant != nullptr ? of_kind(Kind::constant, *constant) : std::move(*next_tensor++));
  }
}

/// Keras 3 saves arguments as they were passed, so the inputs may have come by keyword.
void move_inputs_first(Call& call) {
  const auto inputs = std::ranges::find_if(call.kwargs, [](const Keyword& keyword) {
    return is_one_of(keyword.name, {"inputs", "sequences", "query", "x"});
  });
  if (!call.args.empty() || inputs == call.kwargs.end()) return;
  call.args.push_back(std::move(inputs->value));
  call.kwargs.erase(inputs);
}

void separate_initial_state(Call& call) {
  if (call.args.empty()) return;
  Argument state;
  if (call.args.size() == 2) {
    state = std::move(call.args.back());
    call.args.pop_back();
  } else if (call.args.front().kind == Kind::list && call.args.front().items.size() > 1) {
    state = std::move(call.args.front());
    call.args.front() = std::move(state.items.front());
    state.items.erase(state.items.begin());
  } else {
    return;
  }
  std::erase_if(call.kwargs, [](const Keyword& keyword) { return keyword.name == "initial_state"; });
  call.kwargs.push_back({"initial_state", std::move(state)});
}

}  // namespace

std::map<std::string_view, const json::Value*> sorted_members(const json::Value& object) {
  std::map<std::string_view, const json::Value*> sorted;
  for (const json::Member& member : object.as_object()) sorted[member.key] = &member.value;
  return sorted;
}

std::optional<RecordedShape> read_shape(const json::Value& value) {
  if (!value.is_array()) return std::nullopt;
  RecordedShape shape;
  for (const json::Value& length : value.as_array()) {
    if (!length.is_null() && !length.is_integer()) return std::nullopt;
    shape.push_back(length.is_null() ? kAnyLength : length.as_integer());
  }
  return shape;
}

bool is_triple(const json::Value& value) {
  if (!value.is_array()) return false;
  const json::Array& items = value.as_array();
  return (items.size() == 3 || items.size() == 4) && items[0].is_string() && items[1].is_integer() &&
         items[2].is_integer();
}

void read_arguments(const json::Value& node, const Layer& layer, const Linker& linker, Call& call) {
  const bool keras3_form = node.contains("args") && node["kwargs"].is_object();
  const json::Value* kwargs = nullptr;
  if (keras3_form) {
    for (const json::Value& item : node["args"].as_array()) call.args.push_back(read_value(item, linker, false));
    kwargs = &node["kwargs"];
  } else {
    Argument inputs = read_inputs(node, linker, kwargs);
    // A lone tensor is saved in a list, except by the operations, for which a list of one means just that.
    const bool lone = inputs.kind == Kind::list && inputs.items.size() == 1 && layer.kind != Layer::Kind::operation;
    call.args.push_back(lone ? std::move(inputs.items.front()) : std::move(inputs));
  }
  if (kwargs != nullptr && !kwargs->is_null()) {
    for (const auto& [key, value] : sorted_members(*kwargs)) {
      call.kwargs.push_back({std::string(key), read_value(*value, linker, !keras3_form)});
    }
  }

  if (layer.kind == Layer::Kind::operation) {
    if (layer.class_name == "TensorFlowOpLayer" && !keras3_form) insert_constants(layer, call);
  } else if (layer.kind != Layer::Kind::custom) {
    move_inputs_first(call);
    if (layer.holds == Holds::own_cell || layer.holds == Holds::cell || layer.holds == Holds::directions) {
      separate_initial_state(call);
    }
  }
}

}  // namespace weightmap::converter::keras
