// What numpy.savez and numpy.savez_compressed write.
#pragma once

#include <memory>

#include "converter/src/io/zip_reader.h"
#include "converter/src/source/format.h"

namespace weightmap::converter {

bool is_npz(const ZipReader& archive);
Source read_npz(const std::shared_ptr<const ZipReader>& archive, const Probe& probe);

}  // namespace weightmap::converter
