// Converting fixtures, and comparing the result with what their writers reported.
#pragma once

#include <weightmap/convert.h>
#include <weightmap/model.h>

#include <algorithm>

#include "converter/src/io/zip_crc.h"
#include "runtime/src/base/message.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"

namespace weightmap::test {

using Strings = std::vector<std::string>;

/// A safetensors file whose data is all 'x'.
inline std::string safetensors(std::string_view header, std::size_t data_size) {
  const std::uint64_t length = header.size();
  return concat(std::string_view(reinterpret_cast<const char*>(&length), 8), header, std::string(data_size, 'x'));
}

inline std::filesystem::path source(std::string_view name) { return fixture("sources") / name; }

/// A source, converted and checked against its checksums and against the source.
struct Conversion {
  explicit Conversion(const std::filesystem::path& path, const ConvertOptions& options = {})
      : summary(convert(path, output, options)), model(Model::open(output)) {
    model.verify();
    CHECK(compare_with_source(output, path).empty());
  }

  /// The tensors' lines, as tests/fixtures/sources/listing.py writes them.
  [[nodiscard]] std::vector<std::string> listing(bool with_names) const {
    std::vector<std::string> lines;
    for (const Tensor tensor : model.tensors()) {
      lines.push_back(concat(with_names ? concat(tensor.name(), ' ') : "", tensor.dtype(), ' ',
                             shape_text(tensor.shape()), ' ', converter::zip_crc(0, tensor.bytes())));
    }
    return lines;
  }

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const Tensor tensor : model.tensors()) all.emplace_back(tensor.name());
    return all;
  }

  ScratchFolder folder;
  std::filesystem::path output = folder / "model.wmap";
  ConvertSummary summary;
  Model model;
};

inline std::vector<std::string> expected_listing(std::string_view name) {
  const std::string text = read_file(source(name));
  std::vector<std::string> lines;
  for (std::size_t start = 0; start < text.size(); start += lines.back().size() + 1) {
    lines.push_back(text.substr(start, text.find('\n', start) - start));
  }
  return lines;
}

inline std::vector<std::string> sorted(std::vector<std::string> lines) {
  std::sort(lines.begin(), lines.end());
  return lines;
}

/// Checks that converting fails as told, and leaves nothing behind.
inline void check_refused(const std::filesystem::path& path, ErrorCode code, const std::string& words,
                          const ConvertOptions& options = {}) {
  INFO(path);
  const ScratchFolder folder;
  try {
    convert(path, folder / "model.wmap", options);
    FAIL_CHECK("it was converted");
  } catch (const Error& error) {
    CHECK_THAT(error.what(), mentions(words));
    CHECK(error.code() == code);
  }
  CHECK(std::filesystem::is_empty(folder.path()));
}

/// The same, for a file with these bytes. The message must name it.
inline void check_bytes_refused(std::string_view bytes, ErrorCode code, const std::string& words) {
  const ScratchFolder folder;
  write_file(folder / "download", bytes);
  check_refused(folder / "download", code, words);
  check_refused(folder / "download", code, (folder / "download").native());
}

}  // namespace weightmap::test
