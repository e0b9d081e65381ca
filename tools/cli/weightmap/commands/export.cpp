#include <weightmap/export.h>

#include "converter/src/export/tensor_copier.h"
#include "runtime/src/base/message.h"
#include "tools/cli/common/print.h"
#include "tools/cli/common/progress_bar.h"
#include "tools/cli/common/signals.h"
#include "tools/cli/common/text.h"
#include "tools/cli/weightmap/commands/commands.h"

namespace weightmap::cli {
namespace {

struct ExportArguments {
  std::string file;
  std::string output;
};

int export_tensors(const ExportArguments& arguments, bool json) {
  const bool npz = arguments.output.ends_with(".npz");
  if (!npz && !arguments.output.ends_with(".safetensors")) {
    throw UsageError(concat("the output's name must end in .safetensors or .npz; found ", quote(arguments.output)));
  }
  blame_bus_errors_on(arguments.file);
  const Model model = Model::open(arguments.file);
  {
    ProgressBar bar(arguments.output);
    (npz ? export_npz : export_safetensors)(model, arguments.output, [&](std::uint64_t done, std::uint64_t total) {
      bar.update(done, total);
      return true;
    });
  }
  std::uint64_t bytes = 0;
  for (const Tensor tensor : model.tensors()) bytes += converter::exported_size(tensor);
  if (json) {
    JsonWriter result;
    result.begin_object().field("file", arguments.file).field("output", arguments.output);
    result.field("tensor_count", model.tensors().size()).field("bytes", bytes).end_object().print();
  } else {
    print_line(printable(arguments.output), ": ", count_text(model.tensors().size(), "tensor"), ", ", size_text(bytes));
  }
  return 0;
}

}  // namespace

Command export_command() {
  const auto arguments = std::make_shared<ExportArguments>();
  return {"export",
          "Write a container's tensors as safetensors or npz",
          {{.names = "FILE", .help = "A container", .target = &arguments->file, .required = true},
           {.names = "-o,--output",
            .help = "OUT.safetensors or OUT.npz",
            .target = &arguments->output,
            .value_name = "OUT",
            .required = true}},
          [arguments](bool json) { return export_tensors(*arguments, json); }};
}

}  // namespace weightmap::cli
