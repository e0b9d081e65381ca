// Finding the contents of lookup tables, for `ObjectGraph::Node::table`. Nothing is read until it is asked for.
#pragma once

#include <memory>
#include <string>

#include "converter/src/readers/tensorflow/bundle.h"
#include "converter/src/readers/tensorflow/meta_graph.h"
#include "converter/src/readers/tensorflow/stored_graph.h"
#include "converter/src/source/stored_table.h"

namespace weightmap::converter::tensorflow {

/// A MutableHashTable, which a checkpoint holds under `key` and two suffixes. Null if it does not.
std::shared_ptr<const StoredTable> mutable_table(const std::shared_ptr<const Bundle>& bundle, const std::string& key);

/// Sets `SavedObject::table` for each StaticHashTable that a SavedModel fills from two constants or from an asset.
void find_static_tables(const StoredGraph& stored, MetaGraph& graph);

}  // namespace weightmap::converter::tensorflow
