#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace weightmap::cli {

/// Any file, mapped with none of the runtime's tuning: the baseline, and a way to watch the cache without reading.
class PlainMapping {
 public:
  enum class Fill { on_touch, at_once };

  PlainMapping(const std::string& path, Fill fill);
  PlainMapping(const PlainMapping&) = delete;
  PlainMapping& operator=(const PlainMapping&) = delete;
  ~PlainMapping();

  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
  /// False also where the kernel hides residency.
  [[nodiscard]] bool nothing_cached() const;
  /// Asks the cache to drop the file, after writing out what it still holds of a recent copy.
  void drop_cached() const;

 private:
  int descriptor_;
  std::span<std::byte> bytes_;
};

/// Evicts one file. True if it is then known to be wholly out of memory.
bool make_cold(const std::string& path);

}  // namespace weightmap::cli
