#include "converter/src/readers/hdf5/hdf5_file.h"

#include "converter/src/readers/hdf5/layouts.h"

namespace weightmap::converter {
namespace {

bool starts_with_signature(const Probe& probe) { return probe.head.starts_with(hdf5::kSignature); }

bool has_user_block(const Probe& probe) {
  if (!probe.file) return false;
  for (std::uint64_t offset = 512; offset + hdf5::kSignature.size() <= probe.file->size(); offset *= 2) {
    if (probe.file->read(offset, hdf5::kSignature.size()) == hdf5::kSignature) return true;
  }
  return false;
}

Source read(const Probe& probe) {
  hdf5::Tree tree = hdf5::read_tree(hdf5::whole_file(probe.file.value(), probe.keep_alive));
  if (hdf5::has_layer_groups(tree)) return hdf5::read_layer_groups(std::move(tree));
  if (hdf5::has_variable_groups(tree)) return hdf5::read_variable_groups(std::move(tree));
  return hdf5::read_plain_datasets(std::move(tree));
}

}  // namespace

const Format kHdf5Format = {starts_with_signature, read};
const Format kHdf5AfterUserBlockFormat = {has_user_block, read};

}  // namespace weightmap::converter
