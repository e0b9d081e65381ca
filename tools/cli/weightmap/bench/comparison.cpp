#include "tools/cli/weightmap/bench/comparison.h"

#include <weightmap/model.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>

#include "runtime/src/base/message.h"
#include "tools/cli/common/progress_bar.h"
#include "tools/cli/weightmap/bench/plain_mapping.h"
#include "tools/cli/weightmap/bench/sample.h"
#include "tools/cli/weightmap/bench/statistics.h"

namespace weightmap::cli {
namespace {

constexpr std::string_view kStaysInMemory =
    "the file cannot be made cold: it lies on a file system in memory, or another process has it mapped";
constexpr std::string_view kHidden =
    "the file cannot be shown to be cold: the kernel hides residency from a user who neither owns nor may write it";
constexpr std::string_view kSourceNotCold =
    "the source cannot be shown to be cold: it stays in memory, or the kernel hides its residency from this user";

// What is learnt of a container before any sample, since the benchmark itself must not keep it mapped.
struct Subject {
  std::uint64_t weight_bytes = 0;
  bool residency_hidden = false;
  bool has_large_table = false;
  std::optional<std::vector<ExampleInput>> inputs;
};

Subject study(Comparison& comparison) {
  const Model model = Model::open(comparison.path);
  comparison.file_size = model.bytes().size();
  Subject subject;
  for (const Tensor tensor : model.tensors()) subject.weight_bytes += tensor.bytes().size();
  subject.weight_bytes = std::min(subject.weight_bytes, comparison.file_size);
  subject.residency_hidden = !model.resident_bytes();
  subject.has_large_table = choose_paging(comparison.path, std::numeric_limits<std::size_t>::max()) == Paging::prefault;
  if (!model.has_graph()) {
    comparison.note = concat("no prediction is timed: ", printable(model.no_graph_reason()));
    return subject;
  }
  try {
    subject.inputs = example_inputs(model);
    const bool has_text = std::ranges::any_of(*subject.inputs, &ExampleInput::is_text);
    comparison.note = concat("predictions are of ones, ", has_text ? "or of a sentence for strings, " : "", "shaped");
    for (const ExampleInput& input : *subject.inputs) comparison.note += concat(' ', shape_text(input.shape));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    comparison.note = concat("no prediction is timed: ", error.what());
  }
  return subject;
}

void record(LoadRow& row, const Sample& sample) {
  for (const auto& [key, value] : sample.figures) row.samples[key].push_back(value);
  if (!sample.refusal.empty()) row.note = sample.refusal;
}

// Takes the samples of one mode, a round at a time.
class Series {
 public:
  Series(const std::string& path, const std::string& mode, const Subject& subject, const ComparisonPlan& plan)
      : cold{mode, true},
        warm{mode, false},
        path_(is_source() ? plan.source : path),
        files_(is_source() ? sample_source(path_).files : std::vector{path}),
        subject_(subject),
        plan_(plan) {}

  // A warm sample always follows a cold load of its own kind, because how the cache was filled decides its speed.
  void run_round() {
    bool was_cold = evict();
    Sample first = load_weights();
    if (!first.refusal.empty()) {
      cold.note = warm.note = first.refusal;
      return;
    }
    const auto read = first.figures.find("bytes_read");
    const double bytes_read = read != first.figures.end() ? read->second : 0;
    // Where the kernel hides residency, the bytes read from the disk show that the load was cold.
    const bool proved_by_reads = !was_cold && subject_.residency_hidden && !is_source() && bytes_read > 0 &&
                                 bytes_read >= 0.99 * static_cast<double>(subject_.weight_bytes);
    was_cold = was_cold || proved_by_reads;
    // Reads through FUSE and some network file systems go uncounted.
    if (was_cold && bytes_read == 0) reads_counted_ = false;

    if (was_cold) {
      keep(cold, first);
    } else {
      cold.note = is_source() ? kSourceNotCold : subject_.residency_hidden ? kHidden : kStaysInMemory;
    }
    const bool predicts = subject_.inputs && !is_source();
    if (plan_.warm) keep(warm, load_weights());
    if (plan_.warm && predicts)
      keep(warm, sample_prediction(path_, cold.mode, *subject_.inputs, plan_.max_scratch_bytes));
    if (plan_.cold && predicts && was_cold && (evict() || proved_by_reads)) {
      keep(cold, sample_prediction(path_, cold.mode, *subject_.inputs, plan_.max_scratch_bytes));
    }
  }

  LoadRow cold;
  LoadRow warm;

 private:
  [[nodiscard]] bool is_source() const { return cold.mode == kSourceMode; }

  [[nodiscard]] bool evict() const {
    bool all_cold = !files_.empty();
    for (const std::string& file : files_) all_cold = make_cold(file) && all_cold;
    return all_cold;
  }

  [[nodiscard]] Sample load_weights() const {
    if (is_source()) return sample_source(path_);
    return sample_weights(path_, cold.mode, subject_.has_large_table && cold.mode == paging_name(Paging::background));
  }

  void keep(LoadRow& row, Sample sample) const {
    if (!reads_counted_) sample.figures.erase("bytes_read");
    if (subject_.residency_hidden && cold.mode != paging_name(Paging::read) && cold.mode != paging_name(Paging::lock)) {
      sample.figures.erase("resident_bytes_after_open");
    }
    record(row, sample);
  }

  std::string path_;
  std::vector<std::string> files_;
  const Subject& subject_;
  const ComparisonPlan& plan_;
  bool reads_counted_ = true;
};

}  // namespace

std::optional<double> LoadRow::figure(std::string_view key, double percent) const {
  const auto found = samples.find(key);
  return found == samples.end() ? std::nullopt : percentile(found->second, percent);
}

Comparison compare_loads(const std::string& path, const ComparisonPlan& plan) {
  Comparison comparison{path};
  const Subject subject = study(comparison);
  if (subject.residency_hidden) {
    comparison.note +=
        "; the kernel hides residency from this user, so a load counts as cold only if the disk was read";
  }
  std::vector<Series> all;
  for (const std::string& mode : plan.modes) all.emplace_back(path, mode, subject, plan);
  if (!plan.source.empty()) all.emplace_back(path, std::string(kSourceMode), subject, plan);

  ProgressBar progress(path);
  const std::uint64_t rounds = std::uint64_t{plan.runs} * all.size();
  std::vector<std::size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    // The order changes in each run, since a mode's speed depends on the memory that the mode before it freed.
    if (round % all.size() == 0) std::shuffle(order.begin(), order.end(), random);
    all[order[round % all.size()]].run_round();
    progress.update((round + 1) * comparison.file_size, rounds * comparison.file_size);
  }
  for (const Series& series : all) {
    if (plan.cold) comparison.rows.push_back(series.cold);
  }
  for (const Series& series : all) {
    if (plan.warm) comparison.rows.push_back(series.warm);
  }
  return comparison;
}

}  // namespace weightmap::cli
