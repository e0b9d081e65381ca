// Loads a source as a framework does, into private memory, and times that.
#include <sys/resource.h>

#include <chrono>
#include <memory>

#include "converter/src/readers/detect.h"
#include "converter/src/source/source_limits.h"
#include "tools/cli/common/isolation.h"
#include "tools/cli/converter/converter_commands.h"

namespace weightmap::cli {
namespace {

std::string timed_read(const std::string& path) {
  using Clock = std::chrono::steady_clock;
  rusage before{};
  getrusage(RUSAGE_SELF, &before);
  const auto start = Clock::now();
  const auto elapsed_ms = [&] { return std::chrono::duration<double, std::milli>(Clock::now() - start).count(); };

  const converter::Source source = converter::open_source(path, heartbeat);
  const double open_ms = elapsed_ms();
  std::vector<std::vector<std::byte>> weights;
  std::uint64_t bytes = 0;
  for (const converter::SourceTensor& tensor : source.tensors) {
    if (tensor.role != converter::Role::weight) continue;
    std::vector<std::byte>& copy = weights.emplace_back();
    copy.reserve(converter::checked_size(tensor, ""));
    tensor.stream([&](std::span<const std::byte> piece) {
      heartbeat();
      copy.insert(copy.end(), piece.begin(), piece.end());
    });
    bytes += copy.size();
  }
  const double all_weights_ms = elapsed_ms();
  rusage after{};
  getrusage(RUSAGE_SELF, &after);

  JsonWriter json;
  json.begin_object().field("open_ms", open_ms).field("all_weights_ms", all_weights_ms).field("bytes", bytes);
  json.field("major_faults", after.ru_majflt - before.ru_majflt);
  json.field("minor_faults", after.ru_minflt - before.ru_minflt);
  json.key("files").begin_array();
  for (const auto& file : source.files) json.value(file.native());
  return json.end_array().end_object().text();
}

}  // namespace

Command read_source_command() {
  const auto source = std::make_shared<std::string>();
  return {"read",
          "",
          {{.names = "SOURCE", .help = "Any source", .target = source.get(), .required = true}},
          [source](bool) {
            JsonWriter().raw(run_isolated(*source, [&] { return timed_read(*source); })).print();
            return 0;
          }};
}

}  // namespace weightmap::cli
