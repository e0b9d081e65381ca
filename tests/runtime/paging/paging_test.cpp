#include <sys/resource.h>
#include <unistd.h>
#include <weightmap/model.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "runtime/src/container/container.h"
#include "runtime/src/container/plan_fetch.h"
#include "runtime/src/paging/fetchers.h"
#include "runtime/src/system/page_cache.h"
#include "tests/support/container_builder.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/page_cache.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;
using schema::Access;
constexpr std::uint64_t kMiB = 1 << 20;

TensorSpec filled(char letter, std::uint64_t size, Access access = Access::whole) {
  return {{letter}, DType::u8, {static_cast<std::int64_t>(size)}, std::string(size, letter), access};
}

struct OnDisk {
  explicit OnDisk(std::vector<TensorSpec> tensors = {filled('a', 6 * kMiB), filled('b', 8 * kMiB + 1)}) {
    write_synced(path, ContainerBuilder{.tensors = std::move(tensors), .graph = "graph"}.bytes());
    fs::permissions(folder.path(), fs::perms(0755));
    fs::permissions(path, fs::perms(0644));
    size = fs::file_size(path);
  }

  [[nodiscard]] Model open(Paging paging = Paging::lazy) const { return Model::open(path, {.paging = paging}); }

  ScratchFolder folder;
  fs::path path = folder / "model.wmap";
  std::uint64_t size = 0;
};

bool evicts_wholly(const Model& model) {
  return eventually([&] {
    model.evict();
    return model.resident_bytes() == 0;
  });
}

TEST_CASE("every mode gives the same bytes, cold and warm") {
  const OnDisk file({filled('a', 2 * kMiB), filled('b', 3 * kMiB + 1)});
  for (const std::string name : {"lazy", "background", "prefault", "lock", "read"}) {
    CAPTURE(name);
    CHECK(paging_name(parse_paging(name)) == name);
    make_cold(file.path);
    for (int round = 0; round < 2; ++round) {
      const Model model = file.open(parse_paging(name));
      if (name != "lazy" && name != "background") CHECK(model.resident_bytes() == file.size);
      CHECK(model.tensor("b").values<std::uint8_t>().back() == 'b');
      CHECK_NOTHROW(model.verify());
    }
  }
  check_fails([] { return parse_paging("eager"); }, ErrorCode::invalid_argument, "lazy, background, prefault");
}

TEST_CASE("a lazy model is paged by model and by tensor") {
  const OnDisk file({filled('a', 24 * kMiB), filled('b', 8 * kMiB + 1), filled('c', 0)});
  if (!make_cold(file.path)) return;
  const Model model = file.open();
  const Tensor first = model.tensor("a");
  const Tensor second = model.tensor("b");
  CHECK(model.resident_bytes().value() < 5 * kMiB);
  CHECK(second.resident_bytes() == 0);

  second.prefetch();
  CHECK(second.resident_bytes() == second.bytes().size());
  CHECK(first.resident_bytes().value() < 16 * kMiB);
  model.prefetch();
  CHECK(model.resident_bytes() == file.size);

  first.evict();
  CHECK(first.resident_bytes().value() <= 4 * kMiB);  // A huge page at either end may stay.
  CHECK(second.resident_bytes() == second.bytes().size());
  model.tensor("c").evict();
  CHECK(model.tensor("c").resident_bytes() == 0);
  CHECK(evicts_wholly(model));
  CHECK(first.values<std::uint8_t>()[kMiB] == 'a');
}

TEST_CASE("eviction follows the file, not its path") {
  const OnDisk file;
  if (!make_cold(file.path)) return;
  const fs::path start = fs::current_path();
  fs::current_path(file.folder.path());
  const Model model = Model::open("model.wmap", {.paging = Paging::prefault});
  fs::current_path(start);
  CHECK(evicts_wholly(model));

  write_synced(file.folder / "next", read_file(file.path));
  fs::rename(file.folder / "next", file.path);
  model.evict();
  CHECK(cached_bytes(file.path) == file.size);
  CHECK_NOTHROW(model.verify());
}

TEST_CASE("eviction never loses a private copy or a buffer") {
  const OnDisk file;
  const Model copy = file.open(Paging::read);
  const Model buffer = model_from(read_file(file.path));
  write_file(file.path, "overwritten");
  for (const Model& model : {copy, buffer}) {
    model.evict();
    model.tensor("a").evict();
    CHECK(model.resident_bytes() == file.size);
    CHECK_NOTHROW(model.verify());
  }
}

