#include "converter/src/readers/hdf5/layouts.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::hdf5 {

constexpr const char* kPlainKind = "hdf5";

std::size_t add_dataset(Source& source, const Tree& tree, Tree::Dataset& dataset, Role role) {
  SourceTensor& tensor = source.tensors.emplace_back(std::move(dataset.tensor));
  tensor.role = role;
  if (dataset.unwritten && role == Role::weight && source.kind != kPlainKind) {
    fail(ErrorCode::damaged, tree.label, ": the weight ", quote(tensor.source_name), " was never written in full");
  }
  if (dataset.unwritten && role != Role::training) {
    source.notes.push_back(concat(quote(tensor.source_name), " was never written in full; the rest is its fill value"));
  }
  return source.tensors.size() - 1;
}

void list_skipped(Source& source, const Tree& tree) {
  for (const auto& [path, why] : tree.skipped) source.skipped.push_back(concat(path, " (", why, ")"));
}

Source read_plain_datasets(Tree tree) {
  Source source{.kind = kPlainKind};
  for (auto& [path, dataset] : tree.datasets) {
    if (dataset.untyped) {
      tree.skipped[path] = "opaque bytes";
    } else {
      add_dataset(source, tree, dataset, Role::weight);
    }
  }
  if (source.tensors.empty()) fail(ErrorCode::unsupported, tree.label, ": this HDF5 file holds no numeric dataset");
  list_skipped(source, tree);
  return source;
}

}  // namespace weightmap::converter::hdf5
