#include "runtime/src/paging/storage.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include "runtime/src/base/message.h"
#include "runtime/src/paging/fetch_plan.h"
#include "runtime/src/paging/fetchers.h"
#include "runtime/src/system/page_cache.h"

namespace weightmap {
namespace {

[[noreturn]] void fail_to_lock(int error, const std::string& path, std::uint64_t size) {
  const auto limit = sys::lock_limit();
  if (!limit || (error != ENOMEM && error != EPERM && error != EAGAIN)) {
    fail_system(error, path, concat("lock ", size, " bytes in memory"));
  }
  fail(ErrorCode::limit_exceeded, printable(path), ": cannot lock the model in memory: it needs ", size,
       " bytes, and RLIMIT_MEMLOCK allows ", *limit,
       " for all that this process locks; raise the limit (ulimit -l) or use the paging mode prefault");
}

std::vector<ByteRange> windows_outside(const std::vector<ByteRange>& skipped, std::uint64_t file_size) {
  std::vector<ByteRange> windows;
  std::uint64_t offset = 0;
  const auto add_up_to = [&](std::uint64_t end) {
    for (const ByteRange window : split({offset, end - offset}, kWindowSize)) windows.push_back(window);
  };
  for (const ByteRange gap : skipped) {
    add_up_to(gap.offset);
    offset = gap.end();
  }
  add_up_to(file_size);
  return windows;
}

}  // namespace

Storage::Storage(const sys::File& file, Kind kind)
    : kind_(kind),
      path_(file.path()),
      absolute_path_(sys::absolute_path(path_)),
      status_(file.status()),
      mapping_(kind == Kind::copied ? sys::Mapping::for_copy_of(file) : sys::Mapping::of(file)),
      bytes_(mapping_.bytes()) {
  if (kind == Kind::copied) copy(file);
}

Storage::Storage(std::span<const std::byte> bytes, std::shared_ptr<const void> owner, std::string_view name)
    : kind_(Kind::borrowed), path_(name), owner_(std::move(owner)), bytes_(bytes) {}

Storage::~Storage() = default;

void Storage::copy(const sys::File& file) {
  sys::advise(bytes_, sys::Reading::in_bulk);
  fetch_windows(split(whole(), kWindowSize), Helpers::when_slow, [&](ByteRange window) {
    file.read(window.offset, mapping_.bytes().subspan(window.offset, window.size));
    return true;
  });
  if (file.changed()) fail(ErrorCode::damaged, printable(path_), ": the file changed while it was read");
  mapping_.make_read_only();
}

sys::Pages Storage::pages_around(ByteRange range) const noexcept {
  const std::byte* start = bytes_.data() + range.offset;
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(start) % sys::page_size();
  return {start - lead, range.size + lead};
}

// The file's last unit counts as whole, since nothing else shares it.
ByteRange Storage::units_within(ByteRange range, std::uint64_t unit) const noexcept {
  if (range.end() != bytes_.size()) return interior(range, unit);
  const std::uint64_t start = std::min(round_up(range.offset, unit), range.end());
  return {start, range.end() - start};
}

// Asks about one page, as asking about all would cost more than mapping them. A wrong guess costs only time.
bool Storage::seems_resident(ByteRange window) const noexcept {
  unsigned char flag = 0;
  return sys::query_residency(pages_around({window.end() - 1, 1}), {&flag, 1}) && (flag & 1) != 0;
}

void Storage::check_not_shrunk() const {
  const auto now = sys::file_status(absolute_path_);
  if (now && now->same_file(status_) && now->size < status_.size) {
    fail(ErrorCode::damaged, printable(path_), ": the file shrank while it was open: expected ", status_.size,
         " bytes, found ", now->size);
  }
}

void Storage::map(ByteRange range) const {
  if (kind_ != Kind::mapped || range.size == 0) return;
  const int error = sys::populate(pages_around(range));
  if (error == 0) return;
  check_not_shrunk();
  if (error != EFAULT) fail_system(error, path_, concat("bring ", range.size, " bytes into memory"));
  fail(ErrorCode::io, printable(path_), ": cannot read ", range.size, " bytes at ", range.offset,
       ": the disk failed, or the file shrank while it was open");
}

void Storage::prefetch(ByteRange range) const {
  if (kind_ != Kind::mapped || range.size == 0) return;
  // Only whole windows, or many small tensors would split the mapping into more parts than the kernel allows.
  if (const ByteRange bulk = units_within(range, kWindowSize); bulk.size > 0) {
    sys::advise(pages_around(bulk), sys::Reading::in_bulk);
  }
  const std::vector<ByteRange> windows = split(range, kWindowSize);
  const bool on_disk = windows.size() > 1 && !seems_resident(windows[1]);
  fetch_windows(windows, on_disk ? Helpers::at_once : Helpers::when_slow, [this](ByteRange window) {
    map(window);
    return true;
  });
  // A cut within the last page that was asked for leaves zeros there, and no fault.
  check_not_shrunk();
}

void Storage::evict(ByteRange range) const noexcept {
  const ByteRange own = units_within(range, sys::page_size());
  if (kind_ != Kind::mapped || own.size == 0) return;
  try {
    const sys::File file(absolute_path_);
    sys::evict(pages_around(own), file.status().same_file(status_) ? &file : nullptr, own.offset);
  } catch (const std::exception&) {
    sys::evict(pages_around(own), nullptr, own.offset);
  }
}

std::optional<std::uint64_t> Storage::resident_bytes(ByteRange range) const {
  if (kind_ == Kind::locked || range.size == 0) return range.size;
  const std::size_t page = sys::page_size();
  const sys::Pages pages = pages_around(range);
  const std::size_t lead = pages.size() - range.size;
  std::array<unsigned char, 4096> flags{};
  std::uint64_t resident = 0;
  for (const ByteRange batch : split({0, pages.size()}, flags.size() * page)) {
    if (!sys::query_residency(pages.subspan(batch.offset, batch.size), flags)) return std::nullopt;
    for (std::uint64_t start = batch.offset, i = 0; start < batch.end(); start += page, ++i) {
      if ((flags[i] & 1) != 0) resident += std::min(start + page, batch.end()) - std::max<std::uint64_t>(start, lead);
    }
  }
  // To a user who may not know, the kernel reports every page as resident.
  const bool may_be_hidden = kind_ == Kind::mapped && resident == range.size;
  if (may_be_hidden && !sys::residency_is_visible(bytes_, absolute_path_)) return std::nullopt;
  return resident;
}

void Storage::lock() {
  const std::uint64_t size = round_up<std::uint64_t>(bytes_.size(), sys::page_size());
  if (const int error = sys::reserve_lock(bytes_)) fail_to_lock(error, path_, size);
  prefetch(whole());
  if (const int error = sys::lock_pages(bytes_)) fail_to_lock(error, path_, size);
  kind_ = Kind::locked;
}

void Storage::fetch_ahead(const FetchPlan& plan, const sys::File& file) {
  sys::advise(bytes_, sys::Reading::in_bulk);
  for (const ByteRange table : plan.tables) sys::advise(pages_around(table), sys::Reading::scattered);

  std::vector<ByteRange> windows = windows_outside(plan.skipped, bytes_.size());
  const auto all = [&](const auto& holds) { return std::all_of(windows.begin(), windows.end(), holds); };
  if (all([&](ByteRange window) { return seems_resident(window); }) &&
      (sys::residency_is_visible(bytes_, absolute_path_) ||
       all([&](ByteRange window) { return sys::reads_without_waiting(file, window.end() - 1); }))) {
    return;
  }
  background_ = std::make_unique<BackgroundFetch>(
      std::move(windows), [this](ByteRange window) { return sys::populate(pages_around(window)) == 0; });
}

void Storage::stop_fetching() const noexcept {
  if (background_) background_->stop();
}

}  // namespace weightmap
