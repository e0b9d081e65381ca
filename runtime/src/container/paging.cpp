#include <weightmap/paging.h>

#include <array>

#include "runtime/src/base/message.h"
#include "runtime/src/container/container.h"
#include "runtime/src/container/plan_fetch.h"
#include "runtime/src/system/file.h"

namespace weightmap {
namespace {

constexpr std::array<std::string_view, 5> kNames = {"lazy", "background", "prefault", "lock", "read"};

// The kernel's own read-ahead brings this much in a request or two.
constexpr std::uint64_t kLargestLazyFile = std::uint64_t{256} << 10;
// Fetching one row by itself takes about as long as this many bytes of a bulk read.
constexpr std::uint64_t kCostOfOneRow = std::uint64_t{32} << 10;

}  // namespace

std::string_view paging_name(Paging paging) noexcept {
  const auto position = static_cast<std::size_t>(paging);
  return position < kNames.size() ? kNames[position] : "unknown";
}

Paging parse_paging(std::string_view name) {
  std::string known;
  for (std::size_t position = 0; position < kNames.size(); ++position) {
    if (kNames[position] == name) return static_cast<Paging>(position);
    known += concat(position > 0 ? ", " : "", kNames[position]);
  }
  fail(ErrorCode::invalid_argument, "no paging mode is named ", quote(name), "; expected one of ", known);
}

Paging choose_paging(const std::filesystem::path& path, std::size_t input_values) {
  const auto status = sys::file_status(path.native());
  if (!status || status->size <= kLargestLazyFile) return Paging::lazy;
  if (status->size < kSmallestSkipped || input_values < kWindowSize / kCostOfOneRow) return Paging::background;

  const Model model = Model::open(path);
  std::uint64_t table_bytes = 0;
  for (const ByteRange table : plan_fetch(container_of(model).index()).tables) table_bytes += table.size;
  return table_bytes > 0 && input_values >= table_bytes / kCostOfOneRow ? Paging::prefault : Paging::background;
}

}  // namespace weightmap
