#include "converter/src/readers/unrecognised.h"

#include <cerrno>

#include "converter/src/io/json/json.h"
#include "converter/src/readers/tar.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

struct Magic {
  std::string_view bytes;
  std::string_view what;
  std::size_t offset = 0;
};

constexpr std::string_view kPickle =
    "is a Python pickle, which is never loaded; save the model as .keras or its "
    "weights as safetensors";

constexpr Magic kMagics[] = {
    {"\x1F\x8B", "is compressed with gzip; unpack it first"},
    {"BZh", "is compressed with bzip2; unpack it first"},
    {"\xFD\x37zXZ", "is compressed with xz; unpack it first"},
    {"\x28\xB5\x2F\xFD", "is compressed with Zstandard; unpack it first"},
    {"7z\xBC\xAF", "is a 7-Zip archive; unpack it first"},
    {"Rar!\x1A", "is a RAR archive; unpack it first"},
    {"GGUF", "is a GGUF file, which is not supported"},
    {"TFL3", "is a TensorFlow Lite (LiteRT) model, which is not supported; convert the model that it was made from", 4},
    {"\x80\x02", kPickle},
    {"\x80\x03", kPickle},
    {"\x80\x04", kPickle},
    {"\x80\x05", kPickle},
    {"\x93NUMPY", "is a single NumPy array; save it with numpy.savez"},
    {"\x89HDF", "starts like HDF5, but is cut off or was damaged by a text-mode transfer"},
    {"\x89WMP", "is already a weightmap container"},
};

// `to_yaml()` sorts the keys, so this one is at the start or comes after `backend`.
bool is_keras_yaml(std::string_view head) {
  return concat('\n', json::to_utf8(head)).find("\nclass_name: ") != std::string::npos;
}

// What the file is, to follow "this file", or "".
std::string_view describe_file(const Probe& probe) {
  if (is_tar(probe)) return "is a tar archive; unpack it first";
  const std::string_view head = probe.head;
  for (const Magic& magic : kMagics) {
    if (head.size() > magic.offset && head.substr(magic.offset).starts_with(magic.bytes)) return magic.what;
  }
  if (is_keras_yaml(head)) {
    return "is a Keras architecture in YAML, which is not read; in the Keras that wrote it, save "
           "model_from_yaml(text).to_json(), and give that to --architecture";
  }
  // ONNX has no magic, and starts with its version as field 1.
  if (probe.path.extension() == ".onnx" && head.starts_with('\x08')) {
    return "is an ONNX model, which is not supported; convert the model that it was made from";
  }
  return "";
}

}  // namespace

void fail_unrecognised(const Probe& probe) {
  const std::string label = printable(probe.path.native());
  if (probe.is_folder) {
    fail(ErrorCode::invalid_argument, label, ": this folder holds no SavedModel, checkpoint, unzipped .keras or ",
         "sharded weights; name the model's file");
  }
  if (!probe.file) fail_system(ENOENT, probe.path.native(), "open");
  refuse_failed_download(*probe.file);
  if (const std::string_view what = describe_file(probe); !what.empty()) {
    fail(ErrorCode::unsupported, label, ": this file ", what);
  }
  // These two are recognised by their end, so once that is lost only the name is left to go by.
  if (probe.path.extension() == ".pbmm" || probe.path.extension() == ".ckpt") {
    fail(ErrorCode::damaged, label, ": the file is cut off or is of another format: it lacks the index that ends a ",
         probe.path.extension() == ".pbmm" ? "memory-mapped graph" : "V1 checkpoint", "; download or copy it again");
  }
  fail(ErrorCode::unsupported, label, ": this is not a model in a known format (Keras HDF5, .keras, SavedModel, ",
       "checkpoint, frozen graph, safetensors, npz), or it is damaged or cut off");
}

}  // namespace weightmap::converter
