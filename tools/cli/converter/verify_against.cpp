#include <weightmap/model.h>

#include <memory>

#include "runtime/src/base/message.h"
#include "tools/cli/common/print.h"
#include "tools/cli/common/signals.h"
#include "tools/cli/common/text.h"
#include "tools/cli/converter/converter_commands.h"
#include "tools/cli/converter/source_job.h"

namespace weightmap::cli {
namespace {

struct ComparisonArguments {
  std::string file;
  std::string source;
};

// A difference is printable, so a line break can end it.
std::vector<std::string> find_differences(const ComparisonArguments& arguments) {
  const std::string text = run_isolated(arguments.source, [&] {
    std::string lines;
    const auto compare = [&](const ConvertProgress& progress) {
      return compare_with_source(arguments.file, arguments.source, progress);
    };
    for (const std::string& difference : with_progress(arguments.source, compare)) lines += difference + '\n';
    return lines;
  });
  std::vector<std::string> differences;
  for (std::size_t start = 0; start < text.size(); start += differences.back().size() + 1) {
    differences.push_back(text.substr(start, text.find('\n', start) - start));
  }
  return differences;
}

Error mismatch_error(const ComparisonArguments& arguments, const std::vector<std::string>& differences) {
  return {ErrorCode::damaged,
          concat(printable(arguments.file), ": does not match ", printable(arguments.source), ": ", differences.front(),
                 differences.size() == 1 ? "" : concat(", and ", number_text(differences.size() - 1), " more"))};
}

int run(const ComparisonArguments& arguments, bool as_json) {
  blame_bus_errors_on(arguments.file);
  const Model model = Model::open(arguments.file);
  model.verify();
  const std::vector<std::string> differences = find_differences(arguments);
  if (!differences.empty()) print_error(mismatch_error(arguments, differences).what());
  if (as_json) {
    JsonWriter json;
    json.begin_object().field("file", arguments.file).field("against", arguments.source);
    json.field("ok", differences.empty())
        .field("tensor_count", model.tensors().size())
        .field("differences", differences);
    if (!differences.empty()) write_error(json, mismatch_error(arguments, differences));
    json.end_object().print();
  } else if (differences.empty()) {
    std::size_t rounded = 0;
    for (const Tensor tensor : model.tensors()) rounded += tensor.dtype() != tensor.source_dtype() ? 1 : 0;
    print_line(printable(arguments.file), ": OK, ", count_text(model.tensors().size(), "tensor"), " equal to ",
               printable(arguments.source), " bit for bit",
               rounded == 0 ? "" : concat(", ", number_text(rounded), " of them after rounding"));
  }
  return differences.empty() ? 0 : kExitFailure;
}

}  // namespace

Command verify_against_command() {
  const auto arguments = std::make_shared<ComparisonArguments>();
  return {"verify",
          "Check a container, and compare it with its source",
          {{.names = "FILE", .help = "A container", .target = &arguments->file, .required = true},
           {.names = "--against",
            .help = "The source that it was made from",
            .target = &arguments->source,
            .value_name = "SOURCE",
            .required = true}},
          [arguments](bool as_json) { return run(*arguments, as_json); }};
}

}  // namespace weightmap::cli
