// Where in the checkpoint each variable and mutable table of a graph was saved.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "converter/src/readers/tensorflow/graph_def.h"
#include "converter/src/readers/tensorflow/stored_graph.h"

namespace weightmap::converter::lowering::tf {

struct VariableKey {
  struct Rows {
    std::int64_t first = 0;
    std::int64_t count = 0;
  };

  std::string name;            ///< A tensor's `source_name`.
  std::optional<Rows> rows;    ///< For a part of a partitioned variable.
  bool cut_otherwise = false;  ///< It is a part, but not one of whole rows.
};

using VariableKeys = std::map<const tensorflow::GraphNode*, VariableKey>;

/// Names cannot be trusted: TF2 repeats them, and a TF1 saver may rename. So this follows the objects that each
/// signature's function captures in TF2, and the nodes that restore the variables in TF1.
VariableKeys find_variable_keys(const tensorflow::StoredGraph& stored, const tensorflow::GraphDef& graph);

struct TableKeys {
  std::string keys;
  std::string values;
};

/// Those from which the saver restores the table that this node of the main graph makes, if it does.
std::optional<TableKeys> find_table_keys(const tensorflow::StoredGraph& stored, const tensorflow::GraphDef& graph,
                                         const tensorflow::GraphNode& table);

}  // namespace weightmap::converter::lowering::tf
