#include "converter/src/readers/tensorflow/frozen_graph.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "converter/src/readers/tensorflow/data_type.h"
#include "converter/src/readers/tensorflow/formats.h"
#include "converter/src/readers/tensorflow/graph_constants.h"
#include "converter/src/readers/tensorflow/parse_error.h"
#include "converter/src/readers/tensorflow/proto.h"
#include "converter/src/readers/tensorflow/stored_graph.h"
#include "converter/src/readers/tensorflow/text_proto.h"

namespace weightmap::converter::tensorflow {
namespace {

constexpr std::string_view kRegionPrefix = "memmapped_package://";
constexpr std::string_view kGraphRegion = "memmapped_package://.";

using Regions = std::map<std::string_view, std::string_view>;

// The directory's offset is in the last 8 bytes.
Regions parse_regions(std::string_view package) {
  enum { kElement = 1, kOffset = 1, kName = 2, kLength = 3 };
  std::uint64_t end = 0;
  if (package.size() < sizeof end) malformed("the file is cut off");
  std::memcpy(&end, package.data() + package.size() - sizeof end, sizeof end);
  package.remove_suffix(sizeof end);
  if (end > package.size()) malformed("the package's directory lies outside the file");

  std::vector<std::string_view> elements;
  for (Fields field(package.substr(end)); field.next(kElement);) elements.push_back(field.bytes());
  Regions regions;
  // Old writers give no length, and a region then ends where the next starts.
  for (auto element = elements.rbegin(); element != elements.rend(); ++element) {
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
    for (Fields field(*element); field.next();) {
      if (field.number() == kOffset) offset = field.varint();
      if (field.number() == kLength) length = field.varint();
    }
    const std::string_view name = bytes_field(*element, kName);
    if (offset > end || length > end - offset) malformed("the region ", quote(name), " overlaps what follows it");
    if (!regions.emplace(name, package.substr(offset, length != 0 ? length : end - offset)).second) {
      malformed("two regions are named ", quote(name));
    }
    end = offset;
  }
  return regions;
}

void add_mapped_constant(Source& source, const GraphNode& node, const Blob& package, Regions& unused) {
  const auto attribute = [&](std::string_view name) { return node.attribute(name).value_or(Attribute{name}); };
  const std::uint64_t data_type = attribute("dtype").type();
  const auto dtype = container_dtype(data_type);
  if (!dtype) {
    source.skipped.push_back(skipped_tensor(node.key(), data_type));
    return;
  }
  Shape shape = parse_shape(bytes_field(attribute("shape").message, number_of(Proto::attribute, "shape")));
  const std::uint64_t size = size_of(shape, *dtype);
  const std::string_view name = attribute("memory_region_name").text();
  const auto region = unused.extract(name);
  if (region.empty()) malformed("lies in the region ", quote(name), ", which this file does not have");
  if (region.mapped().size() < size) malformed("takes ", size, " bytes, but its region has ", region.mapped().size());
  const TensorProto values{.content = region.mapped().substr(0, size)};
  source.tensors.push_back({.name = std::string(node.name),
                            .source_name = node.key(),
                            .dtype = *dtype,
                            .shape = std::move(shape),
                            .stream = stream_whole(open_values(package, values, *dtype), size)});
}

// A string that nothing reads was put there for the model's client, as DeepSpeech's alphabet is.
std::set<const GraphNode*> unread_strings(const std::vector<GraphNode>& nodes) {
  std::map<std::string_view, const GraphNode*> candidates;
  for (const GraphNode& node : nodes) {
    if (!node.function.empty() || !node.is_constant() || node.value().data_type != kStringType) continue;
    if (strings_of(node).size() == 1) candidates.emplace(node.name, &node);
  }
  for (auto node = nodes.begin(); node != nodes.end() && node->function.empty() && !candidates.empty(); ++node) {
    for (const std::string_view input : repeated_bytes(node->message, number_of(Proto::node, "input"))) {
      candidates.erase(node_of(input));
    }
  }
  std::set<const GraphNode*> unread;
  for (const auto& [name, node] : candidates) unread.insert(node);
  return unread;
}

Source list_constants(std::string kind, const Blob& blob, std::string_view graph, Regions regions) {
  Source source{.kind = std::move(kind)};
  StoredGraph stored{.blob = blob, .graph_def = graph};
  ConstantReader constants(blob);
  std::size_t variables = 0;
  const std::vector<GraphNode> nodes = list_nodes(graph);
  const std::set<const GraphNode*> metadata = unread_strings(nodes);
  for (const GraphNode& node : nodes) {
    if (metadata.contains(&node)) {
      source.attachments.push_back(text_attachment(std::string(node.name), strings_of(node).front()));
    } else if (node.is_constant()) {
      constants.add_to(source, stored, node, Role::weight);
    } else if (node.op == "ImmutableConst") {
      in_tensor(node.name, [&] { add_mapped_constant(source, node, blob, regions); });
      stored.listed_constants.emplace(node.key(), node);
    } else if (node.is_variable()) {
      source.skipped.push_back(concat(node.key(), " (a variable, whose value is not in the graph)"));
      ++variables;
    }
  }
  source.graph = std::make_shared<StoredGraph>(std::move(stored));
  if (variables > 0) {
    source.notes.push_back(concat("the graph is not wholly frozen: the values of its ", variables,
                                  " variables are in a checkpoint, and constants that initialise them are untrained"));
  }
  return source;
}

bool is_text_graph(const Probe& probe) {
  return first_field_name(probe.head) == "node" && probe.head.find("op:") != std::string::npos;
}

// A GraphDef has no magic. It starts with a node, which starts with its name and its operation.
bool is_binary_graph(std::string_view head) {
  if (!head.starts_with('\x0A')) return false;
  try {
    head.remove_prefix(1);
    take_varint(head);
    Fields field(head);
    if (!field.next() || field.number() != 1 || field.bytes().empty() || !field.next() || field.number() != 2) {
      return false;
    }
    const std::string_view op = field.bytes();
    return !op.empty() && std::all_of(op.begin(), op.end(), [](char letter) { return letter >= '0' && letter <= 'z'; });
  } catch (const ParseError&) {
    return false;
  }
}

bool matches_frozen(const Probe& probe) { return is_binary_graph(probe.head) || is_text_graph(probe); }

bool matches_memmapped(const Probe& probe) {
  constexpr std::uint64_t kFirstNameIsWithin = 64;
  if (!probe.file || probe.file->size() < sizeof(std::uint64_t)) return false;
  const std::uint64_t end = probe.file->size() - sizeof(std::uint64_t);
  std::uint64_t directory = 0;
  probe.file->read(end, std::as_writable_bytes(std::span(&directory, 1)));
  return directory < end &&
         probe.file->read(directory, std::min(end - directory, kFirstNameIsWithin)).find(kRegionPrefix) !=
             std::string::npos;
}

Source read_graph(const Probe& probe, Source (*parse)(const Blob&), bool is_text) {
  Source source = in_file(probe.path, [&] {
    const Blob file{InputFile(probe.path)};
    return parse(is_text ? Blob(binary_from_text(file.bytes(), Proto::graph, probe.keep_alive)) : file);
  });
  source.files = {probe.path};
  return source;
}

}  // namespace

Source parse_frozen_graph(const Blob& graph) { return list_constants("frozen-graph", graph, graph.bytes(), {}); }

Source parse_memmapped_graph(const Blob& package) {
  Regions regions = parse_regions(package.bytes());
  const auto graph = regions.extract(kGraphRegion);
  if (graph.empty()) malformed("the package holds no graph");
  return list_constants("memmapped-graph", package, graph.mapped(), std::move(regions));
}

constexpr Format kFrozenGraphFormat{matches_frozen, [](const Probe& probe) {
                                      return read_graph(probe, parse_frozen_graph, !is_binary_graph(probe.head));
                                    }};

constexpr Format kMemmappedGraphFormat{
    matches_memmapped, [](const Probe& probe) { return read_graph(probe, parse_memmapped_graph, false); }};

}  // namespace weightmap::converter::tensorflow
