#include <weightmap/model.h>

#include <array>
#include <cinttypes>
#include <cstdio>

#include "runtime/src/base/message.h"
#include "tools/cli/common/listing.h"
#include "tools/cli/common/print.h"
#include "tools/cli/common/process.h"
#include "tools/cli/common/signals.h"
#include "tools/cli/common/table.h"
#include "tools/cli/common/text.h"
#include "tools/cli/weightmap/commands/commands.h"
#include "tools/cli/weightmap/commands/graph_status.h"

namespace weightmap::cli {
namespace {

// True also of a damaged container, for which `Model::open` has the better message.
bool looks_like_container(const std::filesystem::path& path) {
  std::error_code missing;
  if (!std::filesystem::is_regular_file(path, missing)) return path.extension() == ".wmap";
  std::array<char, 4> start{};
  if (std::FILE* file = std::fopen(path.c_str(), "rb")) {
    if (std::fread(start.data(), start.size(), 1, file) != 1) start = {};
    std::fclose(file);
  }
  return std::string_view(start.data() + 1, 3) == "WMP" || path.extension() == ".wmap";
}

std::string hash_text(const Model& model) {
  std::array<char, 17> digits{};
  std::snprintf(digits.data(), digits.size(), "%016" PRIx64, model.content_hash());
  return digits.data();
}

std::vector<ListedTensor> list_tensors(const Model& model) {
  std::vector<ListedTensor> listed;
  listed.reserve(model.tensors().size());
  for (const Tensor tensor : model.tensors()) {
    listed.push_back({tensor.name(), tensor.source_name(), tensor.dtype(), tensor.shape(), tensor.bytes().size(),
                      tensor.bytes().data() - model.bytes().data()});
  }
  return listed;
}

void print_graph(const GraphInfo& graph) {
  Table operations({{"operation"}, {"layer"}});
  for (const OperationInfo& operation : graph.operations) operations.add_row({operation.kind, operation.layer});
  operations.print();
  print_line(count_text(graph.operations.size(), "operation"), graph.stateful ? ", stateful\n" : "\n");
  Table ports({{""}, {"name"}, {"dtype"}, {"shape"}});
  const auto add_row = [&](const char* side, const Port& port) {
    const std::string name = port.alias.empty() ? port.name : concat(port.name, " or ", port.alias);
    ports.add_row({side, name, concat(port.dtype), shape_text(port.shape)});
  };
  for (const Port& port : graph.inputs) add_row("input", port);
  for (const Port& port : graph.outputs) add_row("output", port);
  ports.print();
}

void print_container(const Model& model, const GraphStatus& status) {
  print_line(printable(model.path()), ": container format ", model.format_version(), ", ",
             size_text(model.bytes().size()), ", content hash ", hash_text(model));
  for (const auto& [key, value] : model.metadata()) print_line("  ", printable(key), ": ", printable(value));
  for (const auto& [name, bytes] : model.attachments()) {
    print_line("  attachment: ", printable(name), " (", size_text(bytes.size()), ')');
  }
  print_line();
  print_tensors(list_tensors(model));
  print_line();
  if (status.graph) {
    print_graph(*status.graph);
  } else {
    print_line("Weights only; it cannot predict: ", printable(status.reason));
  }
}

void write_ports(JsonWriter& json, std::string_view key, const std::vector<Port>& ports) {
  json.key(key).begin_array();
  for (const Port& port : ports) {
    json.begin_object().field("name", port.name).field("dtype", dtype_name(port.dtype)).key("shape").begin_array();
    for (const std::int64_t length : port.shape) json.value(length < 0 ? std::nullopt : std::optional(length));
    json.end_array().field("alias", port.alias.empty() ? std::nullopt : std::optional(port.alias)).end_object();
  }
  json.end_array();
}

void write_container(const Model& model, const GraphStatus& status) {
  JsonWriter json;
  json.begin_object().field("file", model.path()).field("kind", "container");
  json.field("format_version", model.format_version()).field("file_size", model.bytes().size());
  json.field("content_hash", hash_text(model)).key("metadata").begin_object();
  for (const auto& [key, value] : model.metadata()) json.field(key, value);
  json.end_object().key("attachments").begin_array();
  for (const auto& [name, bytes] : model.attachments()) {
    json.begin_object().field("name", name).field("bytes", bytes.size()).end_object();
  }
  json.end_array();
  write_tensors(json, list_tensors(model));
  json.field("graph", status.graph.has_value());
  json.field("no_graph_reason", status.graph ? std::nullopt : std::optional(status.reason));
  const GraphInfo graph = status.graph.value_or(GraphInfo{});
  write_ports(json, "inputs", graph.inputs);
  write_ports(json, "outputs", graph.outputs);
  json.field("stateful", graph.stateful).key("operations").begin_array();
  for (const OperationInfo& operation : graph.operations) {
    json.begin_object().field("kind", operation.kind).field("layer", operation.layer).end_object();
  }
  json.end_array().end_object().print();
}

int inspect(const std::string& file, bool json) {
  if (!looks_like_container(file)) {
    become_converter(json ? std::vector<std::string>{"inspect", "--json", "--", file}
                          : std::vector<std::string>{"inspect", "--", file});
  }
  blame_bus_errors_on(file);
  const Model model = Model::open(file);
  (json ? write_container : print_container)(model, graph_status(model));
  return 0;
}

}  // namespace

Command inspect_command() {
  const auto file = std::make_shared<std::string>();
  return {"inspect",
          "List the tensors, inputs, outputs and operations of a container, or what a source holds",
          {{.names = "FILE",
            .help = "A container, or anything that convert takes",
            .target = file.get(),
            .required = true}},
          [file](bool json) { return inspect(*file, json); }};
}

}  // namespace weightmap::cli
