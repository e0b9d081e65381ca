#include <sys/resource.h>
#include <weightmap/pool.h>
#include <weightmap/predictor.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <thread>

#include "tests/support/container_builder.h"
#include "tests/support/dense_model.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/page_cache.h"
#include "tests/support/program.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;

float weight_of(const Model& model) { return model.tensor("bias").values<float>().back(); }

// The models "0", "1" and so on, each filled with its number.
struct Models {
  explicit Models(int count, std::int64_t model_width = 16) : width(model_width) {
    for (int number = 0; number < count; ++number) {
      (count < 100 ? write_synced : write_file)(path(number), dense_model(static_cast<float>(number), width));
    }
    size = fs::file_size(path(0));
  }

  [[nodiscard]] fs::path path(int number) const { return folder / (std::to_string(number) + ".wmap"); }
  [[nodiscard]] ModelPool pool(std::uint64_t models, Paging paging = Paging::background) const {
    return ModelPool(folder.path(), {.budget_bytes = models * size, .paging = paging});
  }

  ScratchFolder folder;
  std::int64_t width;
  std::uint64_t size = 0;
};

// Asks for each digit's model in turn; 'h' for a hit and 'm' for a miss.
std::string outcomes(ModelPool& pool, std::string_view digits) {
  std::string result;
  for (const char digit : digits) {
    const auto hits = pool.stats().hits;
    CHECK(weight_of(pool.acquire({&digit, 1})) == static_cast<float>(digit - '0'));
    result += pool.stats().hits > hits ? 'h' : 'm';
  }
  return result;
}

std::string damaged(std::string bytes) {
  bytes.back() ^= 1;
  return bytes;
}

TEST_CASE("a pool serves its folder by name") {
  const Models models(2);
  write_file(models.folder / "notes.txt", "");
  write_file(models.folder / "broken.wmap", "");
  fs::create_directory(models.folder / "folder.wmap");
  ModelPool pool(models.folder.path());
  CHECK(pool.names() == std::vector<std::string>{"0", "1", "broken"});
  check_fails([&] { return pool.acquire("7"); }, ErrorCode::not_found, "7.wmap");
  check_fails([&] { return pool.acquire("broken"); }, ErrorCode::damaged, "is empty");
  check_fails([&] { return pool.acquire("../0"); }, ErrorCode::invalid_argument, "not a model's name");
  check_fails([&] { pool.pin(""); }, ErrorCode::invalid_argument, "not a model's name");
  CHECK(pool.stats().open_models == 0);
  CHECK(outcomes(pool, "0101") == "mmhh");
  check_fails([&] { return ModelPool(models.folder / "absent"); }, ErrorCode::not_found, "absent");
  check_fails([&] { return ModelPool(models.path(0)); }, ErrorCode::invalid_argument, "expected a folder");
}

TEST_CASE("the least recently used model makes room") {
  const Models models(4);
  ModelPool pool =
      models.pool(2, GENERATE(Paging::lazy, Paging::background, Paging::prefault, Paging::lock, Paging::read));
  CHECK(outcomes(pool, "0102012") == "mmhmhmm");
  CHECK(pool.stats().misses == 5);
  CHECK(pool.stats().evictions == 3);
  CHECK(pool.stats().charged_bytes == 2 * models.size);
}

TEST_CASE("models in use or pinned stay, past the budget if need be") {
  const Models models(4);
  ModelPool pool = models.pool(1);
  pool.pin("0");
  std::optional<Model> held = pool.acquire("1");
  std::optional<Model> copy = held;
  held.reset();
  CHECK(outcomes(pool, "23012") == "mmhhm");
  CHECK(pool.stats().charged_bytes == 2 * models.size);
  copy.reset();
  CHECK(pool.stats().charged_bytes == models.size);
  pool.unpin("0");
  CHECK(outcomes(pool, "0110") == "hmhm");
}

