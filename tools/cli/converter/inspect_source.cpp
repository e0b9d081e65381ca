#include <memory>

#include "runtime/src/base/message.h"
#include "tools/cli/common/listing.h"
#include "tools/cli/common/print.h"
#include "tools/cli/converter/converter_commands.h"
#include "tools/cli/converter/source_job.h"
#include "tools/cli/converter/summary.h"

namespace weightmap::cli {
namespace {

void inspect(const std::string& source, bool as_json) {
  const ConvertSummary summary = with_progress(
      source, [&](const ConvertProgress& progress) { return describe_source(source, {.progress = progress}); });
  std::vector<ListedTensor> tensors;
  tensors.reserve(summary.tensors.size());
  for (const TensorSummary& tensor : summary.tensors) {
    tensors.push_back({tensor.name, tensor.source_name, tensor.dtype, tensor.shape, tensor.size});
  }
  if (as_json) {
    JsonWriter json;
    json.begin_object().field("file", source);
    write_remarks(json, summary);
    write_tensors(json, tensors);
    json.end_object().print();
  } else {
    print_line(printable(source), " (", origin_text(summary), ")");
    print_remarks(summary);
    print_line();
    print_tensors(tensors);
  }
}

}  // namespace

Command inspect_source_command() {
  const auto source = std::make_shared<std::string>();
  return {"inspect",
          "List what a source holds",
          {{.names = "FILE", .help = "Any source", .target = source.get(), .required = true}},
          [source](bool as_json) {
            run_isolated(*source, [&] {
              inspect(*source, as_json);
              return std::string();
            });
            return 0;
          }};
}

}  // namespace weightmap::cli
