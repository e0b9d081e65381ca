#include "tools/cli/converter/summary.h"

#include "runtime/src/base/message.h"
#include "tools/cli/common/print.h"
#include "tools/cli/common/text.h"

namespace weightmap::cli {
namespace {

void print_list(std::string_view heading, const std::vector<std::string>& items) {
  constexpr std::size_t kMostShown = 50;
  for (std::size_t i = 0; i < std::min(items.size(), kMostShown); ++i)
    print_line("  ", heading, ": ", printable(items[i]));
  if (items.size() > kMostShown) {
    print_line("  ", heading, ": ", number_text(items.size() - kMostShown), " more, which --json lists");
  }
}

}  // namespace

std::string origin_text(const ConvertSummary& summary) {
  return summary.keras_version.empty() ? summary.kind
                                       : concat(summary.kind, ", Keras ", printable(summary.keras_version));
}

std::uint64_t total_size(const std::vector<TensorSummary>& tensors) {
  std::uint64_t size = 0;
  for (const TensorSummary& tensor : tensors) size += tensor.size;
  return size;
}

void print_remarks(const ConvertSummary& summary) {
  print_list("attached", summary.attachments);
  if (!summary.dropped.empty()) {
    print_line("  dropped: ", count_text(summary.dropped.size(), "tensor"), " of optimizer and other training state, ",
               size_text(total_size(summary.dropped)), " (--keep-training-state keeps them)");
  }
  print_list("skipped", summary.skipped);
  print_list("note", summary.notes);
  if (summary.no_graph_reason.empty()) {
    print_line("  graph: ready to predict",
               summary.signature.empty() ? "" : ", from the signature " + quote(summary.signature));
  } else {
    print_line("  weights only, no graph: ", printable(summary.no_graph_reason));
  }
}

void write_remarks(JsonWriter& json, const ConvertSummary& summary) {
  const auto unless_empty = [](const std::string& text) { return text.empty() ? std::nullopt : std::optional(text); };
  json.field("kind", summary.kind).field("keras_version", unless_empty(summary.keras_version));
  json.key("dropped").begin_array();
  for (const TensorSummary& tensor : summary.dropped) json.value(tensor.source_name);
  json.end_array();
  json.field("attached", summary.attachments).field("skipped", summary.skipped).field("notes", summary.notes);
  json.field("signature", unless_empty(summary.signature));
  json.field("graph", summary.no_graph_reason.empty()).field("no_graph_reason", unless_empty(summary.no_graph_reason));
}

}  // namespace weightmap::cli
