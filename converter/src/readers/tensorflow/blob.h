// The bytes that a parser's views point into.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "converter/src/source/source_files.h"

namespace weightmap::converter::tensorflow {

/// Copies share the bytes, and keep views into them valid.
class Blob {
 public:
  explicit Blob(std::string bytes = {});
  /// Maps the file. A parser steps over the weights inside a protobuf, so they take no memory.
  explicit Blob(const InputFile& file);

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] bool contains(std::string_view part) const;

  /// Copies `part`, a view into `bytes()`, without paging it into this process.
  void copy(std::string_view part, std::byte* into) const;

 private:
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
  std::optional<InputFile> file_;
};

}  // namespace weightmap::converter::tensorflow
