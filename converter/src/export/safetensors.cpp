#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>
#include <weightmap/export.h>

#include <algorithm>
#include <numeric>

#include "converter/src/export/tensor_copier.h"
#include "converter/src/io/output_file.h"
#include "converter/src/io/safetensors_dtypes.h"
#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"

namespace weightmap {
namespace {

using HeaderWriter = rapidjson::Writer<rapidjson::StringBuffer, rapidjson::UTF8<>, rapidjson::UTF8<>,
                                       rapidjson::CrtAllocator, rapidjson::kWriteValidateEncodingFlag>;

constexpr std::uint64_t kLongestSafetensorsHeader = 100'000'000;  // What the safetensors library reads.

[[noreturn]] void refuse(const Model& model, const Tensor& tensor, std::string_view problem) {
  fail(ErrorCode::unsupported, printable(model.path()), ": safetensors cannot hold tensor ", quote(tensor.name()), ", ",
       problem, "; export to .npz instead");
}

// safetensors allows no padding, so only putting the widest elements first keeps every tensor aligned.
std::vector<std::size_t> data_order(const TensorList& tensors) {
  std::vector<std::size_t> order(tensors.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t left, std::size_t right) {
    return std::pair(dtype_size(tensors[right].dtype()), left) < std::pair(dtype_size(tensors[left].dtype()), right);
  });
  return order;
}

void write_entry(HeaderWriter& json, const Model& model, const Tensor& tensor, std::uint64_t offset) {
  const auto& known = converter::kSafetensorsDTypes;
  const auto* dtype = std::find_if(known.begin(), known.end(), [&](auto& row) { return row.first == tensor.dtype(); });
  if (dtype == known.end()) refuse(model, tensor, concat("which is ", tensor.dtype()));
  if (tensor.name() == "__metadata__") refuse(model, tensor, "whose name it reserves");
  // The validation reads up to three bytes past a cut-off character.
  const std::string padded = concat(tensor.name(), "   ");
  if (!json.Key(padded.data(), static_cast<rapidjson::SizeType>(tensor.name().size()))) {
    refuse(model, tensor, "whose name is not UTF-8");
  }
  json.StartObject();
  json.Key("dtype");
  json.String(dtype->second.data(), static_cast<rapidjson::SizeType>(dtype->second.size()));
  json.Key("shape");
  json.StartArray();
  for (const std::int64_t length : tensor.shape()) json.Int64(length);
  json.EndArray();
  json.Key("data_offsets");
  json.StartArray();
  json.Uint64(offset);
  json.Uint64(offset + tensor.bytes().size());
  json.EndArray();
  json.EndObject();
}

std::string make_header(const Model& model, const std::vector<std::size_t>& order) {
  const TensorList tensors = model.tensors();
  std::vector<std::uint64_t> offsets(tensors.size());
  std::uint64_t end = 0;
  for (const std::size_t position : order) {
    offsets[position] = end;
    end += tensors[position].bytes().size();
  }
  rapidjson::StringBuffer text;
  HeaderWriter json(text);
  json.StartObject();
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    write_entry(json, model, tensors[i], offsets[i]);
    if (text.GetSize() + 8 > kLongestSafetensorsHeader)
      refuse(model, tensors[i], "which is one too many for its header");
  }
  json.EndObject();
  std::string header(text.GetString(), text.GetSize());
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
