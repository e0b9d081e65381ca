// The messages of a SavedModel: `saved_model.pb` and `keras_metadata.pb`.
#pragma once

#include <string_view>
#include <vector>

#include "converter/src/readers/tensorflow/graph_def.h"
#include "converter/src/readers/tensorflow/object_graph.h"

namespace weightmap::converter::tensorflow {

/// Points into the bytes that it was parsed from.
struct MetaGraph {
  std::string_view message;
  std::string_view graph_def;
  std::vector<GraphNode> nodes;
  std::vector<std::string_view> outputs;  ///< The nodes that its signatures yield.
  std::vector<std::string_view> assets;
  std::vector<SavedObject> objects;  ///< Empty in TF1.
};

/// The meta graph that is tagged for serving, or else the first.
MetaGraph parse_saved_model(std::string_view message);

/// From TF 2.5 on, Keras describes its objects in a file of its own.
void add_keras_metadata(std::string_view message, std::vector<SavedObject>& objects);

/// The constants that a model with variables computes with, each value once. Initial values, which have the
/// weights' shapes but are untrained, are not among them; nor are axes, shapes and other bits of the program.
std::vector<const GraphNode*> needed_constants(const MetaGraph& graph);

}  // namespace weightmap::converter::tensorflow
