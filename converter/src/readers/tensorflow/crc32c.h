// CRC-32C as TensorFlow stores it.
#pragma once

#include <isa-l/crc.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace weightmap::converter::tensorflow {

class Crc32c {
 public:
  void add(std::span<const std::byte> bytes) {
    constexpr std::size_t kLongest = std::size_t{1} << 30;  // ISA-L takes an int.
    while (!bytes.empty()) {
      const std::size_t size = std::min(bytes.size(), kLongest);
      auto* data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
      state_ = crc32_iscsi(data, static_cast<int>(size), state_);
      bytes = bytes.subspan(size);
    }
  }

  /// Rotated and offset, so that bytes which hold checksums can be checksummed in turn.
  [[nodiscard]] std::uint32_t masked() const { return std::rotr(~state_, 15) + 0xA282EAD8U; }

 private:
  std::uint32_t state_ = 0xFFFFFFFFU;
};

}  // namespace weightmap::converter::tensorflow
