// The length of a JSON header as 8 bytes, the header, and then the tensors without gaps.
#include "converter/src/readers/arrays/safetensors.h"

#include <algorithm>

#include "converter/src/io/json/json.h"
#include "converter/src/io/safetensors_dtypes.h"
#include "converter/src/source/source_limits.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

constexpr std::uint64_t kLengthSize = 8;

struct Entry {
  std::string key;
  std::string dtype;
  std::vector<std::int64_t> shape;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

bool matches(const Probe& probe) {
  const std::string_view head = probe.head;
  return head.size() > kLengthSize + 1 && head.substr(4, 5) == std::string_view("\0\0\0\0{", 5) &&
         std::string_view("\"} \t\r\n").find(head[kLengthSize + 1]) != std::string_view::npos;
}

Entry parse_entry(const InputFile& file, const json::Member& member) {
  try {
    Entry entry{.key = member.key, .dtype = member.value.at("dtype").as_string()};
    for (const json::Value& length : member.value.at("shape").as_array()) entry.shape.push_back(length.as_integer());
    const json::Array& offsets = member.value.at("data_offsets").as_array();
    if (offsets.size() != 2 || offsets[0].as_integer() < 0 || offsets[1].as_integer() < offsets[0].as_integer()) {
      fail(ErrorCode::damaged, "expected a start and an end in data_offsets, found ", json::excerpt(offsets));
    }
    entry.begin = static_cast<std::uint64_t>(offsets[0].as_integer());
    entry.end = static_cast<std::uint64_t>(offsets[1].as_integer());
    return entry;
  } catch (const Error& error) {
    fail(error.code(), file.label(), ": tensor ", quote(member.key), ": ", error.what());
  }
}

void add_tensor(Source& source, const InputFile& file, const Entry& entry, std::uint64_t data_offset) {
  const std::uint64_t size = entry.end - entry.begin;
  ByteStream stream = file.stream(data_offset + entry.begin, size, concat("tensor ", quote(entry.key)));
  const auto* known = std::find_if(kSafetensorsDTypes.begin(), kSafetensorsDTypes.end(),
                                   [&](const auto& pair) { return pair.second == entry.dtype; });
  if (known == kSafetensorsDTypes.end() || entry.dtype.empty()) {
    source.skipped.push_back(concat(entry.key, " (dtype ", entry.dtype, ")"));
    return;
  }
  SourceTensor tensor{.name = entry.key,
                      .source_name = entry.key,
                      .dtype = known->first,
                      .shape = entry.shape,
                      .stream = std::move(stream)};
  if (checked_size(tensor, file.label()) != size) {
    fail(ErrorCode::damaged, file.label(), ": tensor ", quote(entry.key), " needs ", checked_size(tensor, file.label()),
         " bytes as ", tensor.dtype, " ", shape_text(tensor.shape), ", but has ", size);
  }
  source.tensors.push_back(std::move(tensor));
}

// The format has no checksum, so only a gap or an overlap can show that an offset is damaged.
void check_coverage(const InputFile& file, std::vector<Entry> entries, std::uint64_t data_size) {
  std::sort(entries.begin(), entries.end(), [](const Entry& left, const Entry& right) {
    return std::pair(left.begin, left.end) < std::pair(right.begin, right.end);
  });
  std::uint64_t end = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != end) {
      fail(ErrorCode::damaged, file.label(), ": tensor ", quote(entry.key), " starts at ", entry.begin,
           ", but the one before it ends at ", end);
    }
    end = entry.end;
  }
  if (end != data_size) fail(ErrorCode::damaged, file.label(), ": ", data_size - end, " bytes follow the last tensor");
}

}  // namespace

std::set<std::string> add_safetensors(Source& source, const InputFile& file) {
  std::uint64_t header_size = 0;
  file.read(0, std::as_writable_bytes(std::span(&header_size, 1)));
  if (header_size > json::kMaxSize) {
    fail(ErrorCode::limit_exceeded, file.label(), ": its safetensors header claims ", header_size,
         " bytes; the limit is ", json::kMaxSize);
  }
  const json::Value header = json::parse(file.read(kLengthSize, header_size), file.label());
  if (!header.is_object()) fail(ErrorCode::damaged, file.label(), ": its safetensors header is no JSON object");

  std::set<std::string> keys;
  std::vector<Entry> entries;
  for (const json::Member& member : header.as_object()) {
    if (member.key == "__metadata__") {
      const std::string text = json::write(member.value);
      if (source.attachments.empty()) source.attachments.push_back(text_attachment("safetensors/metadata.json", text));
      continue;
    }
    if (!keys.insert(member.key).second) {
      fail(ErrorCode::damaged, file.label(), ": lists the tensor ", quote(member.key), " twice");
    }
    add_tensor(source, file, entries.emplace_back(parse_entry(file, member)), kLengthSize + header_size);
  }
  check_coverage(file, std::move(entries), file.size() - kLengthSize - header_size);
  return keys;
}

Source read_safetensors(const InputFile& file) {
  Source source{.kind = "safetensors", .files = {file.path()}};
  add_safetensors(source, file);
  return source;
}

const Format kSafetensorsFormat = {matches, [](const Probe& probe) { return read_safetensors(probe.file.value()); }};

}  // namespace weightmap::converter
