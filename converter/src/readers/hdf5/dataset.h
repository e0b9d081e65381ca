// Streaming an HDF5 dataset, however it is stored.
#pragma once

#include <memory>
#include <string>

#include "converter/src/readers/hdf5/element_type.h"
#include "converter/src/readers/hdf5/file.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::hdf5 {

struct StoredDataset {
  SourceTensor tensor;
  bool unwritten = false;  ///< Some of it has no storage, and so reads as its fill value.
};

/// The tensor of an open dataset, named `path`. Its stream keeps the file open, but not the dataset. Refuses storage
/// in other files, and filters that libhdf5 would have to load.
StoredDataset open_dataset(const std::shared_ptr<const File>& file, hid_t dataset, const std::string& path,
                           ElementType type);

}  // namespace weightmap::converter::hdf5
