// Starts the process that takes a sample, and reads its answer.
#include "tools/cli/weightmap/bench/sample.h"

#include "converter/src/io/json/json.h"
#include "runtime/src/base/message.h"
#include "tools/cli/common/process.h"

namespace weightmap::cli {
namespace {

Sample run_sampler(const std::vector<std::string>& arguments, const std::string& path) {
  const ProcessResult result = run_process(arguments);
  if (result.status != 0) {
    fail(ErrorCode::io, printable(path), ": the process that measures it failed with status ", result.status);
  }
  const auto answer = converter::json::parse(result.output, concat(printable(path), ": its measurements"));
  Sample sample;
  for (const auto& [key, value] : answer.as_object()) {
    if (value.is_number()) sample.figures.emplace(key, value.as_number());
  }
  sample.refusal = answer["refusal"].text();
  if (const auto* files = answer.find("files")) {
    for (const auto& file : files->as_array()) sample.files.emplace_back(file.as_string());
  }
  return sample;
}

Sample run_own_sampler(const std::string& path, const std::string& mode, std::vector<std::string> task) {
  task.insert(task.begin(), {own_executable().native(), "bench-sample", "--mode", mode});
  task.insert(task.end(), {"--", path});
  return run_sampler(task, path);
}

}  // namespace

Sample sample_weights(const std::string& path, const std::string& mode, bool prefetch) {
  return run_own_sampler(path, mode, prefetch ? std::vector<std::string>{"--prefetch"} : std::vector<std::string>{});
}

Sample sample_prediction(const std::string& path, const std::string& mode, const std::vector<ExampleInput>& inputs,
                         std::size_t max_scratch_bytes) {
  std::vector<std::string> task = {"--predict", "--max-scratch", concat(max_scratch_bytes)};
  for (const auto& [shape, is_text] : inputs) {
    std::string lengths = is_text ? "s" : "x";
    for (const std::int64_t length : shape) lengths += concat(length, ' ');
    task.insert(task.end(), {"--shape", lengths});
  }
  return run_own_sampler(path, mode, task);
}

Sample sample_source(const std::string& path) {
  return run_sampler({converter_executable().native(), "read", "--", path}, path);
}

}  // namespace weightmap::cli
