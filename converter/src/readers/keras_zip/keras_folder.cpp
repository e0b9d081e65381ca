#include "converter/src/io/json/json.h"
#include "converter/src/readers/keras_zip/formats.h"
#include "converter/src/readers/keras_zip/keras_parts.h"
#include "converter/src/source/folder.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

namespace fs = std::filesystem;

bool is_keras_folder(const Probe& probe) {
  return probe.is_folder && is_present(probe.path / kKerasConfigName) && is_present(probe.path / kKerasWeightsName);
}

Source read_keras_folder(const Probe& probe) {
  std::vector<fs::path> files;
  const auto open = [&](std::string_view name) {
    InputFile file(files.emplace_back(probe.path / name));
    refuse_failed_download(file);
    return file;
  };
  const std::string config = open(kKerasConfigName).read_whole(json::kMaxSize);
  const std::string metadata =
      is_present(probe.path / kKerasMetadataName) ? open(kKerasMetadataName).read_whole(json::kMaxSize) : "";
  Source source = assemble_keras(hdf5::read_tree(hdf5::whole_file(open(kKerasWeightsName), probe.keep_alive)), config,
                                 metadata, printable(probe.path.native()));
  source.files = std::move(files);
  attach_folder(source, probe.path, "assets");
  return source;
}

}  // namespace

const Format kKerasFolderFormat = {is_keras_folder, read_keras_folder};

}  // namespace weightmap::converter
