// Starts the process that takes a sample, and reads its answer.
#include "tools/cli/weightmap/bench/sample.h"

#include <rapidjson/document.h>

#include "runtime/src/base/message.h"
#include "tools/cli/common/process.h"

namespace weightmap::cli {
namespace {

Sample run_sampler(const std::vector<std::string>& arguments, const std::string& path) {
  const ProcessResult result = run_process(arguments);
  rapidjson::Document answer;
  if (result.status != 0 || answer.Parse(result.output.c_str()).HasParseError() || !answer.IsObject()) {
    fail(ErrorCode::io, printable(path), ": the process that measures it failed with status ", result.status);
  }
  Sample sample;
  // By position, as comparing RapidJSON 1.1's iterators is ambiguous in C++20.
  for (rapidjson::SizeType i = 0; i < answer.MemberCount(); ++i) {
    const auto& member = answer.MemberBegin()[i];
    const std::string_view key = member.name.GetString();
    if (member.value.IsNumber()) sample.figures.emplace(key, member.value.GetDouble());
    if (key == "refusal" && member.value.IsString()) sample.refusal = member.value.GetString();
    if (key != "files" || !member.value.IsArray()) continue;
    for (const auto& file : member.value.GetArray()) {
      if (file.IsString()) sample.files.emplace_back(file.GetString());
    }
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

Sample sample_prediction(const std::string& path, const std::string& mode, const std::vector<Shape>& shapes) {
  std::vector<std::string> task = {"--predict"};
  for (const Shape& shape : shapes) {
    std::string lengths = "x";
    for (const std::int64_t length : shape) lengths += concat(length, ' ');
    task.insert(task.end(), {"--shape", lengths});
  }
  return run_own_sampler(path, mode, task);
}

Sample sample_source(const std::string& path) {
  return run_sampler({converter_executable().native(), "read", "--", path}, path);
}

}  // namespace weightmap::cli
