#include <weightmap/convert.h>

#include <algorithm>
#include <array>

#include "converter/src/io/input_file.h"
#include "converter/src/pipeline/conversion_plan.h"
#include "schema/header.h"

namespace weightmap {
namespace {

bool starts_as_container(const std::filesystem::path& path) {
  const converter::InputFile file(path);
  auto start = schema::kMagic;
  if (file.size() < start.size()) return false;
  file.read(0, std::as_writable_bytes(std::span(start)));
  return start == schema::kMagic;
}

void check_replaceable(const std::filesystem::path& output, const std::vector<std::filesystem::path>& inputs) {
  std::error_code error;
  const bool exists = std::filesystem::exists(output, error);
  if (error) fail_system(error.value(), output.native(), "create");
  if (!exists) return;
  const std::string label = printable(output.native());
  const auto is_output = [&](const auto& input) { return std::filesystem::equivalent(input, output, error); };
  if (std::any_of(inputs.begin(), inputs.end(), is_output)) {
    fail(ErrorCode::invalid_argument, label, ": this is an input, and will not be overwritten");
  }
  if (!starts_as_container(output)) {
    fail(ErrorCode::invalid_argument, label, ": exists and is not a weightmap container, so it will not be ",
         "overwritten; remove it, or choose another output");
  }
}

}  // namespace

ConvertSummary convert(const std::filesystem::path& source, const std::filesystem::path& output,
                       const ConvertOptions& options) {
  converter::Progress progress(options.progress, source);
  converter::Plan plan = converter::plan_conversion(source, options, progress);
  ConvertSummary& summary = plan.summary;
  check_replaceable(output, summary.source_files);
  const converter::WriteHooks hooks{
      .progress = [&](std::uint64_t done, std::uint64_t total) { progress.report(done, total); },
      .before_commit =
          [&] {
            plan.check_source();
            check_replaceable(output, summary.source_files);  // Much time may have passed.
          },
  };
  const auto written = converter::write_container(plan.contents, output, printable(source.native()), hooks);
  summary.file_size = written.file_size;
  summary.shared_bytes = written.shared_bytes;
  summary.largest_error = written.largest_error;
  summary.largest_error_tensor = written.largest_error_tensor;
  return std::move(summary);
}

ConvertSummary describe_source(const std::filesystem::path& source, const ConvertOptions& options) {
  converter::Progress progress(options.progress, source);
  return converter::plan_conversion(source, options, progress, converter::Outline::graph).summary;
}

}  // namespace weightmap
