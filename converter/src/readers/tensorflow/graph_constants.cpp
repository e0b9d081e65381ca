#include "converter/src/readers/tensorflow/graph_constants.h"

#include "converter/src/readers/tensorflow/data_type.h"
#include "converter/src/readers/tensorflow/fields.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/proto.h"

namespace weightmap::converter::tensorflow {
namespace {

// A few bytes can declare a huge constant by listing one value. Real graphs do so only for zeros of a layer's size.
constexpr std::uint64_t kMaxFilledBytes = std::uint64_t{1} << 30;

}  // namespace

std::optional<SourceTensor> ConstantReader::read(const GraphNode& node) {
  const std::string key = node.key();
  const TensorProto tensor = node.value();
  const auto dtype = container_dtype(tensor.data_type);
  if (!dtype) return std::nullopt;
  return in_tensor(key, [&] {
    Shape shape = parse_shape(tensor.shape);
    const std::uint64_t size = size_of(shape, *dtype);
    const std::uint64_t stored = stored_size(tensor, *dtype);
    if (stored > size || (!tensor.content.empty() && stored < size)) {
      malformed(*dtype, " of shape ", shape_text(shape), " takes ", size, " bytes, but ", stored, " are stored");
    }
    if (size - stored > kMaxFilledBytes - filled_bytes_) {
      refuse(ErrorCode::limit_exceeded, "constants that repeat one value would take more than ", kMaxFilledBytes,
             " bytes");
    }
    filled_bytes_ += size - stored;
    return SourceTensor{.name = std::string(node.name),
                        .source_name = key,
                        .dtype = *dtype,
                        .shape = std::move(shape),
                        .stream = stream_whole(open_values(blob_, tensor, *dtype), size)};
  });
}

void ConstantReader::add_to(Source& source, StoredGraph& graph, const GraphNode& node, Role role) {
  if (std::optional<SourceTensor> tensor = read(node)) {
    tensor->role = role;
    graph.listed_constants.emplace(tensor->source_name, node);
    source.tensors.push_back(std::move(*tensor));
  } else {
    source.skipped.push_back(skipped_tensor(node.key(), node.value().data_type));
  }
}

std::vector<std::string_view> strings_of(const GraphNode& constant) {
  return repeated_bytes(constant.value().message, number_of(Proto::tensor, "string_val"));
}

std::vector<std::string> string_elements(const GraphNode& constant) {
  constexpr std::uint64_t kMostRepeatedBytes = std::uint64_t{1} << 24;
  const TensorProto tensor = constant.value();
  if (!tensor.content.empty()) malformed("the constant ", quote(constant.name), " does not list its strings");
  const std::uint64_t count = size_of(parse_shape(tensor.shape), DType::u8);
  const std::vector<std::string_view> stored = strings_of(constant);
  if (stored.size() > count) malformed("the constant ", quote(constant.name), " has more strings than its shape");
  const std::string last(stored.empty() ? "" : stored.back());
  if (count - stored.size() > kMostRepeatedBytes / (sizeof(std::string) + last.size())) {
    refuse(ErrorCode::limit_exceeded, "the constant ", quote(constant.name), " repeats a string too often");
  }
  std::vector<std::string> elements(stored.begin(), stored.end());
  elements.resize(count, last);
  return elements;
}

}  // namespace weightmap::converter::tensorflow
