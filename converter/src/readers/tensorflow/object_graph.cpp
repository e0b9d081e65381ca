#include "converter/src/readers/tensorflow/object_graph.h"

#include <algorithm>
#include <initializer_list>
#include <unordered_map>

#include "converter/src/readers/tensorflow/fields.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/proto.h"

namespace weightmap::converter::tensorflow {
namespace {

// An empty object takes two bytes on disk and a few hundred here. A Keras layer is about ten objects.
constexpr std::size_t kMaxObjects = 4'000'000;

// A checkpoint's object graph numbers these as a SavedModel's does.
constexpr std::uint32_t kNodes = number_of(Proto::object_graph, "nodes");
constexpr std::uint32_t kChildren = number_of(Proto::object, "children");

std::size_t count_nodes(std::string_view message) {
  std::size_t count = 0;
  for (Fields field(message); field.next(kNodes);) ++count;
  if (count > kMaxObjects) refuse(ErrorCode::limit_exceeded, "has more than ", kMaxObjects, " objects");
  return count;
}

std::size_t node_id(std::string_view message, std::uint32_t number, std::size_t count) {
  std::uint64_t id = 0;
  for (Fields field(message); field.next(number);) id = field.varint();
  if (id >= count) malformed("the object graph refers to object ", id, ", but has only ", count);
  return id;
}

ObjectGraph::Child parse_child(std::string_view message, std::size_t count) {
  return {std::string(bytes_field(message, number_of(Proto::child, "local_name"))),
          node_id(message, number_of(Proto::child, "node_id"), count)};
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// What an object's own children show it to be.
struct Traits {
  bool optimizer = false;
  bool optimizer_if_so_named = false;
  bool metric = false;
  bool recurrent = false;
};

Traits traits_of(const ObjectGraph::Node& node, const TrackableGraph::Details& details) {
  const auto has = [&](std::initializer_list<std::string_view> names) {
    return std::any_of(node.children.begin(), node.children.end(),
                       [&](const ObjectGraph::Child& child) { return is_one_of(child.name, names); });
  };
  const bool counts_steps = has({"iter", "iterations", "_iterations"});
  const bool has_rate = has({"learning_rate", "_learning_rate", "decay"});
  // A layer may well have a step count and a rate among its weights, but not under all of an optimizer's names.
  const bool as_keras_names_them = (has({"iter"}) && has({"learning_rate"}) && has({"decay"})) ||
                                   (counts_steps && has({"_variables", "_learning_rate"}));
  return {
      .optimizer = !details.slots.empty() || as_keras_names_them ||
                   is_one_of(details.identifier, {"optimizer", "experimentalOptimizer"}),
      .optimizer_if_so_named = counts_steps || has_rate ||
                               has({"base_optimizer", "inner_optimizer", "_optimizer", "loss_scale", "beta1_power"}),
      .metric = details.identifier == "_tf_keras_metric",
      .recurrent = has({"cell"}),
  };
}

class RoleFinder {
 public:
  explicit RoleFinder(const TrackableGraph& trackable)
      : nodes_(trackable.graph.nodes), details_(trackable.details), found_(nodes_.size()), is_api_(nodes_.size()) {
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      traits_.push_back(traits_of(nodes_[node], details_[node]));
      for (const auto& child : nodes_[node].children) {
        if (child.name == "keras_api") is_api_[child.node] = true;
        // An optimizer lists the model's variables, which are weights even if nothing else leads to them.
        if (child.name == "_trainable_variables" && traits_.back().optimizer)
          pending(Role::weight).push_back(child.node);
      }
    }
  }

  std::vector<Role> find() {
    for (const auto& details : details_) {
      for (const std::size_t slot : details.slots) found_[slot] = Role::training;
    }
    pending(Role::weight).push_back(0);
    for (const Role role : {Role::weight, Role::state, Role::training}) spread(role);

    std::vector<Role> roles;
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      const bool seed = nodes_[node].variable_name.ends_with("seed_generator_state");
      roles.push_back(seed ? Role::state : found_[node].value_or(Role::weight));
    }
    return roles;
  }

 private:
  std::vector<std::size_t>& pending(Role role) { return pending_[role]; }

  void spread(Role role) {
    while (!pending(role).empty()) {
      const std::size_t node = pending(role).back();
      pending(role).pop_back();
      if (found_[node]) continue;
      found_[node] = role;
      for (const auto& child : nodes_[node].children) {
        pending(role == Role::weight ? role_along(node, child) : role).push_back(child.node);
      }
    }
  }

  [[nodiscard]] Role role_along(std::size_t parent, const ObjectGraph::Child& child) const {
    const Traits& traits = traits_[child.node];
    if (traits.optimizer || traits.metric || (traits.optimizer_if_so_named && child.name == "optimizer")) {
      return Role::training;
    }
    if (is_api_[parent] && is_one_of(child.name, {"metrics", "layer_metrics"})) return Role::training;
    if (is_one_of(child.name, {"_compile_metrics", "_compile_loss", "_loss_tracker"})) return Role::training;
    const bool is_variable = !details_[child.node].checkpoint_key.empty();
    if (parent == 0 && is_variable && is_one_of(child.name, {"save_counter", "global_step"})) return Role::training;
    if ((is_api_[parent] || traits_[parent].recurrent) && is_one_of(child.name, {"states", "_states"})) {
      return Role::state;
    }
    return child.name == "_random_generator" ? Role::state : Role::weight;
  }

