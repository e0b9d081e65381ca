// The ways in which models are laid out in HDF5.
#pragma once

#include "converter/src/readers/hdf5/tree.h"

namespace weightmap::converter::hdf5 {

/// Keras's legacy format, whole-model or weights-only.
bool has_layer_groups(const Tree& tree);
Source read_layer_groups(Tree tree);

/// `.weights.h5`, alone or inside `.keras`.
bool has_variable_groups(const Tree& tree);
Source read_variable_groups(Tree&& tree);

/// Any other file: its numeric datasets, by path.
Source read_plain_datasets(Tree tree);

/// Moves a dataset to the end of `source.tensors` and returns its position.
std::size_t add_dataset(Source& source, const Tree& tree, Tree::Dataset& dataset, Role role);

/// Lists in `source.skipped` what is no tensor.
void list_skipped(Source& source, const Tree& tree);

}  // namespace weightmap::converter::hdf5
