#include "tools/cli/weightmap/bench/replay.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <deque>
#include <random>

#include "runtime/src/base/message.h"
#include "tools/cli/common/progress_bar.h"
#include "tools/cli/weightmap/bench/plain_mapping.h"
#include "tools/cli/weightmap/bench/workload.h"

namespace weightmap::cli {
namespace {

namespace fs = std::filesystem;

// A pool serves one folder, and the files may lie anywhere: this links them as 0.wmap, 1.wmap and so on.
class LinkFolder {
 public:
  LinkFolder() : path_(fs::temp_directory_path() / "weightmap-bench-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) fail_system(errno, path_, "create a temporary folder");
  }
  LinkFolder(const LinkFolder&) = delete;
  LinkFolder& operator=(const LinkFolder&) = delete;
  ~LinkFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  void add(std::size_t number, const std::string& target) const {
    fs::create_symlink(fs::absolute(target), concat(path_, '/', number, ".wmap"));
  }

 private:
  std::string path_;
};

// Zipf's law, drawn without the standard distributions, whose results differ between libraries.
std::vector<std::size_t> skewed_requests(std::size_t models, std::size_t count) {
  std::vector<double> cumulative;
  double total = 0;
  for (std::size_t rank = 1; rank <= models; ++rank) cumulative.push_back(total += 1.0 / static_cast<double>(rank));
  std::mt19937 random;
  std::vector<std::size_t> requests(count);
  for (std::size_t& request : requests) {
    const double drawn = static_cast<double>(random()) * 0x1p-32 * total;
    request =
        static_cast<std::size_t>(std::lower_bound(cumulative.begin(), cumulative.end(), drawn) - cumulative.begin());
  }
  return requests;
}

// In the page cache. The observers touch nothing, so they keep nothing there.
std::optional<std::uint64_t> total_resident(const std::vector<Model>& observers) {
  std::uint64_t total = 0;
  for (const Model& observer : observers) {
    const auto resident = observer.resident_bytes();
    if (!resident) return std::nullopt;
    total += *resident;
  }
  return total;
}

// For every model or for none, so that all requests are of one kind.
std::deque<SyntheticInputs> inputs_for(const std::vector<Model>& models) {
  std::deque<SyntheticInputs> inputs;
  for (const Model& model : models) {
    if (!model.has_graph()) return {};
    inputs.emplace_back(example_inputs(model));
  }
  return inputs;
}

}  // namespace

Replay replay_requests(const std::vector<std::string>& paths, const ReplayPlan& plan) {
  Replay replay{.paging = plan.paging, .models = paths.size()};
  const LinkFolder folder;
  std::vector<Model> observers;
  for (const std::string& path : paths) {
    folder.add(observers.size(), path);
    replay.total_bytes += observers.emplace_back(Model::open(path)).bytes().size();
  }
  const std::deque<SyntheticInputs> inputs = inputs_for(observers);
  replay.predicts = !inputs.empty();
  replay.budget_bytes = plan.budget_bytes.value_or(replay.total_bytes / 2);
  bool all_cold = true;
  for (std::size_t model = 0; model < paths.size(); ++model) {
    observers[model].evict();
    all_cold = make_cold(paths[model]) && all_cold;
  }

  ModelPool pool(folder.path(), {.budget_bytes = replay.budget_bytes, .paging = plan.paging});
  ProgressBar progress("replay");
  const std::uint64_t mean_size = replay.total_bytes / paths.size();
  std::uint64_t served = 0;
  for (const std::size_t request : skewed_requests(paths.size(), plan.requests)) {
    const Stopwatch watch;
    {
      const Model model = pool.acquire(std::to_string(request));
      replay.predicts ? inputs[request].predict(model, plan.max_scratch_bytes) : read_every_weight(model);
    }
    const double elapsed = watch.milliseconds();
    const bool missed = pool.stats().misses > replay.stats.misses;
    replay.stats = pool.stats();
    if (!missed) replay.hit_ms.push_back(elapsed);
    if (missed && all_cold) replay.miss_ms.push_back(elapsed);
    if (missed) replay.peak_resident_bytes = std::max(replay.peak_resident_bytes, total_resident(observers));
    progress.update(++served * mean_size, plan.requests * mean_size);
  }
  if (!all_cold) {
    replay.note = total_resident(observers)
                      ? "misses are not timed: a file cannot be made cold, as on a file system in memory or while "
                        "another process has it mapped"
                      : "misses are not timed: the kernel hides residency from a user who neither owns nor may write "
                        "a file, so it cannot be shown to be cold";
  }
  return replay;
}

}  // namespace weightmap::cli
