#pragma once

#include <weightmap/model.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "converter/src/source/source.h"

namespace weightmap::converter {

/// For each tensor of `model`, the one of `source` that stands for it, or null. `source` has its tensors named.
/// `same_format` says that the container was made from a source of this kind.
std::vector<const SourceTensor*> pair_tensors(const Model& model, const Source& source, bool same_format,
                                              const std::function<void()>& keep_alive);

/// The hash of its bytes, as a container records it.
std::uint64_t hash_of(const SourceTensor& tensor, const std::function<void()>& keep_alive);

}  // namespace weightmap::converter
