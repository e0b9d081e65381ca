// The process that takes a sample.
#include <sys/resource.h>

#include <fstream>
#include <memory>
#include <sstream>

#include "tools/cli/common/sizes.h"
#include "tools/cli/weightmap/bench/bench_commands.h"
#include "tools/cli/weightmap/bench/plain_mapping.h"
#include "tools/cli/weightmap/bench/sample.h"

namespace weightmap::cli {
namespace {

struct SampleArguments {
  std::string path;
  std::string mode;
  bool prefetch = false;
  bool predict = false;
  std::size_t max_scratch_bytes = 0;
  std::vector<std::string> shapes;  // Each an 'x' for numbers or an 's' for strings, and then the lengths.
};

struct Memory {
  std::int64_t resident = 0;
  std::int64_t anonymous = 0;
};

std::optional<Memory> own_memory() {
  std::ifstream rollup("/proc/self/smaps_rollup");
  if (!rollup) return std::nullopt;
  Memory memory;
  for (std::string word; rollup >> word;) {
    if (word == "Rss:") rollup >> memory.resident;
    if (word == "Anonymous:") rollup >> memory.anonymous;
  }
  return Memory{memory.resident * 1024, memory.anonymous * 1024};
}

rusage own_usage() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return usage;
}

Model open_model(const SampleArguments& given) {
  if (given.mode != kBaselineMode) return Model::open(given.path, {.paging = parse_paging(given.mode)});
  const auto mapping = std::make_shared<PlainMapping>(given.path, PlainMapping::Fill::at_once);
  return Model::from_buffer(mapping->bytes(), mapping);
}

void measure_weights(const SampleArguments& given, JsonWriter& json) {
  const auto memory_before = own_memory();
  const rusage before = own_usage();
  const Stopwatch watch;
  const Model model = open_model(given);
  const double opened = watch.milliseconds();
  const auto resident = model.resident_bytes();
  // The time to ask for residency is subtracted, unless background fetching continued during it.
  const bool went_on = given.mode == paging_name(Paging::background) && resident != model.bytes().size();
  const double pause = went_on ? 0 : watch.milliseconds() - opened;
  if (given.prefetch) model.prefetch();
  read_every_weight(model);
  const double finished = watch.milliseconds() - pause;
  const rusage after = own_usage();
  const auto memory_after = own_memory();

  json.field("open_ms", opened).field("all_weights_ms", finished).field("resident_bytes_after_open", resident);
  json.field("major_faults", after.ru_majflt - before.ru_majflt);
  json.field("minor_faults", after.ru_minflt - before.ru_minflt);
  constexpr std::int64_t kBlockSize = 512;
  json.field("bytes_read", (after.ru_inblock - before.ru_inblock) * kBlockSize);
  if (memory_before && memory_after) {
    const std::int64_t own = memory_after->anonymous - memory_before->anonymous;
    json.field("private_bytes", std::max<std::int64_t>(own, 0));
    json.field("shared_bytes", std::max<std::int64_t>(memory_after->resident - memory_before->resident - own, 0));
  }
  // The warm samples that follow need the derived tensors too.
  read_every_byte(model.bytes());
}

void measure_prediction(const SampleArguments& given, JsonWriter& json) {
  std::vector<ExampleInput> examples;
  for (const std::string& text : given.shapes) {
    std::istringstream lengths(text);
    Shape& shape = examples.emplace_back(ExampleInput{.is_text = lengths.get() == 's'}).shape;
    for (std::int64_t length = 0; lengths >> length;) shape.push_back(length);
  }
  const SyntheticInputs inputs(examples);
  const Stopwatch watch;
  const Model model = open_model(given);
  inputs.predict(model, given.max_scratch_bytes);
  json.field("first_prediction_ms", watch.milliseconds());
}

int take_sample(const SampleArguments& given) {
  JsonWriter json;
  json.begin_object();
  try {
    (given.predict ? measure_prediction : measure_weights)(given, json);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::limit_exceeded && error.code() != ErrorCode::invalid_argument) throw;
    json.field("refusal", error.what());
  }
  json.end_object().print();
  return 0;
}

}  // namespace

Command sample_command() {
  const auto given = std::make_shared<SampleArguments>();
  return {"bench-sample",
          "",
          {{.names = "FILE", .target = &given->path, .required = true},
           {.names = "--mode", .target = &given->mode, .required = true},
           {.names = "--prefetch", .target = &given->prefetch},
           {.names = "--predict", .target = &given->predict},
           {.names = "--shape", .target = &given->shapes},
           max_scratch_option(&given->max_scratch_bytes)},
          [given](bool /*json*/) { return take_sample(*given); }};
}

}  // namespace weightmap::cli
