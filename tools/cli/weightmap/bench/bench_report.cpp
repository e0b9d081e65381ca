#include "tools/cli/weightmap/bench/bench_report.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "runtime/src/base/message.h"
#include "tools/cli/common/json_writer.h"
#include "tools/cli/common/print.h"
#include "tools/cli/common/table.h"
#include "tools/cli/common/text.h"
#include "tools/cli/weightmap/bench/advice.h"
#include "tools/cli/weightmap/bench/chart.h"
#include "tools/cli/weightmap/bench/statistics.h"

namespace weightmap::cli {
namespace {

struct Measure {
  std::string_view key;
  std::string_view heading;
};

constexpr std::array<Measure, 3> kTimes = {
    {{"open_ms", "open"}, {"all_weights_ms", "all weights"}, {"first_prediction_ms", "first prediction"}}};
constexpr std::array<Measure, 2> kCounts = {{{"major_faults", "major faults"}, {"minor_faults", "minor faults"}}};
constexpr std::array<Measure, 4> kSizes = {{{"bytes_read", "from disk"},
                                            {"resident_bytes_after_open", "resident at open"},
                                            {"private_bytes", "private"},
                                            {"shared_bytes", "shared"}}};
constexpr auto kRight = Table::Align::right;

std::optional<std::uint64_t> whole(std::optional<double> figure) {
  return figure ? std::optional(static_cast<std::uint64_t>(std::llround(*figure))) : std::nullopt;
}

std::string time_cell(std::optional<double> milliseconds) {
  return milliseconds ? duration_text(*milliseconds / 1000) : "-";
}

void print_times(const Comparison& comparison) {
  std::vector<Table::Column> columns = {{"cache"}, {"paging"}};
  for (const Measure& time : kTimes)
    columns.insert(columns.end(), {{std::string(time.heading), kRight}, {"p95", kRight}});
  Table table(columns);
  for (const LoadRow& row : comparison.rows) {
    std::vector<std::string> cells = {std::string(row.cache()), row.mode};
    for (const Measure& time : kTimes) {
      cells.insert(cells.end(), {time_cell(row.figure(time.key)), time_cell(row.figure(time.key, 95))});
    }
    table.add_row(cells);
  }
  table.print();
}

void print_costs(const Comparison& comparison) {
  std::vector<Table::Column> columns = {{"cache"}, {"paging"}};
  for (const Measure& count : kCounts) columns.push_back({std::string(count.heading), kRight});
  for (const Measure& size : kSizes) columns.push_back({std::string(size.heading), kRight});
  Table table(columns);
  for (const LoadRow& row : comparison.rows) {
    std::vector<std::string> cells = {std::string(row.cache()), row.mode};
    const auto add = [&](const Measure& measure, std::string (*text)(std::uint64_t)) {
      const auto figure = whole(row.figure(measure.key));
      cells.push_back(figure ? text(*figure) : "-");
    };
    for (const Measure& count : kCounts) add(count, number_text);
    for (const Measure& size : kSizes) add(size, size_text);
    table.add_row(cells);
  }
  table.print();
}

void print_comparison(const Comparison& comparison, unsigned runs) {
  print_line(printable(comparison.path), ", ", size_text(comparison.file_size), ": medians of ",
             count_text(runs, "run"), ", each timed from before open in a fresh process\n");
  print_times(comparison);
  print_line();
  print_costs(comparison);
  print_line();
  std::vector<std::string> notes = {comparison.note};
  for (const LoadRow& row : comparison.rows) {
    if (!row.note.empty() && std::find(notes.begin(), notes.end(), row.note) == notes.end()) notes.push_back(row.note);
  }
  for (const std::string& note : notes) print_line("note: ", printable(note));
  print_line();
}

void print_replay(const Replay& replay) {
  print_line("Pool of ", count_text(replay.models, "model"), " (", size_text(replay.total_bytes), ") within ",
             size_text(replay.budget_bytes), ", paging ", paging_name(replay.paging), "; each request ",
             replay.predicts ? "predicts" : "reads every weight", '\n');
  Table table({{""}, {"requests", kRight}, {"p50", kRight}, {"p99", kRight}});
  const auto add = [&](const std::string& kind, std::uint64_t count, const std::vector<double>& times) {
    table.add_row({kind, number_text(count), time_cell(percentile(times, 50)), time_cell(percentile(times, 99))});
  };
  add("hits", replay.stats.hits, replay.hit_ms);
  add("misses", replay.stats.misses, replay.miss_ms);
  table.print();
  print_line('\n', count_text(replay.stats.evictions, "eviction"),
             replay.peak_resident_bytes
                 ? concat("; at most ", size_text(*replay.peak_resident_bytes), " cached between requests")
                 : "");
  if (!replay.note.empty()) print_line("note: ", replay.note);
  print_line();
}

void write_row(JsonWriter& json, const Comparison& comparison, const LoadRow& row) {
  json.begin_object().field("file", comparison.path).field("file_size", comparison.file_size);
  json.field("paging", row.mode).field("cache", row.cache());
  for (const Measure& time : kTimes) {
    json.field(time.key, row.figure(time.key));
    json.field(concat(time.key, "_min"), row.figure(time.key, 0));
    json.field(concat(time.key, "_p95"), row.figure(time.key, 95));
  }
  for (const Measure& count : kCounts) json.field(count.key, whole(row.figure(count.key)));
  for (const Measure& size : kSizes) json.field(size.key, whole(row.figure(size.key)));
  json.field("note", row.note.empty() ? comparison.note : row.note).end_object();
}

void write_replay(JsonWriter& json, const Replay& replay) {
  json.begin_object().field("paging", paging_name(replay.paging)).field("models", replay.models);
  json.field("total_bytes", replay.total_bytes).field("budget_bytes", replay.budget_bytes);
  json.field("request", replay.predicts ? "predict" : "read_weights");
  json.field("hits", replay.stats.hits).field("misses", replay.stats.misses).field("evictions", replay.stats.evictions);
  json.field("hit_p50_ms", percentile(replay.hit_ms, 50)).field("hit_p99_ms", percentile(replay.hit_ms, 99));
  json.field("miss_p50_ms", percentile(replay.miss_ms, 50)).field("miss_p99_ms", percentile(replay.miss_ms, 99));
  json.field("peak_resident_bytes", replay.peak_resident_bytes);
  if (!replay.note.empty()) json.field("note", replay.note);
  json.end_object();
}

Panel load_panel(const Comparison& comparison, bool cold) {
  Panel panel{concat(std::filesystem::path(comparison.path).filename().native(), ", ", size_text(comparison.file_size),
                     cold ? ": cold cache" : ": warm cache")};
  const bool predicts = std::any_of(comparison.rows.begin(), comparison.rows.end(),
                                    [](const LoadRow& row) { return row.figure(kTimes.back().key).has_value(); });
  const auto times = std::span(kTimes).first(predicts ? 3 : 2);
  for (const Measure& time : times) panel.series.emplace_back(time.heading);
  for (const LoadRow& row : comparison.rows) {
    if (row.cold != cold) continue;
    panel.groups.push_back({row.mode});
    for (const Measure& time : times)
      panel.groups.back().bars.push_back({row.figure(time.key), row.figure(time.key, 95)});
  }
  return panel;
}

Panel replay_panel(const Replay& replay) {
  const auto group = [](const std::string& label, const std::vector<double>& times) {
    return BarGroup{label, {{percentile(times, 50)}, {percentile(times, 99)}}};
  };
  return {concat("Pool of ", count_text(replay.models, "model"), " within ", size_text(replay.budget_bytes), ": ",
                 paging_name(replay.paging)),
          {"p50", "p99"},
          {group("hits", replay.hit_ms), group("misses", replay.miss_ms)}};
}

}  // namespace

void Report::print_text() const {
  for (const Comparison& comparison : comparisons) print_comparison(comparison, runs);
  for (const Replay& replay : replays) print_replay(replay);
  if (!comparisons.empty()) print_line(advise(comparisons).sentence);
}

void Report::print_json() const {
  JsonWriter json;
  json.begin_object().field("runs", runs).key("results").begin_array();
  for (const Comparison& comparison : comparisons) {
    for (const LoadRow& row : comparison.rows) write_row(json, comparison, row);
  }
  json.end_array().key("pool").begin_array();
  for (const Replay& replay : replays) write_replay(json, replay);
  const Advice advice = advise(comparisons);
  json.end_array().field("suggested_paging", advice.mode.empty() ? std::nullopt : std::optional(advice.mode));
  json.field("winner", advice.wins ? std::optional(advice.mode) : std::nullopt);
  json.end_object().print();
}

std::string Report::chart() const {
  std::vector<Panel> panels;
  for (const Comparison& comparison : comparisons) {
    for (const bool cold : {true, false}) {
      if (Panel panel = load_panel(comparison, cold); !panel.groups.empty()) panels.push_back(std::move(panel));
    }
  }
  for (const Replay& replay : replays) panels.push_back(replay_panel(replay));
  return draw_chart(panels, comparisons.empty() ? "Time per request; shorter is better."
                                                : concat("Time from before open: median of ", count_text(runs, "run"),
                                                         ", with a line to p95. Shorter is better."));
}

}  // namespace weightmap::cli
