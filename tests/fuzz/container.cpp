// Opens, verifies and runs a container, whose checksums and size are first made right.
#include <weightmap/weightmap.h>

#include <algorithm>
#include <map>
#include <set>

#include "converter/src/pipeline/conversion_plan.h"
#include "runtime/src/base/sizes.h"
#include "runtime/src/container/container.h"
#include "runtime/src/graph/graph.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/target.h"

namespace weightmap::fuzz {
namespace {

Model open_repaired(std::string_view input) {
  std::string bytes(input);
  if (bytes.size() >= sizeof(schema::Header)) {
    test::edit_header(bytes, [&](schema::Header& header) { header.file_size = bytes.size(); });
  }
  return test::model_from(bytes);
}

void run_container(std::string_view input) {
  const Model model = open_repaired(input);
  for (const Tensor tensor : model.tensors()) {
    if (!model.find(tensor.name())) report("a tensor cannot be found by its name");
    static_cast<void>(concat(tensor.source_name(), tensor.dtype(), tensor.source_dtype(), shape_text(tensor.shape())));
  }
  for (const MetadataEntry& entry : model.metadata()) static_cast<void>(concat(entry.key, entry.value));
  for (const Attachment& attachment : model.attachments()) static_cast<void>(concat(attachment.name));
  try {
    model.verify();
  } catch (const Error&) {  // The weights' checksums are not repaired, since predicting does not check them.
  }
  predict(model);
}

/// A graph, with the tensors that its constants count through.
struct Unpacked {
  std::vector<test::TensorSpec> tensors;
  schema::GraphT graph;

