#include <weightmap/export.h>

#include <algorithm>
#include <numeric>

#include "converter/src/export/tensor_copier.h"
#include "converter/src/io/json/json.h"
#include "converter/src/io/output_file.h"
#include "converter/src/io/safetensors_dtypes.h"
#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"

namespace weightmap {
namespace {

namespace json = converter::json;
using converter::exported_dtype;
using converter::exported_size;

[[noreturn]] void fail_unexportable(const Model& model, const Tensor& tensor, std::string_view problem) {
  fail(ErrorCode::unsupported, printable(model.path()), ": safetensors cannot hold tensor ", quote(tensor.name()), ", ",
       problem, "; export to .npz instead");
}

// safetensors allows no padding, so only putting the widest elements first keeps every tensor aligned.
std::vector<std::size_t> data_order(const TensorList& tensors) {
  std::vector<std::size_t> order(tensors.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t left, std::size_t right) {
    return std::pair(dtype_size(exported_dtype(tensors[right])), left) <
           std::pair(dtype_size(exported_dtype(tensors[left])), right);
  });
  return order;
}

// One member of the header's object. Each is written alone, since a million of them as values would take gigabytes.
std::string header_entry(const Model& model, const Tensor& tensor, std::uint64_t offset) {
  const auto& known = converter::kSafetensorsDTypes;
  const auto* dtype =
      std::find_if(known.begin(), known.end(), [&](auto& row) { return row.first == exported_dtype(tensor); });
  if (dtype == known.end()) fail_unexportable(model, tensor, concat("which is ", tensor.dtype()));
  if (tensor.name() == "__metadata__") fail_unexportable(model, tensor, "whose name it reserves");
  if (!json::is_utf8(tensor.name())) fail_unexportable(model, tensor, "whose name is not UTF-8");
  json::Value entry;
  entry.set("dtype", dtype->second);
  entry.set("shape", json::Array(tensor.shape().begin(), tensor.shape().end()));
  entry.set("data_offsets", json::Array{offset, offset + exported_size(tensor)});
  return concat(json::write(tensor.name()), ':', json::write(entry));
}

std::string make_header(const Model& model, const std::vector<std::size_t>& order) {
  const TensorList tensors = model.tensors();
  std::vector<std::uint64_t> offsets(tensors.size());
  std::uint64_t end = 0;
  for (const std::size_t position : order) {
    offsets[position] = end;
    end += exported_size(tensors[position]);
  }
  std::string header = "{";
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    header += concat(i == 0 ? "" : ",", header_entry(model, tensors[i], offsets[i]));
    if (header.size() + 8 > json::kMaxSize)
      fail_unexportable(model, tensors[i], "which is one too many for its header");
  }
  header += '}';
  header.resize(round_up<std::size_t>(header.size(), 8), ' ');
  return header;
}

}  // namespace

void export_safetensors(const Model& model, const std::filesystem::path& output, const ExportProgress& progress) {
  converter::TensorCopier copier(model, output, progress);
  const std::vector<std::size_t> order = data_order(model.tensors());
  const std::string header = make_header(model, order);
  const std::uint64_t header_size = header.size();
  converter::OutputFile file(output);
  file.write(std::as_bytes(std::span(&header_size, 1)));
  file.write(std::as_bytes(std::span(header)));
  for (const std::size_t position : order) {
    copier.copy(model.tensors()[position], [&](std::span<const std::byte> piece) { file.write(piece); });
  }
  file.commit();
}

}  // namespace weightmap
