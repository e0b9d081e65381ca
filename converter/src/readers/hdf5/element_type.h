// HDF5 datatypes as dtypes.
#pragma once

#include <hdf5.h>
#include <weightmap/dtype.h>

#include <optional>
#include <string_view>

namespace weightmap::converter::hdf5 {

struct ElementType {
  DType dtype = DType::f32;
  bool big_endian = false;
  /// Two bytes of no stated meaning, which is how h5py stores bfloat16.
  bool opaque = false;
};

/// Nothing, unless the stored bytes are exactly those of a dtype.
std::optional<ElementType> element_type(hid_t type);

/// What a type that is no dtype holds, such as "text".
std::string_view describe_other_type(hid_t type);

}  // namespace weightmap::converter::hdf5
