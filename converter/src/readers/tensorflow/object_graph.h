// The graph of Python objects that a TF2 checkpoint records, and what it proves about each variable.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/source/source.h"

namespace weightmap::converter::tensorflow {

struct TrackableGraph {
  struct Details {
    std::string checkpoint_key;      ///< Of a variable's value.
    std::string table_key;           ///< Of a MutableHashTable's contents.
    std::string identifier;          ///< The kind of object, such as "_tf_keras_metric". Only in a SavedModel.
    std::vector<std::size_t> slots;  ///< The variables that this optimizer keeps for others.
  };
  ObjectGraph graph;             ///< Without `tensor`.
  std::vector<Details> details;  ///< By node.
};

/// What a SavedModel says of one object.
struct SavedObject {
  std::vector<ObjectGraph::Child> children;
  std::string_view identifier;
  std::string_view metadata;
  std::string_view variable_name;
  std::string_view constant;                 ///< The name of a Const node in the main graph.
  std::string_view function;                 ///< The name of its first trace.
  std::optional<std::uint64_t> asset;        ///< Position in `MetaGraph::assets`.
  std::shared_ptr<const StoredTable> table;  ///< Set by `find_static_tables`.
};

/// A TrackableObjectGraph.
TrackableGraph parse_trackable_graph(std::string_view message);

/// A SavedObjectGraph. The result points into `message`.
std::vector<SavedObject> parse_saved_objects(std::string_view message);

/// Copies what a SavedModel knows to the objects at the same paths. Paths, unlike numbers, still agree when a later
/// checkpoint has been copied over a model's variables.
/// Returns the node of each object, where it has one.
std::vector<std::optional<std::size_t>> annotate(TrackableGraph& trackable, const std::vector<SavedObject>& objects);

/// By node. Something is training state, or other state, only if no path shows it to be a weight.
std::vector<Role> roles_of(const TrackableGraph& trackable);

}  // namespace weightmap::converter::tensorflow
