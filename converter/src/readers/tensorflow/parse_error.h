// The parsers work on bytes and know no file name. Whoever gave them the bytes adds it.
#pragma once

#include <filesystem>

#include "runtime/src/base/message.h"

namespace weightmap::converter::tensorflow {

class ParseError : public Error {
 public:
  using Error::Error;
  ~ParseError() override;
};

[[noreturn]] void throw_parse_error(ErrorCode code, const std::string& message);

template <typename... Parts>
[[noreturn]] void refuse(ErrorCode code, const Parts&... parts) {
  throw_parse_error(code, concat(parts...));
}

template <typename... Parts>
[[noreturn]] void malformed(const Parts&... parts) {
  refuse(ErrorCode::damaged, parts...);
}

/// Runs `parse`, and puts the file's name before any `ParseError`.
template <typename Parse>
auto in_file(const std::filesystem::path& path, const Parse& parse) {
  try {
    return parse();
  } catch (const ParseError& error) {
    fail(error.code(), printable(path.native()), ": ", error.what());
  }
}

/// Runs `parse`, and puts the tensor's name before any `ParseError`.
template <typename Parse>
auto in_tensor(std::string_view name, const Parse& parse) {
  try {
    return parse();
  } catch (const ParseError& error) {
    refuse(error.code(), "tensor ", quote(name), ": ", error.what());
  }
}

}  // namespace weightmap::converter::tensorflow
