#include <weightmap/model.h>

#include "runtime/src/base/message.h"
#include "tools/cli/common/print.h"
#include "tools/cli/common/process.h"
#include "tools/cli/common/signals.h"
#include "tools/cli/common/text.h"
#include "tools/cli/weightmap/commands/commands.h"
#include "tools/cli/weightmap/commands/graph_status.h"

namespace weightmap::cli {
namespace {

struct VerifyArguments {
  std::string file;
  std::string source;
};

int verify(const VerifyArguments& arguments, bool json) {
  blame_bus_errors_on(arguments.file);
  const Model model = Model::open(arguments.file);
  graph_status(model);
  if (!arguments.source.empty()) {
    std::vector<std::string> words = {"verify", "--against", arguments.source, "--", arguments.file};
    if (json) words.insert(words.begin() + 1, "--json");
    become_converter(words);
  }
  model.verify();
  if (json) {
    JsonWriter result;
    result.begin_object().field("file", arguments.file).field("ok", true).field("tensor_count", model.tensors().size());
    result.field("file_size", model.bytes().size()).end_object().print();
  } else {
    print_line(printable(arguments.file), ": ok; ", count_text(model.tensors().size(), "tensor"), " and all ",
               size_text(model.bytes().size()), " match their checksums");
  }
  return 0;
}

}  // namespace

Command verify_command() {
  const auto arguments = std::make_shared<VerifyArguments>();
  return {"verify",
          "Check every byte of a container",
          {{.names = "FILE", .help = "A container", .target = &arguments->file, .required = true},
           {.names = "--against",
            .help = "Also compare its weights, bit for bit, and its Keras architecture with this source's",
            .target = &arguments->source,
            .value_name = "SOURCE"}},
          [arguments](bool json) { return verify(*arguments, json); }};
}

}  // namespace weightmap::cli
