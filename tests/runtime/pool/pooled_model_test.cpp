#include <sys/wait.h>
#include <unistd.h>
#include <weightmap/pool.h>

#include <chrono>
#include <filesystem>
#include <future>
#include <string>
#include <vector>

#include "tests/support/catch.h"
#include "tests/support/dense_model.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/page_cache.h"

namespace weightmap::test {
namespace {

// The weight that a `dense_model` is filled with, by its last output for a batch of ones.
float predicted_weight(const PooledModel& model, std::int64_t batch = 1, const RunOptions& limits = {}) {
  const std::vector<float> ones(4 * batch, 1);
  const std::vector<ArrayView> inputs = {ArrayView(ones, {batch, 4})};
  const Outputs outputs = model.run(inputs, {}, limits);
  return outputs[0].values<float>().back() / 5;
}

std::string with_last_bit_flipped(std::string bytes) {
  bytes.back() ^= 1;
  return bytes;
}

TEST_CASE("the pool keeps one predictor for requests in turn, and drops it with its model") {
  const ScratchFolder folder;
  write_file(folder / "m.wmap", dense_model(1));
  ModelPool pool(folder.path());
  CHECK(predicted_weight(pool.use("m")) == 1);
  const std::uint64_t one_plan = pool.stats().scratch_bytes;
  CHECK(one_plan > 0);
  CHECK(predicted_weight(pool.use("m"), 2) == 1);
  const std::uint64_t two_plans = pool.stats().scratch_bytes;
  CHECK(two_plans > one_plan);
  for (const int batch : {1, 2, 1}) CHECK(predicted_weight(pool.use("m"), batch) == 1);
  CHECK(pool.stats().scratch_bytes == two_plans);

  replace_file(folder / "m.wmap", dense_model(2));
  CHECK(predicted_weight(pool.use("m")) == 2);
  CHECK(pool.stats().scratch_bytes == one_plan);
  std::filesystem::remove(folder / "m.wmap");
  pool.close_removed();
  CHECK(pool.stats().scratch_bytes + pool.stats().charged_bytes + pool.stats().open_models == 0);
}

TEST_CASE("predictors count toward the budget, and evict models only for their share") {
  const ScratchFolder folder;
  for (const char* name : {"a.wmap", "b.wmap"}) write_file(folder / name, dense_model(1, 4096));
  const std::uint64_t budget = 2 * std::filesystem::file_size(folder / "a.wmap");
  const bool has_share = GENERATE(false, true);
  ModelPool pool(folder.path(), {.budget_bytes = budget, .predictor_share_bytes = has_share ? budget / 2 : 0});
  for (const char* name : {"a", "b"}) CHECK(predicted_weight(pool.use(name)) == 1);
  CHECK(pool.stats().evictions == (has_share ? 1 : 0));
  CHECK((pool.stats().scratch_bytes > 0) == has_share);
  CHECK(predicted_weight(pool.use("b"), 100) == 1);  // Its results alone pass the budget.
  CHECK(pool.stats().scratch_bytes == 0);
  CHECK(pool.stats().charged_bytes == (has_share ? budget / 2 : budget));
}

TEST_CASE("past the limit on idle predictors, those of the least recently used model go") {
  const ScratchFolder folder;
  for (const char* name : {"a.wmap", "b.wmap", "c.wmap"}) write_file(folder / name, dense_model(1));
  ModelPool pool(folder.path(), {.max_idle_predictors = 2});
  CHECK(predicted_weight(pool.use("a")) == 1);
  const std::uint64_t each = pool.stats().scratch_bytes;
  for (const char* name : {"b", "a", "c"}) CHECK(predicted_weight(pool.use(name)) == 1);
  CHECK(pool.stats().evictions == 0);
  pool.close_file(folder / "b.wmap");
  CHECK(pool.stats().scratch_bytes == 2 * each);
  pool.close_file(folder / "a.wmap");
  CHECK(pool.stats().scratch_bytes == each);
}

TEST_CASE("while one eviction hangs, another model still comes in") {
  const ScratchFolder folder;
  for (const char* name : {"a.wmap", "b.wmap"}) write_file(folder / name, dense_model(1));
  std::promise<void> hangs;
  std::promise<void> released;
  const auto hang = [&](const PoolEvent& event) {
    if (event.kind != PoolEvent::Kind::evicted || !event.path.ends_with("a.wmap")) return;
    hangs.set_value();
    released.get_future().wait();
  };
  ModelPool pool(folder.path(), {.budget_bytes = 1, .on_event = hang});
  auto first = std::async(std::launch::async, [&] { return predicted_weight(pool.use("a")); });
  hangs.get_future().wait();
  CHECK(predicted_weight(pool.use("b")) == 1);
  released.set_value();
  CHECK(first.get() == 1);
  CHECK(pool.stats().evictions == 2);
  CHECK(pool.stats().charged_bytes == 0);
}

TEST_CASE("a run ends at its deadline, and refuses results past their limit") {
  const ScratchFolder folder;
  write_file(folder / "m.wmap", dense_model(1));
  const PooledModel model = ModelPool(folder.path()).use("m");
  const auto now = std::chrono::steady_clock::now();
  check_fails([&] { return predicted_weight(model, 1, {.deadline = now}); }, ErrorCode::deadline_exceeded, "deadline");
  CHECK(predicted_weight(model, 1, {.deadline = now + std::chrono::hours(1), .max_output_bytes = 64}) == 1);
  check_fails([&] { return predicted_weight(model, 2, {.max_output_bytes = 64}); }, ErrorCode::limit_exceeded,
              "would take 128 bytes");
}

TEST_CASE("a damaged file is refused at its first use, once, and served when it is mended") {
  const ScratchFolder folder;
  write_file(folder / "m.wmap", with_last_bit_flipped(dense_model(1)));
  CHECK(ModelPool(folder.path()).acquire("m").has_graph());
  std::vector<PoolEvent::Kind> events;
  ModelPool pool(folder.path(),
                 {.verify_first_use = true, .on_event = [&](const PoolEvent& event) { events.push_back(event.kind); }});
  for (int i = 0; i < 2; ++i) check_fails([&] { return pool.use("m"); }, ErrorCode::damaged, "'bias' is damaged");
  CHECK(pool.stats().charged_bytes == 0);
  replace_file(folder / "m.wmap", dense_model(2));
  CHECK(predicted_weight(pool.use("m")) == 2);
  replace_file(folder / "m.wmap", dense_model(3));
  CHECK(predicted_weight(pool.use_file(folder / "m.wmap")) == 3);
  pool.close_file(folder / "m.wmap");
  using Kind = PoolEvent::Kind;
  CHECK(events == std::vector{Kind::rejected, Kind::closed, Kind::loaded, Kind::replaced, Kind::evicted, Kind::closed});
}

TEST_CASE("a version outlasts eviction, replacement and removal, but not a write into its file") {
  const ScratchFolder folder;
  write_file(folder / "m.wmap", dense_model(1, 4096));
  ModelPool pool(folder.path(), {.budget_bytes = 1, .guard_mappings = GENERATE(false, true)});
  const PooledModel::Version first = pool.use("m").version();
  CHECK(pool.stats().evictions == 1);
  CHECK(predicted_weight(pool.use(first)) == 1);
  replace_file(folder / "m.wmap", dense_model(2, 4096));
  CHECK(predicted_weight(pool.use(first)) == 1);
  const PooledModel::Version second = pool.use("m").version();
  CHECK(predicted_weight(pool.use(second)) == 2);
  write_file(folder / "m.wmap", dense_model(3, 8192));
  check_fails([&] { return predicted_weight(pool.use(second)); }, ErrorCode::io, "the file changed");
  std::filesystem::remove(folder / "m.wmap");
  CHECK(predicted_weight(pool.use(first)) == 1);
  CHECK(pool.stats().charged_bytes == 0);
}

// In a child, since Catch2 and the guard each install a handler for SIGBUS.
TEST_CASE("a guarded file that changes while in use gives an error, and the next request the new model") {
  const ScratchFolder folder;
  const std::filesystem::path path = folder / "m.wmap";
  write_file(path, dense_model(1, 20'000));
  const Paging paging = GENERATE(Paging::lazy, Paging::background, Paging::prefault);
  const std::string change = GENERATE("shrink", "overwrite", "keep the time", "overwrite, then rename");
  CAPTURE(paging, change);
  const pid_t child = fork();
  if (child == 0) {
    ModelPool pool(folder.path(), {.paging = paging, .guard_mappings = true});
    const PooledModel model = pool.use("m");
    if (predicted_weight(model) != 1) _exit(1);
    const auto time = std::filesystem::last_write_time(path);
    usleep(20'000);  // A file's times may have steps of 10 ms.
    write_file(path, change == "shrink" ? "" : dense_model(2, 20'000));
    if (change == "keep the time") std::filesystem::last_write_time(path, time);
    if (change == "overwrite, then rename") replace_file(path, dense_model(2, 20'000));
    try {
      predicted_weight(model, 3);  // New shapes, so that the index is read too.
      _exit(2);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::io || error.fault() != Fault::system) _exit(3);
    }
    if (change == "shrink") write_file(path, dense_model(2, 20'000));
    _exit(predicted_weight(pool.use("m")) == 2 ? 0 : 4);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

}  // namespace
}  // namespace weightmap::test