  explicit Unpacked(const Model& model) {
    graph::checked_graph(model).UnPackTo(&graph);
    graph.version = schema::kNewestGraphVersion;  // A mutation may add anything.
    for (std::size_t position = 0; position < container_of(model).entry_count(); ++position) {
      const Tensor tensor = container_of(model).entry(position);
      const std::string bytes(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
      tensors.push_back(
          {std::to_string(position), tensor.dtype(), {tensor.shape().begin(), tensor.shape().end()}, bytes});
      tensors.back().layout = container_of(model).index().entry(position).layout();
      tensors.back().row_axes = container_of(model).index().entry(position).row_axes();
    }
  }

  [[nodiscard]] std::string pack() const {
    flatbuffers::FlatBufferBuilder packed;
    packed.ForceDefaults(true);  // Or there would be no bytes to change.
    schema::FinishGraphBuffer(packed, schema::Graph::Pack(packed, &graph));
    test::ContainerBuilder builder{.tensors = tensors, .metadata = {{"k", "v"}}, .attachments = {{"a", "b"}}};
    builder.set_graph(packed);
    return builder.bytes();
  }

  /// Keeps only what one output needs, and numbers it afresh.
  void keep_output(std::size_t position) {
    std::swap(graph.outputs[0], graph.outputs[position]);
    graph.outputs.resize(1);
    std::map<int, int> numbers{{-1, -1}};
    const auto renumber = [&](int& value) { value = numbers.emplace(value, std::ssize(numbers) - 1).first->second; };
    renumber(graph.outputs[0]->value);
    for (auto operation = graph.operations.rbegin(); operation != graph.operations.rend(); ++operation) {
      if (schema::class_of((*operation)->kind.type) != schema::OperationClass::state &&
          std::ranges::none_of((*operation)->outputs, [&](int value) { return numbers.contains(value); })) {
        operation->reset();
        continue;
      }
      std::ranges::for_each((*operation)->outputs, renumber);
      std::ranges::for_each((*operation)->inputs, renumber);
    }
    std::erase(graph.operations, nullptr);
    std::erase_if(graph.inputs, [&](const auto& port) { return !numbers.contains(port->value); });
    for (const auto& port : graph.inputs) renumber(port->value);
    std::erase_if(graph.constants, [&](const auto& constant) { return !numbers.contains(constant.value()); });
    std::vector<test::TensorSpec> used;
    for (schema::Constant& constant : graph.constants) {
      used.push_back(tensors[constant.tensor()]);
      used.back().name = std::to_string(used.size());
      constant = {numbers[constant.value()], static_cast<std::uint32_t>(used.size() - 1)};
    }
    tensors = std::move(used);
    graph.value_count = static_cast<std::uint32_t>(numbers.size() - 1);
  }
};

void add_seeds(const Model& model, Seeds& all) {
  const std::size_t count = model.has_graph() ? describe_graph(model).outputs.size() : 0;
  for (std::size_t output = 0; output < count; ++output) {
    Unpacked part(model);
    part.keep_output(output);
    all.push_back(part.pack());
  }
}

Seeds container_seeds() {
  Seeds all;
  for (const auto& path : fixtures_in("layers", {".h5", ".keras"})) {
    const ConvertOptions options;
    converter::Progress progress(options.progress, path);
    add_seeds(in_memory(converter::plan_conversion(path, options, progress).contents).model(), all);
  }
  // These have every operation, also those that no Keras layer gives.
  for (const auto& path : fixtures_in("format1/models", {".wmap"})) add_seeds(Model::open(path), all);
  return all;
}

template <typename List>
void mutate_list(List& list, Random& random) {
  using Number = typename List::value_type;
  if (list.empty() || random() % 8 == 0) {
    list.resize(random() % (list.size() + 3), 1);
    return;
  }
  Number& number = pick(list, random);
  number = static_cast<Number>(mutate_number(number, random));
}

void mutate_window(schema::WindowT& window, Random& random) {
  const std::array lists = {&window.strides, &window.dilations, &window.before, &window.after};
  mutate_list(*pick(lists, random), random);
}

// Changes to single bytes reach the scalars, but cannot make a list longer.
void mutate_lists(schema::KindUnion& kind, Random& random) {
  const bool first = random() % 2 == 0;
  const auto number = [&](std::int64_t old) { return random() % 2 == 0 ? old : mutate_number(old, random); };
  if (auto* conv = kind.AsConv()) mutate_window(*conv->window, random);
  if (auto* conv = kind.AsDepthwiseConv()) mutate_window(*conv->window, random);
  if (auto* conv = kind.AsConvTranspose()) mutate_window(*conv->window, random);
  if (auto* pool = kind.AsPool()) first ? mutate_list(pool->size, random) : mutate_window(*pool->window, random);
  if (auto* resize = kind.AsResize()) mutate_list(first ? resize->size : resize->factors, random);
  if (auto* reduce = kind.AsReduce()) mutate_list(reduce->axes, random);
  if (auto* transpose = kind.AsTranspose()) mutate_list(transpose->order, random);
  if (auto* pad = kind.AsPad()) mutate_list(first ? pad->before : pad->after, random);
  if (auto* tile = kind.AsTile()) mutate_list(tile->repeats, random);
  if (auto* literal = kind.AsLiteral())
    first ? mutate_list(literal->shape, random) : mutate_list(literal->ends, random);
  if (auto* replace = kind.AsReplace()) mutate_list(replace->ranges, random);
  if (auto* ngrams = kind.AsNgrams()) mutate_list(ngrams->widths, random);
  if (auto* reshape = kind.AsReshape()) {
    if (reshape->shape.empty() || first) reshape->shape.emplace_back(1, -1, 0);
    schema::Extent& old = pick(reshape->shape, random);
    old = {number(old.size()), static_cast<int>(number(old.input())), static_cast<int>(number(old.axis()))};
  }
  if (auto* lengths = kind.AsLengths()) {
    if (first) return mutate_list(lengths->elements, random);
    if (random() % 4 == 0) lengths->terms.emplace_back();
    schema::Term& old = pick(lengths->terms, random);
    const auto other_kind = static_cast<schema::TermKind>(random() % std::size(schema::EnumValuesTermKind()));
    old = {number(old.first()), static_cast<int>(number(old.second())), random() % 2 == 0 ? old.kind() : other_kind};
  }
  if (auto* slice = kind.AsSlice(); slice != nullptr && !slice->intervals.empty()) {
    schema::Interval& old = pick(slice->intervals, random);
    old = {number(old.start()), number(old.stop()), number(old.step())};
  }
}

void mutate_tensor(test::TensorSpec& tensor, Random& random) {
  constexpr std::size_t kMostBytes = 16 << 10;
  if (random() % 8 == 0 && !tensor.shape.empty() && byte_size(tensor.shape, 1).value_or(0) - 1 < kMostBytes) {
    tensor.dtype = DType::qint8;
    tensor.layout = random() % 4 == 0 ? schema::Layout::scaled_rows : schema::Layout::scaled_panels;
    tensor.row_axes =
        static_cast<std::uint8_t>(random() % 4 == 0 ? random() % tensor.shape.size() : tensor.shape.size() - 1);
    return tensor.bytes.resize(schema::QuantizedLayout::of(tensor.layout, tensor.shape, tensor.row_axes).size());
  }
  tensor.layout = schema::Layout::row_major;
  if (random() % 4 == 0 || tensor.dtype == DType::qint8) {
    tensor.dtype = static_cast<DType>(random() % 8);
  } else if (tensor.dtype == DType::i32 && random() % 2 == 0) {  // The slots and entries of a table are offsets.
    mutate_list(tensor.bytes, random);
  } else {
    mutate_list(tensor.shape, random);
  }
  std::size_t size = dtype_size(tensor.dtype);
  for (std::int64_t& length : tensor.shape) {
    if (length < 0 || length > static_cast<std::int64_t>(kMostBytes / std::max<std::size_t>(size, 1))) length = 1;
    size *= length;
  }
  tensor.bytes.resize(size);
}

// Feeds a value to one of the donor's operations, with the constants that it had there.
void append_operation(Unpacked& model, const Unpacked& donor, Random& random) {
  schema::GraphT& graph = model.graph;
  const schema::OperationT& given = *pick(donor.graph.operations, random);
  auto added = std::make_unique<schema::OperationT>();
  added->kind = given.kind;
  const std::uint32_t known = graph.value_count;
  for (const int input : given.inputs) {
    const auto constant = std::ranges::find(donor.graph.constants, input, &schema::Constant::value);
    if (constant == donor.graph.constants.end()) {
      added->inputs.push_back(input < 0           ? -1
                              : random() % 2 == 0 ? graph.outputs[0]->value
                                                  : static_cast<int>(random() % known));
      continue;
    }
    added->inputs.push_back(static_cast<int>(graph.value_count++));
    graph.constants.emplace_back(added->inputs.back(), model.tensors.size());
    model.tensors.push_back(donor.tensors[constant->tensor()]);
    model.tensors.back().name = concat("added", model.tensors.size());
  }
  for (std::size_t i = 0; i < given.outputs.size(); ++i)
    added->outputs.push_back(static_cast<int>(graph.value_count++));
  graph.outputs[0]->value = pick(added->outputs, random);
  graph.operations.push_back(std::move(added));
}

std::string mutate(std::string_view input, std::string_view donor, Random& random) {
  const Model opened = open_repaired(input);
  Unpacked model(opened);
  if (model.graph.operations.empty()) return {};
  schema::OperationT& operation = *pick(model.graph.operations, random);
  switch (input.data() == donor.data() ? random() % 8 : 8) {
    case 0:
      mutate_list(pick(model.graph.inputs, random)->shape, random);
      break;
    case 1:
      mutate_list(operation.inputs, random);
      break;
    case 2:
      if (!model.tensors.empty()) mutate_tensor(pick(model.tensors, random), random);
      break;
    case 3:
    case 4:
      mutate_lists(operation.kind, random);
      break;
    case 8:
      if (const Unpacked other(open_repaired(donor)); !other.graph.operations.empty())
        append_operation(model, other, random);
      break;
    default: {
      const auto graph = container_of(opened).graph_bytes();
      const std::size_t at = graph.data() - opened.bytes().data() + random() % graph.size();
      return std::string(input).replace(at, 1, 1, static_cast<char>(mutate_number(input[at], random)));
    }
  }
  return model.pack();
}

}  // namespace

constexpr Target kContainer{"container", run_container, container_seeds, mutate};

}  // namespace weightmap::fuzz
