#include <weightmap/model.h>
#include <weightmap/predictor.h>

#include <algorithm>
#include <memory>

#include "converter/src/io/output_file.h"
#include "runtime/src/base/message.h"
#include "tools/cli/common/sizes.h"
#include "tools/cli/weightmap/bench/bench_commands.h"
#include "tools/cli/weightmap/bench/bench_report.h"
#include "tools/cli/weightmap/bench/sample.h"

namespace weightmap::cli {
namespace {

struct BenchArguments {
  std::vector<std::string> files;
  std::vector<std::string> modes;
  std::vector<std::string> caches;
  std::string source;
  std::string plot;
  std::string budget;
  unsigned runs = 5;
  unsigned requests = 200;
  std::size_t max_scratch_bytes = PredictOptions().max_scratch_bytes;
};

std::vector<std::string> all_modes() {
  std::vector<std::string> modes;
  for (const Paging paging : {Paging::lazy, Paging::background, Paging::prefault, Paging::lock, Paging::read}) {
    modes.emplace_back(paging_name(paging));
  }
  modes.emplace_back(kBaselineMode);
  return modes;
}

bool holds(const std::vector<std::string>& list, std::string_view item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

std::vector<std::string> without_repeats(const std::vector<std::string>& list) {
  std::vector<std::string> result;
  for (const std::string& item : list) {
    if (!holds(result, item)) result.push_back(item);
  }
  return result;
}

void check_usage(const BenchArguments& given) {
  if (!given.source.empty() && given.files.size() > 1) throw UsageError("--against goes with one FILE");
  if (!given.budget.empty() && (!given.source.empty() || holds(given.modes, kBaselineMode))) {
    throw UsageError(concat("--budget replays requests through a pool, which has no --against and no ", kBaselineMode));
  }
  if (given.plot.empty()) return;
  // This also keeps a mistyped command from overwriting a model.
  if (!given.plot.ends_with(".svg")) throw UsageError("--plot: expected a name that ends in .svg");
  std::error_code ignored;
  const auto is_plot = [&](const std::string& path) { return std::filesystem::equivalent(path, given.plot, ignored); };
  if (std::any_of(given.files.begin(), given.files.end(), is_plot) || is_plot(given.source)) {
    fail(ErrorCode::invalid_argument, printable(given.plot), ": the chart would replace an input");
  }
}

std::vector<Replay> replay_in_each_mode(const BenchArguments& given, std::optional<std::uint64_t> budget) {
  std::vector<Replay> replays;
  const std::vector<std::string> usual = {std::string(paging_name(PoolOptions().paging))};
  for (const std::string& mode : budget && !given.modes.empty() ? without_repeats(given.modes) : usual) {
    replays.push_back(replay_requests(without_repeats(given.files),
                                      {budget, parse_paging(mode), given.requests, given.max_scratch_bytes}));
  }
  return replays;
}

int run_bench(const BenchArguments& given, bool json) {
  check_usage(given);
  const auto budget = given.budget.empty() ? std::nullopt : std::optional(parse_size("--budget", given.budget));
  // A bad file or an unwritable chart should not wait for minutes of measuring.
  for (const std::string& path : given.files) static_cast<void>(Model::open(path));
  std::optional<converter::OutputFile> plot;
  if (!given.plot.empty()) plot.emplace(given.plot);

  Report report{given.runs};
  // Under a budget the files may be many, and are compared one by one only on request.
  if (!budget || !given.caches.empty()) {
    const ComparisonPlan plan{given.modes.empty() ? all_modes() : without_repeats(given.modes),
                              given.caches.empty() || holds(given.caches, "cold"),
                              given.caches.empty() || holds(given.caches, "warm"),
                              given.source,
                              given.runs,
                              given.max_scratch_bytes};
    for (const std::string& path : given.files) report.comparisons.push_back(compare_loads(path, plan));
  }
  if (budget || given.files.size() > 1) report.replays = replay_in_each_mode(given, budget);

  json ? report.print_json() : report.print_text();
  if (plot) {
    const std::string svg = report.chart();
    plot->write(std::as_bytes(std::span(svg)));
    plot->commit();
  }
  return 0;
}

}  // namespace

Command bench_command() {
  const auto given = std::make_shared<BenchArguments>();
  return {
      "bench",
      "Measure loading in each paging mode, cold and warm; evicts the given files from the page cache",
      {{.names = "FILE",
        .help = "Containers; several also go through a pool",
        .target = &given->files,
        .required = true},
       {.names = "--paging",
        .help = "Modes to compare (default: all; map_populate is plain mmap, as a baseline)",
        .target = &given->modes,
        .value_name = "MODE,...",
        .choices = all_modes(),
        .comma_separated = true},
       {.names = "--cache",
        .help = "States of the page cache (default: both)",
        .target = &given->caches,
        .value_name = "STATE,...",
        .choices = {"cold", "warm"},
        .comma_separated = true},
       {.names = "--against",
        .help = "Also time reading this source",
        .target = &given->source,
        .value_name = "SOURCE"},
       {.names = "--runs",
        .help = "Samples per figure (default: 5)",
        .target = &given->runs,
        .value_name = "N",
        .minimum = 1},
       {.names = "--plot", .help = "Write a chart", .target = &given->plot, .value_name = "OUT.svg"},
       {.names = "--budget",
        .help =
            "Replay skewed requests through a pool of this size, such as 2GiB; add --cache to compare the files too",
        .target = &given->budget,
        .value_name = "SIZE"},
       {.names = "--requests",
        .help = "Length of the replay (default: 200)",
        .target = &given->requests,
        .value_name = "N",
        .minimum = 1},
       max_scratch_option(&given->max_scratch_bytes)},
      [given](bool json) { return run_bench(*given, json); }};
}

}  // namespace weightmap::cli