TEST_CASE("eviction frees the memory") {
  const Models models(6, 200'000);
  std::vector<Model> observers;
  for (int number = 0; number < 6; ++number) {
    if (!make_cold(models.path(number))) return;
    observers.emplace_back(Model::open(models.path(number))).evict();
  }
  ModelPool pool = models.pool(2, GENERATE(Paging::lazy, Paging::background, Paging::prefault, Paging::read));
  for (const char* name : {"0", "1", "2", "3", "0", "4", "5"}) {
    pool.acquire(name).verify();
    std::uint64_t resident = 0;
    for (const Model& observer : observers) resident += observer.resident_bytes().value();
    CHECK(resident >= models.size);
    CHECK(resident < 2 * models.size + models.size / 2);
  }
}

TEST_CASE("a replacement is picked up while the old model finishes") {
  const Models models(1);
  std::optional<ModelPool> pool = models.pool(5);
  pool->pin("0");
  std::optional<Model> old = pool->acquire("0");
  replace_file(models.path(0), dense_model(7));
  const Model fresh = pool->acquire("0");
  CHECK(weight_of(fresh) == 7);
  CHECK(weight_of(*old) == 0);
  CHECK(pool->stats().replacements == 1);
  CHECK(pool->stats().charged_bytes == models.size + fresh.bytes().size());
  old.reset();
  CHECK(pool->stats().charged_bytes == fresh.bytes().size());

  fs::remove(models.path(0));
  check_fails([&] { return pool->acquire("0"); }, ErrorCode::not_found, "0.wmap");
  pool.reset();
  CHECK(weight_of(fresh) == 7);
}

TEST_CASE("a removed file is not served while another request is still looking into a change") {
  const Models models(1);
  std::promise<void> checking;
  std::promise<void> released;
  const auto hold = [&](const PoolEvent& event) {
    if (event.kind != PoolEvent::Kind::replaced) return;
    checking.set_value();
    released.get_future().wait();
  };
  ModelPool pool(models.folder.path(), {.on_event = hold});
  const auto request = [&] { return weight_of(pool.acquire("0")); };
  CHECK(request() == 0);
  replace_file(models.path(0), dense_model(7));
  auto earlier = std::async(std::launch::async, request);
  checking.get_future().wait();
  CHECK(request() == 0);

  fs::remove(models.path(0));
  auto later = std::async(std::launch::async, request);
  later.wait_for(std::chrono::milliseconds(100));  // A chance to answer wrongly. The right answer needs no luck.
  released.set_value();
  CHECK(earlier.get() == 7);
  check_fails([&] { return later.get(); }, ErrorCode::not_found, "0.wmap");
  CHECK(pool.stats().open_models == 0);
}

TEST_CASE("a bad replacement leaves the old model serving, also after its eviction") {
  const Models models(2);
  ModelPool pool = models.pool(1, GENERATE(Paging::background, Paging::read));
  const std::vector<std::pair<std::string, std::string>> cases = {
      {dense_model(7).substr(0, 100), "cut off"},
      {damaged(dense_model(7)), "'bias' is damaged"},
      {ContainerBuilder().bytes(), "cannot predict"},
      {ContainerBuilder{.graph = "nonsense"}.bytes(), "graph"}};
  const auto& [bytes, reason] = cases[GENERATE(0, 1, 2, 3)];
  CHECK(outcomes(pool, "0") == "m");
  replace_file(models.path(0), bytes);
  CHECK(outcomes(pool, "0010") == "hhmm");
  CHECK(pool.stats().rejected_replacements == 1);
  CHECK_THAT(pool.stats().last_rejection, mentions(reason));
  CHECK(pool.stats().charged_bytes == models.size);
  replace_file(models.path(0), dense_model(8));
  CHECK(weight_of(pool.acquire("0")) == 8);
}

TEST_CASE("a file that was overwritten in place is never served through its old index") {
  const Models models(1);
  ModelPool pool = models.pool(5);
  CHECK(outcomes(pool, "0") == "m");
  write_file(models.path(0), dense_model(7).substr(0, 100));
  check_fails([&] { return pool.acquire("0"); }, ErrorCode::damaged, "cut off");
  CHECK(pool.stats().charged_bytes == 0);
  write_file(models.path(0), dense_model(7, 99));
  CHECK(weight_of(pool.acquire("0")) == 7);
}

TEST_CASE("thousands of models take no descriptors, for a user who can only read them") {
  constexpr int kCount = 2000;
  const Models models(kCount);
  fs::permissions(models.folder.path(), fs::perms(0755));
  for (int number = 0; number < kCount; ++number) fs::permissions(models.path(number), fs::perms(0444));
  const std::string answer = as_service_user([&] {
    const rlimit limit{32, 32};
    ::setrlimit(RLIMIT_NOFILE, &limit);
    ModelPool pool(models.folder.path(), {.paging = Paging::prefault, .max_open_models = 1500});
    int right = 0;
    for (int number = 0; number < kCount; ++number) {
      right += weight_of(pool.acquire(std::to_string(number))) == static_cast<float>(number) ? 1 : 0;
    }
    return std::to_string(right) + " right, " + std::to_string(pool.stats().open_models) + " open";
  });
  CHECK(answer == "2000 right, 1500 open");
}

TEST_CASE("under replacement, eviction and many requests, each answer is wholly one model's") {
  constexpr int kThreads = 4;
  constexpr int kVersions = 40;
  const Models models(3, 1024);
  ModelPool pool = models.pool(2, GENERATE(Paging::lazy, Paging::background, Paging::read));
  std::atomic<bool> done = false;
  std::atomic<int> wrong = 0;
  std::atomic<std::uint64_t> requests = 0;
  const std::vector<float> ones(4, 1);
  const auto answer = [&](const std::string& name) {
    ++requests;
    const Outputs outputs = Predictor(pool.acquire(name)).run({ArrayView(ones, {1, 4})});
    const auto values = outputs[0].values<float>();
    if (std::count(values.begin(), values.end(), values[0]) != models.width) ++wrong;
    return values[0] / 5;
  };
  // Model 0 goes through the weights 0, 10, 20 and so on.
  const auto serve = [&](int thread) {
    try {
      for (float latest = 0; !done;) {
        const float weight = answer("0");
        if (weight < latest || static_cast<int>(weight) % 10 != 0) ++wrong;
        latest = weight;
        if (answer(std::to_string(1 + thread % 2)) != static_cast<float>(1 + thread % 2)) ++wrong;
      }
    } catch (const Error&) {
      ++wrong;
    }
  };
  answer("0");
  std::vector<std::thread> threads(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) threads[thread] = std::thread(serve, thread);
  for (int version = 1; version <= kVersions; ++version) {
    const auto weight = static_cast<float>(10 * version);
    if (version % 3 == 0) replace_file(models.path(0), damaged(dense_model(weight + 1, models.width)));
    answer("0");
    replace_file(models.path(0), dense_model(weight, models.width));
    CHECK(eventually([&] { return answer("0") == weight; }));
  }
  done = true;
  for (std::thread& thread : threads) thread.join();

  CHECK(wrong == 0);
  const PoolStats stats = pool.stats();
  CHECK(stats.replacements == kVersions);
  CHECK(stats.hits + stats.misses == requests);
  CHECK(stats.charged_bytes <= 2 * models.size);
}

TEST_CASE("the example serves its requests") {
  const Models models(3);
  const ProgramResult result =
      run_program({built_program("serve-pool"), models.folder.path(), "1", "2", "1", "2", "9"});
  CHECK(result.status == 1);
  CHECK_THAT(result.output, mentions("1: 5\n"));
  CHECK_THAT(result.output, mentions("2: 10\n"));
  CHECK_THAT(result.output, mentions("1 hits, 2 misses, 0 evictions"));
  CHECK_THAT(result.errors, mentions("9.wmap: cannot open"));
}

TEST_CASE("a locked model is replaced where the limit has room for one version only") {
  const Models models(2, 256);
  fs::permissions(models.folder.path(), fs::perms::all);
  const std::string answer = as_service_user([&] {
    const rlimit limit{models.size * 3 / 2, models.size * 3 / 2};
    ::setrlimit(RLIMIT_MEMLOCK, &limit);
    ModelPool pool = models.pool(9, Paging::lock);
    const float before = weight_of(pool.acquire("0"));
    fs::rename(models.path(1), models.path(0));
    return before == 0 && weight_of(pool.acquire("0")) == 1 ? "replaced" : "kept";
  });
  CHECK(answer == "replaced");
}

TEST_CASE("macOS's ._ files are no models") {
  const Models models(1);
  write_file(models.folder / "._0.wmap", "attributes");
  CHECK(models.pool(1).names() == std::vector<std::string>{"0"});
}

}  // namespace
}  // namespace weightmap::test
