// Converts a folder of TensorFlow's files. An input is a protobuf message that lists them, so one mutator serves all.
// A table is given either as bytes or as entries, and an object graph as a file of its own. The checksums that would
// stop a change from being parsed are computed here.
#include <leveldb/env.h>
#include <leveldb/table_builder.h>

#include <bit>
#include <cstring>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "converter/src/io/json/json.h"
#include "converter/src/readers/tensorflow/bundle.h"
#include "converter/src/readers/tensorflow/crc32c.h"
#include "converter/src/readers/tensorflow/data_type.h"
#include "converter/src/readers/tensorflow/proto.h"
#include "converter/src/readers/tensorflow/table.h"
#include "runtime/src/base/message.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/proto_mutator.h"
#include "tests/support/files.h"

namespace weightmap::fuzz {
namespace {

namespace fs = std::filesystem;
using namespace converter::tensorflow;

enum { kFile = 1, kSignature, kInputNode, kOutputNode, kFixedToZero, kFixedToOne };
enum { kPosition = 1, kContent, kEntry, kEntryKey = 1, kEntryValue };
constexpr std::array kFileNames = {"graph",
                                   "saved_model.pb",
                                   "keras_metadata.pb",
                                   "object graph",
                                   "variables/variables.data-00000-of-00001",
                                   "variables/variables.data-00000-of-00002",
                                   "variables/variables.data-00001-of-00002",
                                   "variables/variables.data-00000-of-00003",
                                   "variables/variables.data-00001-of-00003",
                                   "variables/variables.data-00002-of-00003",
                                   "variables/variables.index",
                                   "variables/checkpoint",
                                   "variables/variables.meta"};
constexpr std::string_view kObjectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH";

using Entries = std::map<std::string, std::string>;

std::string checksum_of(std::string_view bytes) {
  Crc32c crc;
  crc.add(std::as_bytes(std::span(bytes)));
  return {std::bit_cast<std::array<char, 4>>(crc.masked()).data(), 4};
}

// Repairs each block that the footer leads to, as far as the way there is sound.
void repair_table(std::string& table) {
  constexpr std::size_t kFooterSize = 48;
  if (table.size() < kFooterSize || !has_table_magic(table)) return;
  const auto repair_block = [&](std::string_view& handle) {
    const std::uint64_t offset = take_varint(handle);
    const std::uint64_t size = take_varint(handle);
    if (offset > table.size() || size > table.size() - offset || table.size() - offset - size < 5)
      fail(ErrorCode::damaged);
    checksum_of(std::string_view(table).substr(offset, size + 1)).copy(&table[offset + size + 1], 4);
    return std::string_view(table).substr(offset, size);
  };
  try {
    std::string_view footer = std::string_view(table).substr(table.size() - kFooterSize);
    repair_block(footer);
    for (std::string_view index = repair_block(footer); !index.empty();) {
      take_varint(index);
      const std::uint64_t key_size = take_varint(index);
      take_varint(index);
      index.remove_prefix(std::min<std::uint64_t>(key_size, index.size()));
      repair_block(index);
    }
  } catch (const Error&) {  // The reader will stop at the same place.
  }
}

void write_table(const fs::path& path, const Entries& entries) {
  leveldb::WritableFile* opened = nullptr;
  if (!leveldb::Env::Default()->NewWritableFile(path, &opened).ok()) report("cannot write a table");
  const std::unique_ptr<leveldb::WritableFile> file(opened);
  leveldb::Options options;
  options.block_size = 512;
  options.compression = entries.size() % 2 == 0 ? leveldb::kNoCompression : leveldb::kSnappyCompression;
  leveldb::TableBuilder builder(options, file.get());
  for (const auto& [key, value] : entries) builder.Add(key, value);
  if (!builder.Finish().ok() || !file->Close().ok()) report("cannot write a table");
}

// Appends the graph to the first shard as a string tensor, and returns its entry.
std::string store_object_graph(std::string_view graph, std::string& shard) {
  enum { kDtype = 1, kOffset = 4, kSize, kCrc32c };
  const std::size_t offset = shard.size();
  const std::string length(std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(graph.size())).data(), 4);
  const std::string rest = concat(checksum_of(length), graph);
  protozero::add_varint_to_buffer(&shard, graph.size());
  shard += rest;
  std::uint32_t checksum = 0;
  std::memcpy(&checksum, checksum_of(length + rest).data(), sizeof checksum);
  std::string entry;
  protozero::pbf_writer writer(entry);
  writer.add_uint64(kDtype, kStringType);
  writer.add_uint64(kOffset, offset);
  writer.add_uint64(kSize, shard.size() - offset);
  writer.add_fixed32(kCrc32c, checksum);
  return entry;
}

ConvertOptions options_in(std::string_view input) {
  ConvertOptions options;
  for (Fields field(input); field.next();) {
    if (field.number() == kSignature) options.signature = field.bytes();
    if (field.number() == kInputNode) options.input_nodes.emplace_back(field.bytes());
    if (field.number() == kOutputNode) options.output_nodes.emplace_back(field.bytes());
    if (field.number() == kFixedToZero) options.fix.emplace(field.bytes(), 0);
    if (field.number() == kFixedToOne) options.fix.emplace(field.bytes(), 1);
  }
  return options;
}

void run_files(std::string_view input) {
  fs::create_directories(scratch() / "variables");
  for (const char* name : kFileNames) fs::remove(scratch() / name);
  std::string_view object_graph;
  std::string graph_entry;
  fs::path source = scratch() / "variables";
  for (Fields file(input); file.next(kFile);) {
    const std::string_view position = bytes_field(file.bytes(), kPosition);
    if (position.empty()) continue;
    const std::string_view name = kFileNames[static_cast<unsigned char>(position[0]) % kFileNames.size()];
    if (name == "graph" || name == "saved_model.pb") source = scratch() / name;
    if (name == "object graph") {
      object_graph = bytes_field(file.bytes(), kContent);
      continue;
    }
    Entries entries;
    for (Fields entry(file.bytes()); entry.next(kEntry);) {
      entries.emplace(bytes_field(entry.bytes(), kEntryKey), bytes_field(entry.bytes(), kEntryValue));
    }
    if (!entries.empty()) {
      if (!graph_entry.empty()) entries[std::string(kObjectGraphKey)] = graph_entry;
      write_table(scratch() / name, entries);
      continue;
    }
    std::string content(bytes_field(file.bytes(), kContent));
    if (!object_graph.empty() && name.find("data-00000") != std::string::npos)
      graph_entry = store_object_graph(object_graph, content);
    repair_table(content);
    test::write_file(scratch() / name, content);
  }
  convert_in_memory(source, options_in(input));
}

std::string listed(std::string_view name, std::string_view fields) {
  const auto position = static_cast<char>(std::ranges::find(kFileNames, name) - kFileNames.begin());
  return proto_field(kFile, concat(proto_field(kPosition, {&position, 1}), fields));
}

std::string as_bytes(std::string_view name, const fs::path& path) {
  return fs::exists(path) ? listed(name, proto_field(kContent, test::read_file(path))) : "";
}

std::string as_entries(std::string_view name, const fs::path& path) {
  std::string entries;
  read_table(test::read_file(path), [&](std::string_view key, std::string_view value) {
    entries += proto_field(kEntry, proto_field(kEntryKey, key) + proto_field(kEntryValue, value));
  });
  return listed(name, entries);
}

std::string shards_of(const fs::path& index) {
  std::string files;
  for (const std::string_view name : kFileNames) {
    const std::size_t suffix = name.find(".data-");
    if (suffix != std::string_view::npos)
      files += as_bytes(name, fs::path(index).replace_extension(name.substr(suffix)));
  }
  return files;
}

Seeds bundle_seeds() {
  Seeds all;
  for (const auto form : {as_bytes, as_entries}) {
    for (const auto& index : fixtures_in("tensorflow", {".index"})) {
      all.push_back(shards_of(index) + form("variables/variables.index", index) +
                    as_bytes("variables/checkpoint", index.parent_path() / "checkpoint"));
    }
    for (const auto& table : fixtures_in("tensorflow", {"v1/model.ckpt"})) all.push_back(form("graph", table));
  }
  return all;
}

Seeds object_graph_seeds() {
  Seeds all;
  for (const auto& index : fixtures_in("tensorflow", {".index"})) {
    const Bundle bundle(fs::path(index).replace_extension());
    const BundleEntry* graph = bundle.find(kObjectGraphKey);
    const fs::path folder = index.parent_path().parent_path();
    const std::string model = as_bytes("saved_model.pb", folder / "saved_model.pb") +
                              as_bytes("keras_metadata.pb", folder / "keras_metadata.pb");
    if (graph == nullptr && model.empty()) continue;
    all.push_back(model + listed("object graph", proto_field(kContent, graph != nullptr ? bundle.text(*graph) : "")) +
                  shards_of(index) + as_entries("variables/variables.index", index));
  }
  return all;
}

Seeds graph_def_seeds() {
  Seeds all;
  for (const auto& path : fixtures_in("tensorflow/tf1_14", {".pb", ".pbtxt", ".pbmm"}))
    all.push_back(as_bytes("graph", path));
  return all;
}

std::string option_fields(const converter::json::Value& options) {
  std::string fields = proto_field(kSignature, options["signature"].text());
  for (const auto& [key, number] : {std::pair("input_nodes", kInputNode), std::pair("output_nodes", kOutputNode)}) {
    if (!options.contains(key)) continue;
    for (const auto& node : options[key].as_array()) fields += proto_field(number, node.text());
  }
  if (!options.contains("fix")) return fields;
  for (const auto& [node, value] : options["fix"].as_object()) {
    fields += proto_field(value.as_number() == 0 ? kFixedToZero : kFixedToOne, node);
  }
  return fields;
}

// Empty for a folder of versions.
std::string files_of(const fs::path& source) {
  if (fs::is_regular_file(source) && source.extension() != ".meta") return as_bytes("graph", source);
  const fs::path index =
      fs::is_directory(source) ? source / "variables/variables.index" : fs::path(source).replace_extension(".index");
  return as_bytes("saved_model.pb", source / "saved_model.pb") +
         as_bytes("keras_metadata.pb", source / "keras_metadata.pb") +
         as_bytes("variables/variables.meta", fs::path(index).replace_extension(".meta")) + shards_of(index) +
         as_bytes("variables/variables.index", index);
}

// Each fixture of the front end, with the options under which it predicts.
Seeds graph_node_seeds() {
  Seeds all;
  for (const auto& listing : fixtures_in("graphs", {"expected.json"})) {
    const converter::json::Value checks = converter::json::parse(test::read_file(listing), listing.native());
    for (const auto& check : checks.as_array()) {
      const std::string files = check.contains("runs") ? files_of(listing.parent_path() / check["source"].text()) : "";
      if (!files.empty()) all.push_back(files + option_fields(check["options"]));
    }
  }
  return all;
}

}  // namespace

constexpr Target kBundle{"bundle", run_files, bundle_seeds, mutate_proto};
constexpr Target kObjectGraph{"object_graph", run_files, object_graph_seeds, mutate_proto};
constexpr Target kGraphDef{"graph_def", run_files, graph_def_seeds, mutate_proto};
constexpr Target kGraphNodes{"graph_nodes", run_files, graph_node_seeds, mutate_proto};

}  // namespace weightmap::fuzz