  const std::vector<ObjectGraph::Node>& nodes_;
  const std::vector<TrackableGraph::Details>& details_;
  std::vector<std::optional<Role>> found_;
  std::vector<bool> is_api_;  // The object under which Keras lists a layer's contents.
  std::vector<Traits> traits_;
  std::unordered_map<Role, std::vector<std::size_t>> pending_;
};

}  // namespace

TrackableGraph parse_trackable_graph(std::string_view message) {
  enum { kAttributes = 2, kSlots = 3, kAttributeName = 1, kFullName = 2, kCheckpointKey = 3, kSlotNode = 3 };
  const std::size_t count = count_nodes(message);
  if (count == 0) malformed("the object graph is empty");
  TrackableGraph trackable;
  for (Fields object(message); object.next(kNodes);) {
    auto& node = trackable.graph.nodes.emplace_back();
    auto& details = trackable.details.emplace_back();
    for (Fields field(object.bytes()); field.next();) {
      if (field.number() == kChildren) node.children.push_back(parse_child(field.bytes(), count));
      if (field.number() == kSlots) details.slots.push_back(node_id(field.bytes(), kSlotNode, count));
      if (field.number() == kAttributes && bytes_field(field.bytes(), kAttributeName) == "VARIABLE_VALUE") {
        node.variable_name = bytes_field(field.bytes(), kFullName);
        details.checkpoint_key = bytes_field(field.bytes(), kCheckpointKey);
      }
      if (field.number() == kAttributes && bytes_field(field.bytes(), kAttributeName) == "table") {
        details.table_key = bytes_field(field.bytes(), kCheckpointKey);
      }
    }
  }
  return trackable;
}

std::vector<SavedObject> parse_saved_objects(std::string_view message) {
  const std::size_t count = count_nodes(message);
  std::vector<SavedObject> objects;
  for (Fields node(message); node.next(kNodes);) {
    SavedObject& object = objects.emplace_back();
    for (Fields field(node.bytes()); field.next();) {
      if (field.number() == kChildren) object.children.push_back(parse_child(field.bytes(), count));
      if (field.number() == number_of(Proto::object, "variable"))
        object.variable_name = bytes_field(field.bytes(), number_of(Proto::variable, "name"));
      if (field.number() == number_of(Proto::object, "constant"))
        object.constant = bytes_field(field.bytes(), number_of(Proto::constant, "operation"));
      if (field.number() == number_of(Proto::object, "function")) {
        Fields traces(field.bytes());
        if (traces.next(number_of(Proto::saved_function, "concrete_functions"))) object.function = traces.bytes();
      }
      if (field.number() == number_of(Proto::object, "asset"))
        object.asset = varint_field(field.bytes(), number_of(Proto::saved_asset, "asset_file_def_index"));
      if (field.number() == number_of(Proto::object, "user_object")) {
        object.identifier = bytes_field(field.bytes(), number_of(Proto::user_object, "identifier"));
        object.metadata = bytes_field(field.bytes(), number_of(Proto::user_object, "metadata"));
      }
    }
  }
  return objects;
}

std::vector<std::optional<std::size_t>> annotate(TrackableGraph& trackable, const std::vector<SavedObject>& objects) {
  if (objects.empty()) return {};
  std::vector<bool> node_done(trackable.graph.nodes.size());
  std::vector<std::optional<std::size_t>> node_of_object(objects.size());
  bool numbers_agree = objects.size() == node_done.size();
  std::vector<std::pair<std::size_t, std::size_t>> pairs{{0, 0}};
  while (!pairs.empty()) {
    const auto [id, saved_id] = pairs.back();
    pairs.pop_back();
    numbers_agree = numbers_agree && id == saved_id;
    if (node_done[id] || node_of_object[saved_id]) continue;
    node_done[id] = true;
    node_of_object[saved_id] = id;
    auto& node = trackable.graph.nodes[id];
    const SavedObject& object = objects[saved_id];
    trackable.details[id].identifier = object.identifier;
    if (object.identifier.starts_with("_tf_keras_")) node.keras_metadata = object.metadata;
    if (node.variable_name.empty()) node.variable_name = object.variable_name;
    node.table = object.table;

    std::unordered_map<std::string_view, std::size_t> saved_children;
    for (const auto& child : object.children) saved_children.emplace(child.name, child.node);
    for (const auto& child : node.children) {
      const auto saved = saved_children.find(child.name);
      if (saved != saved_children.end()) pairs.emplace_back(child.node, saved->second);
    }
  }
  // No path leads to an optimizer's slots.
  for (std::size_t id = 0; numbers_agree && id < objects.size(); ++id) node_of_object[id] = id;
  return node_of_object;
}

std::vector<Role> roles_of(const TrackableGraph& trackable) { return RoleFinder(trackable).find(); }

}  // namespace weightmap::converter::tensorflow
