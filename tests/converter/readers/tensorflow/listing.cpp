#include "tests/converter/readers/tensorflow/listing.h"

#include <sstream>

#include "converter/src/readers/detect.h"
#include "runtime/src/base/message.h"

namespace weightmap::test {

std::filesystem::path saved(const std::string& relative) { return fixture("tensorflow/" + relative); }

std::filesystem::path copy_of(const std::string& relative, const ScratchFolder& scratch) {
  std::filesystem::copy(saved(relative), scratch / "copy", std::filesystem::copy_options::recursive);
  return scratch / "copy";
}

Listing expected(const std::string& name) {
  Listing listing;
  std::istringstream lines(read_file(saved(name + ".expected")));
  for (std::string key; std::getline(lines, key, '\t');) std::getline(lines, listing[key]);
  return listing;
}

std::string content_of(const converter::SourceTensor& tensor) {
  std::string line = concat(tensor.dtype, "\t");
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis)
    line += concat(axis > 0 ? "," : "", tensor.shape[axis]);
  line += '\t';
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const std::byte byte : converter::read_all(tensor.stream)) {
    line += {kDigits[std::to_integer<unsigned>(byte) / 16], kDigits[std::to_integer<unsigned>(byte) % 16]};
  }
  return line;
}

Listing listing_of(const converter::Source& source) {
  Listing listing;
  for (const auto& tensor : source.tensors) listing[tensor.source_name] = content_of(tensor);
  return listing;
}

Listing listing_of(const std::filesystem::path& path) { return listing_of(converter::open_source(path)); }

}  // namespace weightmap::test
