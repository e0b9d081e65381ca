#include "tools/cli/decoders/tables/text_input.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "runtime/src/base/message.h"
#include "tools/cli/common/command.h"

namespace weightmap::cli {

TextInput::TextInput(const std::string& path, const std::string& encoding)
    : label_(path == "-" ? "standard input" : printable(path)),
      encoding_(encoding),
      file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb"), std::fclose) {
  if (!file_) fail_system(errno, path, "open");
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (opened == reinterpret_cast<iconv_t>(-1)) {
    throw UsageError(concat("--encoding: ", quote(encoding), " is unknown; `iconv -l` lists the names"));
  }
  converter_.reset(opened);
}

std::string TextInput::read() {
  constexpr std::size_t kPiece = std::size_t{64} << 10;
  const std::size_t kept = bytes_.size();
  bytes_.resize(kept + kPiece);
  bytes_.resize(kept + std::fread(bytes_.data() + kept, 1, kPiece, file_.get()));
  if (std::ferror(file_.get()) != 0) fail_system(errno, label_, "read");
  if (bytes_.empty()) return {};

  std::string text(4 * bytes_.size(), '\0');
  char* from = bytes_.data();
  char* to = text.data();
  std::size_t unread = bytes_.size();
  std::size_t room = text.size();
  const bool stopped = iconv(converter_.get(), &from, &unread, &to, &room) == static_cast<std::size_t>(-1);
  // A character may be cut at the end of a piece.
  const bool is_invalid = stopped && (errno == EILSEQ || (errno == EINVAL && std::feof(file_.get()) != 0));
  text.resize(text.size() - room);
  const std::size_t nul = text.find('\0');
  line_ += std::ranges::count(std::string_view(text).substr(0, nul), '\n');
  if (is_invalid || nul != std::string::npos) {
    fail(ErrorCode::invalid_argument, label_, ", line ", line_, ": this is not text in ", printable(encoding_),
         "; save the table as CSV in UTF-8, or name its encoding, as in --encoding CP1252 or --encoding UTF-16");
  }
  bytes_.erase(0, bytes_.size() - unread);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (std::exchange(at_start_, false) && text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

}  // namespace weightmap::cli
