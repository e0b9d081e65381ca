#include "tools/cli/common/listing.h"

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "tools/cli/common/print.h"
#include "tools/cli/common/table.h"
#include "tools/cli/common/text.h"

namespace weightmap::cli {
namespace {

struct Totals {
  std::uint64_t parameters = 0;
  std::uint64_t bytes = 0;
};

Totals add_up(std::span<const ListedTensor> tensors) {
  Totals totals;
  for (const ListedTensor& tensor : tensors) {
    totals.parameters += byte_size(tensor.shape, 1).value_or(0);
    totals.bytes += tensor.size;
  }
  return totals;
}

}  // namespace

void print_tensors(std::span<const ListedTensor> tensors) {
  Table table({{"tensor"}, {"dtype"}, {"shape"}, {"size", Table::Align::right}});
  for (const ListedTensor& tensor : tensors) {
    table.add_row({std::string(tensor.name), concat(tensor.dtype), shape_text(tensor.shape), size_text(tensor.size)});
  }
  if (!tensors.empty()) table.print();
  const Totals totals = add_up(tensors);
  print_line(count_text(tensors.size(), "tensor"), ", ", count_text(totals.parameters, "parameter"), ", ",
             size_text(totals.bytes));
}

void write_tensors(JsonWriter& json, std::span<const ListedTensor> tensors) {
  json.key("tensors").begin_array();
  for (const ListedTensor& tensor : tensors) {
    json.begin_object().field("name", tensor.name).field("source_name", tensor.source_name);
    json.field("dtype", dtype_name(tensor.dtype)).field("shape", tensor.shape).field("bytes", tensor.size);
    if (tensor.offset) json.field("offset", *tensor.offset);
    json.end_object();
  }
  const Totals totals = add_up(tensors);
  json.end_array().field("parameters", totals.parameters).field("bytes", totals.bytes);
}

}  // namespace weightmap::cli
