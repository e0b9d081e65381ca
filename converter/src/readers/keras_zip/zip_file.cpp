#include <algorithm>

#include "converter/src/io/json/json.h"
#include "converter/src/readers/arrays/npz.h"
#include "converter/src/readers/keras_zip/formats.h"
#include "converter/src/readers/keras_zip/keras_parts.h"
#include "converter/src/readers/keras_zip/member_image.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

using Archive = std::shared_ptr<const ZipReader>;

// It starts with a member or, if it is empty, with either form of the end record.
bool is_zip(const Probe& probe) {
  return probe.head.starts_with("PK\3\4") || probe.head.starts_with("PK\5\6") || probe.head.starts_with("PK\6\6");
}

std::string with_slashes(std::string name) {
  std::replace(name.begin(), name.end(), '\\', '/');
  return name;
}

// The members called `name`, in any folder.
std::vector<const ZipMember*> members_named(const ZipReader& archive, std::string_view name) {
  std::vector<const ZipMember*> found;
  for (const ZipMember& member : archive.members()) {
    if (std::string_view(member.name).substr(member.name.find_last_of("/\\") + 1) == name) found.push_back(&member);
  }
  return found;
}

hdf5::Tree read_weights(const MemberImage& weights) {
  try {
    return hdf5::read_tree(weights.image);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::cancelled) weights.check_crc();  // A failed CRC is the clearer message.
    throw;
  }
}

Source read_keras(const Archive& archive, const ZipMember& weights_member, const Probe& probe) {
  // Zipping an unzipped model again often puts its folder in front of each name.
  const std::string folder = weights_member.name.substr(0, weights_member.name.size() - kKerasWeightsName.size());
  const auto text_of = [&](std::string_view name) {
    const ZipMember* member = archive->find(concat(folder, name));
    return member == nullptr ? std::string() : archive->read(*member, json::kMaxSize);
  };
  const std::string label = archive->file().label();
  const std::string config = text_of(kKerasConfigName);
  if (config.empty()) fail(ErrorCode::damaged, label, ": the archive's ", kKerasConfigName, " is missing or empty");
  const MemberImage weights = open_member_image(*archive, weights_member, probe.keep_alive);
  Source source = assemble_keras(read_weights(weights), config, text_of(kKerasMetadataName), label);
  source.check_whole = weights.check_crc;

  for (const ZipMember& member : archive->members()) {
    const std::string name = with_slashes(member.name.substr(member.name.starts_with(folder) ? folder.size() : 0));
    if (name.starts_with("assets/")) {
      source.attachments.push_back(
          {name, member.size, [archive, &member](const ByteSink& sink) { archive->stream(member, sink); }});
    } else if (name != kKerasConfigName && name != kKerasMetadataName && name != kKerasWeightsName &&
               !name.starts_with("__MACOSX/")) {
      source.skipped.push_back(concat(member.name, " (no part of a Keras model)"));
    }
  }
  std::stable_sort(source.attachments.begin(), source.attachments.end(),
                   [](const Attachment& left, const Attachment& right) { return left.name < right.name; });
  return source;
}

Source read_zip(const Probe& probe) {
  const auto archive = std::make_shared<const ZipReader>(probe.path);
  const std::string label = archive->file().label();
  const auto weights = members_named(*archive, kKerasWeightsName);
  if (weights.size() == 1) return read_keras(archive, *weights.front(), probe);
  if (weights.size() > 1) fail(ErrorCode::unsupported, label, ": holds several Keras models; unzip it and name one");
  if (is_npz(*archive)) return read_npz(archive, probe);

  const auto holds = [&](std::string_view name) { return !members_named(*archive, name).empty(); };
  if (holds("model.weights.npz")) {
    fail(ErrorCode::unsupported, label, ": its weights are in model.weights.npz, which holds Python pickles; save the ",
         "model again in Keras's default format");
  }
  if (holds("data.pkl")) fail(ErrorCode::unsupported, label, ": this is a PyTorch pickle; save it as safetensors");
  if (holds(kKerasConfigName) && holds(kKerasMetadataName)) {
    fail(ErrorCode::damaged, label, ": the archive's ", kKerasWeightsName, " is missing");
  }
  fail(ErrorCode::unsupported, label, ": this zip archive is neither .keras nor .npz; unzip it and name the model");
}

}  // namespace

const Format kZipFormat = {is_zip, read_zip};

}  // namespace weightmap::converter
