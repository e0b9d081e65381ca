#include "converter/src/readers/tar.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "converter/src/source/folder.h"
#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"

namespace weightmap::converter {
namespace {

constexpr std::uint64_t kTarBlockSize = 512;

// Octal or, as GNU tar writes sizes from 8 GiB, big-endian after a marking byte.
std::uint64_t tar_number(std::string_view field) {
  std::uint64_t number = 0;
  if (field.starts_with('\x80')) {
    for (const char byte : field.substr(1)) number = number << 8 | static_cast<unsigned char>(byte);
  } else {
    field.remove_prefix(std::min(field.find_first_not_of(' '), field.size()));
    std::from_chars(field.data(), field.data() + field.size(), number, 8);
  }
  return number;
}

class TarHeader {
 public:
  explicit TarHeader(std::string_view block) : block_(block) {}

  [[nodiscard]] std::string_view name() const {
    return block_.substr(0, std::min<std::size_t>(block_.find('\0'), 100));
  }
  [[nodiscard]] std::uint64_t size() const { return tar_number(block_.substr(124, 12)); }
  [[nodiscard]] bool is_regular_file() const { return block_[156] == '0' || block_[156] == '\0'; }

  // The checksum counts its own field as blanks.
  [[nodiscard]] bool is_valid() const {
    constexpr std::size_t kChecksumOffset = 148;
    constexpr std::size_t kChecksumSize = 8;
    if (block_.size() < kTarBlockSize) return false;
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < kTarBlockSize; ++i) {
      sum += i >= kChecksumOffset && i < kChecksumOffset + kChecksumSize ? ' ' : static_cast<unsigned char>(block_[i]);
    }
    return sum == tar_number(block_.substr(kChecksumOffset, kChecksumSize));
  }

 private:
  std::string_view block_;
};

}  // namespace

bool is_tar(const Probe& probe) { return TarHeader(probe.head).is_valid(); }

std::vector<TarMember> tar_members(const Probe& probe) {
  const InputFile& file = probe.file.value();
  std::vector<TarMember> members;
  for (std::uint64_t offset = 0; offset < file.size();) {
    probe.keep_alive();
    const std::string block = file.read(offset, kTarBlockSize);
    if (block.find_first_not_of('\0') == std::string::npos) break;
    const TarHeader header(block);
    offset += kTarBlockSize;
    if (!header.is_valid() || !range_fits(offset, header.size(), file.size())) {
      fail(ErrorCode::damaged, file.label(), ": this tar archive is damaged or cut off");
    }
    if (header.is_regular_file() && !is_apple_double(header.name())) {
      members.push_back({std::string(header.name()), offset, header.size()});
    }
    offset += round_up(header.size(), kTarBlockSize);
  }
  return members;
}

}  // namespace weightmap::converter
