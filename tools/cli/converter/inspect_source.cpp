#include <memory>

#include "runtime/src/base/message.h"
#include "tools/cli/common/listing.h"
#include "tools/cli/common/print.h"
#include "tools/cli/converter/converter_commands.h"
#include "tools/cli/converter/source_job.h"
#include "tools/cli/converter/summary.h"

namespace weightmap::cli {
namespace {

void print_ports(std::string_view heading, const std::vector<PortSummary>& ports) {
  for (const PortSummary& port : ports) {
    print_line(heading, printable(port.name), ", ", port.dtype, " ",
               port.shape ? shape_text(*port.shape) : "of unknown rank");
  }
}

void print_outline(const ConvertSummary& summary) {
  for (const SignatureSummary& signature : summary.signatures) {
    print_line("  signature: ", printable(signature.name));
    print_ports("    input: ", signature.inputs);
    print_ports("    output: ", signature.outputs);
  }
  print_ports("  placeholder: ", summary.placeholders);
  for (const std::string& node : summary.likely_outputs) print_line("  likely output: ", printable(node));
}

void write_ports(JsonWriter& json, std::string_view key, const std::vector<PortSummary>& ports) {
  json.key(key).begin_array();
  for (const PortSummary& port : ports) {
    json.begin_object().field("name", port.name).field("dtype", port.dtype).key("shape");
    if (port.shape) {
      json.begin_array();
      for (const std::int64_t length : *port.shape) json.value(length < 0 ? std::nullopt : std::optional(length));
      json.end_array();
    } else {
      json.value(nullptr);
    }
    json.end_object();
  }
  json.end_array();
}

void write_outline(JsonWriter& json, const ConvertSummary& summary) {
  json.key("signatures").begin_array();
  for (const SignatureSummary& signature : summary.signatures) {
    json.begin_object().field("name", signature.name);
    write_ports(json, "inputs", signature.inputs);
    write_ports(json, "outputs", signature.outputs);
    json.end_object();
  }
  json.end_array();
  write_ports(json, "placeholders", summary.placeholders);
  json.field("likely_outputs", summary.likely_outputs);
}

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
    write_outline(json, summary);
    write_tensors(json, tensors);
    json.end_object().print();
  } else {
    print_line(printable(source), " (", origin_text(summary), ")");
    print_remarks(summary);
    print_outline(summary);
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
