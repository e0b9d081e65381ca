#include "converter/src/frontends/tensorflow/program.h"

#include <algorithm>

#include "converter/src/graph/refusal.h"
#include "converter/src/readers/tensorflow/bundle.h"
#include "converter/src/readers/tensorflow/data_type.h"
#include "converter/src/readers/tensorflow/slices.h"

namespace weightmap::converter::lowering::tf {
namespace {

// Axes, shapes and paddings are part of the program, and not data that a prediction should read.
bool is_shape_like(const SourceTensor& tensor) {
  constexpr std::uint64_t kLongestPaddings = 16;
  return (is_integer(tensor.dtype) || tensor.dtype == DType::boolean) &&
         tensorflow::size_of(tensor.shape, tensor.dtype) / dtype_size(tensor.dtype) <= kLongestPaddings;
}

// One part of a partitioned variable: a range of the checkpoint's rows.
SourceTensor rows_of(const SourceTensor& whole, const VariableKey::Rows& rows) {
  if (whole.shape.empty() || rows.first > whole.shape[0] || rows.count > whole.shape[0] - rows.first) {
    refuse("it is a part of ", quote(whole.source_name), " that the checkpoint's shape does not have");
  }
  SourceTensor part{.name = whole.name, .source_name = whole.source_name, .dtype = whole.dtype, .shape = whole.shape};
  part.shape[0] = rows.first;
  const std::uint64_t begin = tensorflow::size_of(part.shape, part.dtype);
  part.shape[0] = rows.count;
  const std::uint64_t end = begin + tensorflow::size_of(part.shape, part.dtype);
  part.stream = [stream = whole.stream, begin, end](const ByteSink& sink) {
    std::uint64_t offset = 0;
    stream([&](std::span<const std::byte> piece) {
      const std::uint64_t from = std::max(begin, offset);
      const std::uint64_t to = std::min(end, offset + piece.size());
      if (from < to) sink(piece.subspan(from - offset, to - from));
      offset += piece.size();
    });
  };
  return part;
}

void check_against_declaration(const GraphNode& variable, const SourceTensor& tensor) {
  const std::optional<Attribute> dtype = variable.attribute("dtype");
  if (dtype && tensorflow::container_dtype(dtype->type()) != tensor.dtype) {
    refuse("it is ", tensorflow::data_type_name(dtype->type()), ", but ", tensor.dtype, " in the checkpoint");
  }
  const std::optional<Attribute> declaration = variable.attribute("shape");
  const Shape declared = declaration ? declaration->shape().value_or(Shape()) : Shape();
  const auto fits = [](std::int64_t length, std::int64_t saved) { return length == kUnknown || length == saved; };
  if (!declared.empty() && !std::ranges::equal(declared, tensor.shape, fits)) {
    refuse("it has the shape ", shape_text(declared), ", but ", shape_text(tensor.shape), " in the checkpoint");
  }
}

}  // namespace

Program::Program(const Source& source, std::span<const SourceTensor> dropped, std::function<void()> sign_of_life)
    : keep_alive(std::move(sign_of_life)),
      stored_(*source.graph),
      graph_(stored_.graph_def),
      signatures_(stored_.signatures()),
      tensors_(source.tensors),
      dropped_(dropped),
      attachments_(source.attachments),
      constant_reader_(stored_.blob) {
  for (std::size_t i = 0; i < tensors_.size(); ++i) positions_.emplace(tensors_[i].source_name, i);
  for (std::size_t i = 0; i < dropped_.size(); ++i) positions_.emplace(dropped_[i].source_name, tensors_.size() + i);
}

std::optional<Program::Tensor> Program::find_tensor(std::string_view source_name) const {
  const auto found = positions_.find(source_name);
  if (found == positions_.end()) return std::nullopt;
  if (found->second < tensors_.size()) return Tensor{tensors_[found->second], found->second};
  return Tensor{dropped_[found->second - tensors_.size()]};
}

// Of the equal constants in a SavedModel's functions, the source lists the first.
std::optional<std::size_t> Program::position_of_equal(const GraphNode& constant) {
  if (!positions_by_value_) {
    positions_by_value_.emplace();
    for (const auto& [key, node] : stored_.listed_constants) {
      const auto found = positions_.find(key);
      if (node.is_constant() && found != positions_.end() && found->second < tensors_.size()) {
        positions_by_value_->emplace(node.value().message, found->second);
      }
    }
  }
  const auto found = positions_by_value_->find(constant.value().message);
  return found == positions_by_value_->end() ? std::nullopt : std::optional(found->second);
}

Program::Tensor Program::constant(const GraphNode& node) {
  // A checkpoint's key may be the name of a constant as well, so the name alone does not show that it is listed.
  const auto listed = stored_.listed_constants.find(node.key());
  if (listed != stored_.listed_constants.end() && listed->second.message.data() == node.message.data()) {
    if (std::optional<Tensor> tensor = find_tensor(listed->first)) {
      if (is_shape_like(tensor->source)) tensor->position.reset();
      return std::move(*tensor);
    }
  }
  if (!node.is_constant()) refuse("its value is not in this file");
  if (const auto known = unlisted_constants_.find(&node); known != unlisted_constants_.end()) return known->second;
  std::optional<SourceTensor> tensor = constant_reader_.read(node);
  if (!tensor) refuse("the dtype ", tensorflow::data_type_name(node.value().data_type), " is not supported");
  const std::optional<std::size_t> position = is_shape_like(*tensor) ? std::nullopt : position_of_equal(node);
  return unlisted_constants_[&node] = {std::move(*tensor), position};
}

SourceTensor Program::saved_tensor(std::string_view key) const {
  std::optional<Tensor> tensor = find_tensor(key);
  if (!tensor) refuse("the checkpoint is incomplete: it lacks ", quote(key));
  return std::move(tensor->source);
}

Program::Strings Program::saved_strings(std::string_view key) const {
  if (!stored_.bundle.empty()) {
    const tensorflow::Bundle bundle(stored_.bundle);
    if (const tensorflow::BundleEntry* entry = bundle.find(key)) return {bundle.strings(*entry), entry->shape};
  }
  refuse("the checkpoint is incomplete: it lacks ", quote(key));
}

std::string Program::asset(std::string_view name) const {
  constexpr std::uint64_t kLargestAsset = std::uint64_t{1} << 30;
  const auto found = std::ranges::find(attachments_, concat("assets/", name), &Attachment::name);
  if (found == attachments_.end()) refuse("the file ", quote(name), " is missing from the folder 'assets'");
  if (found->size > kLargestAsset) refuse("the asset ", quote(name), " has more than ", kLargestAsset, " bytes");
  const std::vector<std::byte> bytes = read_all(found->stream);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

VariableKey Program::key_of(const GraphNode& variable) {
  if (stored_.meta_graph.empty()) {
    refuse("the graph was never frozen, so this variable has no value; convert its checkpoint, with the .meta file");
  }
  if (!variable_keys_) variable_keys_ = find_variable_keys(stored_, graph_);
  const auto found = variable_keys_->find(&variable);
  return found == variable_keys_->end() ? VariableKey() : found->second;
}

std::string Program::variable_identity(const GraphNode& node) {
  const std::optional<Attribute> shared = node.attribute("shared_name");
  return std::string(!stored_.has_objects() && shared && !shared->text().empty() ? shared->text() : node.name);
}

std::optional<Program::Strings> Program::string_variable(const GraphNode& node) {
  const std::optional<Attribute> dtype = node.attribute("dtype");
  if (!dtype || dtype->type() != tensorflow::kStringType) return std::nullopt;
  const VariableKey key = key_of(node);
  if (key.name.empty()) refuse("the checkpoint is incomplete: it has no value for this variable");
  if (key.rows || key.cut_otherwise) refuse("a partitioned variable of strings is not supported");
  return saved_strings(key.name);
}

Program::Tensor Program::variable(const GraphNode& node) {
  const VariableKey key = key_of(node);
  std::optional<Tensor> tensor = stored_.listed_constants.contains(key.name) ? std::nullopt : find_tensor(key.name);
  if (!tensor) refuse("the checkpoint is incomplete: it has no value for this variable");
  if (key.cut_otherwise) refuse("it is a part of a variable that is partitioned along another axis than the first");
  if (key.rows &&
      !(key.rows->first == 0 && !tensor->source.shape.empty() && key.rows->count == tensor->source.shape[0])) {
    tensor = Tensor{rows_of(tensor->source, *key.rows)};
  }
  check_against_declaration(node, tensor->source);
  return std::move(*tensor);
}

}  // namespace weightmap::converter::lowering::tf
