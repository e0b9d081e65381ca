#include "converter/src/frontends/tensorflow/outline.h"

#include "converter/src/frontends/tensorflow/ports/feeds.h"
#include "converter/src/frontends/tensorflow/ports/outputs.h"
#include "converter/src/readers/tensorflow/data_type.h"

namespace weightmap::converter::lowering::tf {
namespace {

std::vector<PortSummary> summarise_ports(const std::vector<tensorflow::SignaturePort>& ports) {
  std::vector<PortSummary> summaries;
  summaries.reserve(ports.size());
  for (const auto& port : ports) {
    summaries.push_back({std::string(port.key), tensorflow::data_type_name(port.data_type), port.shape});
  }
  return summaries;
}

}  // namespace

void outline_graph(const Program& program, ConvertSummary& summary) {
  for (const Signature& signature : program.signatures()) {
    summary.signatures.push_back(
        {std::string(signature.name), summarise_ports(signature.inputs), summarise_ports(signature.outputs)});
  }
  // In TF2, the main graph's nodes only stand for the signatures' ports.
  if (program.stored().has_objects()) return;
  for (const GraphNode& node : read_placeholders(program)) {
    summary.placeholders.push_back(
        {std::string(node.name), tensorflow::data_type_name(declared_type(node, 0)), declared_shape(program, node, 0)});
  }
  summary.likely_outputs = likely_outputs(program);
}

}  // namespace weightmap::converter::lowering::tf
