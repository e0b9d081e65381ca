// A file or a pipe, as UTF-8.
#pragma once

#include <iconv.h>

#include <cstdio>
#include <memory>
#include <string>

namespace weightmap::cli {

class TextInput {
 public:
  /// "-" is standard input. `encoding` is any name that iconv knows.
  TextInput(const std::string& path, const std::string& encoding);

  /// The next piece, without a byte-order mark at the start of the first. Empty at the end. Throws, naming the line,
  /// at bytes that the encoding does not have.
  std::string read();

  /// The path, safe to put in a message.
  [[nodiscard]] const std::string& label() const { return label_; }

 private:
  std::string label_;
  std::string encoding_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::string bytes_;  // Read, and not yet converted.
  std::size_t line_ = 1;
  bool at_start_ = true;
};

}  // namespace weightmap::cli
