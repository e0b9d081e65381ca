// All that the converter needs of an HDF5 file, as plain data.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/readers/hdf5/image.h"
#include "converter/src/source/source.h"

namespace weightmap::converter::hdf5 {

/// Paths have no leading slash, so the root group's is empty.
struct Tree {
  struct Group {
    /// Those attributes that Keras writes, as text. A list that Keras split into pieces is joined again.
    std::map<std::string, std::vector<std::string>, std::less<>> attributes;

    /// The attribute's only string, or "".
    [[nodiscard]] std::string text(std::string_view name) const;
  };
  struct Dataset {
    SourceTensor tensor;     ///< Named by its path.
    bool untyped = false;    ///< Two opaque bytes an element: bfloat16 if Keras wrote the file.
    bool unwritten = false;  ///< In whole or in part.
  };

  std::string label;
  std::map<std::string, Group, std::less<>> groups;
  std::map<std::string, Dataset, std::less<>> datasets;
  std::map<std::string, std::string, std::less<>> skipped;  ///< Why each other object is no tensor.
};

/// Visits every object once. Refuses links to other files.
Tree read_tree(Image image);

}  // namespace weightmap::converter::hdf5