TEST_CASE("background fetches all but large tables and unused tensors") {
  const OnDisk file({filled('a', kMiB), filled('t', 32 * kMiB, Access::sparse), filled('b', 5 * kMiB),
                     filled('u', 24 * kMiB, Access::unused), filled('s', 1000, Access::sparse)});
  CHECK(choose_paging(file.path, 10) == Paging::background);
  CHECK(choose_paging(file.path, 100'000) == Paging::prefault);
  if (!make_cold(file.path)) return;
  const Model model = file.open(Paging::background);
  for (const char* name : {"a", "b", "s"}) {
    CHECK(eventually([&] { return model.tensor(name).resident_bytes() == model.tensor(name).bytes().size(); }));
  }
  const Tensor table = model.tensor("t");
  for (std::size_t row = 0; row < 10; ++row) CHECK(table.values<std::uint8_t>()[row * 3 * kMiB] == 't');
  CHECK(table.resident_bytes().value() < 16 * kMiB);
  CHECK(model.tensor("u").resident_bytes().value() < 16 * kMiB);
  table.prefetch();
  CHECK(table.resident_bytes() == 32 * kMiB);
}

TEST_CASE("a table that is also read whole is fetched") {
  ContainerBuilder builder{.tensors = {filled('t', 8 * kMiB, Access::sparse), filled('w', 8 * kMiB)}, .graph = "graph"};
  CHECK(plan_fetch(container_of(builder.model()).index()).tables.size() == 1);
  builder.edit_index = [](IndexParts& parts) {
    parts.tensors[1] = with_range(parts.tensors[1], parts.tensors[0].offset(), 8 * kMiB);
  };
  CHECK(plan_fetch(container_of(builder.model()).index()).skipped.empty());
}

TEST_CASE("small files are left lazy, and dense ones fetched in the background") {
  CHECK(choose_paging(OnDisk({filled('a', 1000)}).path) == Paging::lazy);
  CHECK(choose_paging(OnDisk().path, 100'000) == Paging::background);
}

TEST_CASE("windows are fetched once each, side by side, and a failure stops the rest") {
  const auto windows = split({1, 200 * kWindowSize}, kWindowSize);
  std::atomic<std::uint64_t> total = 0;
  std::atomic<int> begun = 0;
  fetch_windows(windows, GENERATE(Helpers::at_once, Helpers::when_slow), [&](ByteRange window) {
    total += window.size;
    if (window.offset == 1) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    ++begun;
    return window.offset == 1 || eventually([&] { return begun > 8; });
  });
  CHECK(total == 200 * kWindowSize);

  begun = 0;
  const auto failing = [&](ByteRange) -> bool {
    ++begun;
    throw Error(ErrorCode::io, "bad sector");
  };
  check_fails([&] { fetch_windows(windows, Helpers::at_once, failing); }, ErrorCode::io, "bad sector");
  CHECK(begun < 100);
}

TEST_CASE("a background fetch stops when closed, and a forked child does not wait for it") {
  std::atomic<int> begun = 0;
  std::atomic<bool> blocked = true;
  auto fetch = std::make_unique<BackgroundFetch>(split({0, 100'000 * kWindowSize}, kWindowSize), [&](ByteRange) {
    ++begun;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return eventually([&] { return !blocked; });
  });
  REQUIRE(eventually([&] { return begun >= 16; }));
  const std::string answer = as_service_user([&] {
    fetch->stop();
    fetch.reset();
    return "closed";
  });
  CHECK(answer == "closed");
  blocked = false;
  fetch.reset();
  CHECK(begun < 10'000);
}

TEST_CASE("a model may close or be evicted while it fetches") {
  const OnDisk file;
  if (!make_cold(file.path)) return;
  for (int round = 0; round < 20; ++round) static_cast<void>(file.open(Paging::background));
  make_cold(file.path);
  CHECK(evicts_wholly(file.open(Paging::background)));
}

TEST_CASE("a file that shrank is an error, not a signal") {
  const OnDisk file;
  const Model model = file.open();
  const Tensor last = model.tensor("b");
  fs::resize_file(file.path, file.size - GENERATE(as<std::uint64_t>{}, 1, 7 * kMiB, 14 * kMiB));
  const std::string message = "shrank while it was open: expected " + std::to_string(file.size);
  check_fails([&] { model.prefetch(); }, ErrorCode::damaged, message);
  check_fails([&] { last.prefetch(); }, ErrorCode::damaged, message);
  check_fails([&] { model.verify(); }, ErrorCode::damaged, message);
  fs::resize_file(file.path, 0);
  check_fails([&] { model.verify(); }, ErrorCode::damaged, message);
  fs::remove(file.path);
  check_fails([&] { model.prefetch(); }, ErrorCode::io, "cannot read");
}

TEST_CASE("the fallback for older kernels maps pages and reports missing ones") {
  const OnDisk file;
  make_cold(file.path);
  const Model model = file.open();
  CHECK(sys::touch_pages(model.bytes()) == 0);
  CHECK(model.resident_bytes() == file.size);
  fs::resize_file(file.path, 7 * kMiB);
  CHECK(sys::touch_pages(model.bytes()) == EFAULT);
}

TEST_CASE("lock past the limit says what was needed and what is allowed") {
  const OnDisk file;
  const std::string answer = as_service_user([&] {
    const rlimit limit{65536, 65536};
    ::setrlimit(RLIMIT_MEMLOCK, &limit);
    const Model model = file.open();
    if (sys::lock_pages(model.bytes()) == 0 && sys::reserve_lock(model.bytes()) == 0) return "no limit is enforced";
    static_cast<void>(file.open(Paging::lock));
    return "locked";
  });
  if (answer == "no limit is enforced") return;  // The sanitizers replace mlock.
  CHECK_THAT(answer, mentions("it needs " + std::to_string(round_up<std::uint64_t>(file.size, sys::page_size()))));
  CHECK_THAT(answer, mentions("RLIMIT_MEMLOCK allows 65536"));
}

#if defined(__linux__)
// A field of /proc/self/smaps, such as "Rss:", over the mappings of one file.
std::uint64_t mapped_bytes(const fs::path& path, const std::string& field) {
  std::ifstream smaps("/proc/self/smaps");
  std::uint64_t total = 0;
  bool inside = false;
  for (std::string line; std::getline(smaps, line);) {
    if (line[line.find(' ') - 1] != ':') inside = line.ends_with(path.string());
    if (inside && line.starts_with(field)) total += std::stoull(line.substr(field.size())) * 1024;
  }
  return total;
}

std::ptrdiff_t open_descriptors() { return std::distance(fs::directory_iterator("/proc/self/fd"), {}); }

TEST_CASE("prefault maps every page, and no mode keeps a descriptor") {
  const OnDisk file({filled('a', 3 * kMiB)});
  const auto before = open_descriptors();
  const Paging paging = GENERATE(Paging::lazy, Paging::prefault, Paging::lock, Paging::read);
  const Model model = file.open(paging);
  CHECK(open_descriptors() == before);
  if (paging == Paging::prefault) CHECK(mapped_bytes(file.path, "Rss:") >= file.size);
  if (paging == Paging::read) CHECK(mapped_bytes(file.path, "Size:") == 0);
}

TEST_CASE("background leaves a resident file alone") {
  const OnDisk file;
  const Model model = file.open(Paging::background);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  CHECK(mapped_bytes(file.path, "Rss:") <= 2 * kMiB);
}

TEST_CASE("a user who can only read the file pages it all the same") {
  const OnDisk file;
  fs::permissions(file.path, fs::perms(0444));
  if (!make_cold(file.path)) return;
  const auto as_reader = [&](Paging paging, const std::function<void(const Model&)>& work) {
    return as_service_user([&] {
      const Model model = file.open(paging);
      work(model);
      return model.resident_bytes() || model.tensor("a").resident_bytes() ? "known" : "unknown";
    });
  };
  const std::string expected = ::geteuid() == 0 ? "unknown" : "known";
  const auto evict = [](const Model& model) { model.evict(); };
  const auto await_fetch = [&](const Model&) {
    if (!eventually([&] { return mapped_bytes(file.path, "Rss:") >= file.size; })) throw std::runtime_error("idle");
  };

  CHECK(as_reader(Paging::prefault, [](const Model&) {}) == expected);
  CHECK(cached_bytes(file.path) == file.size);
  CHECK(as_reader(Paging::prefault, evict) == expected);
  CHECK(cached_bytes(file.path) < file.size / 2);
  // The kernel tells this user that the cold file is resident; background must not believe it.
  CHECK(as_reader(Paging::background, await_fetch) == expected);
  CHECK(as_reader(Paging::read, [](const Model& model) { model.verify(); }) == "known");

  fs::permissions(file.path, fs::perms::none);
  CHECK_THAT(as_reader(Paging::lazy, evict), mentions("model.wmap: cannot open: Permission denied"));
}
#endif

}  // namespace
}  // namespace weightmap::test
