#include "converter/src/source/source_limits.h"

#include <algorithm>
#include <set>

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "schema/limits.h"

namespace weightmap::converter {

std::uint64_t checked_size(const SourceTensor& tensor, std::string_view label) {
  if (tensor.shape.size() > schema::kMaxRank) {
    fail(ErrorCode::limit_exceeded, label, ": tensor ", quote(tensor.source_name), " has ", tensor.shape.size(),
         " axes; the limit is ", schema::kMaxRank);
  }
  const auto size = byte_size(tensor.shape, dtype_size(tensor.dtype));
  if (!size) {
    fail(ErrorCode::damaged, label, ": tensor ", quote(tensor.source_name), " has the impossible shape ",
         shape_text(tensor.shape));
  }
  return *size;
}

void check_limits(const Source& source) {
  const std::string label = printable(source.path.native());
  if (source.tensors.size() > schema::kMaxTensors) {
    fail(ErrorCode::limit_exceeded, label, ": has ", source.tensors.size(), " tensors; the limit is ",
         schema::kMaxTensors);
  }
  std::uint64_t stored = 0;
  for (const auto& path : std::set(source.files.begin(), source.files.end())) {
    std::error_code error;
    const std::uint64_t size = std::filesystem::file_size(path, error);
    if (!error) stored += size;
  }
  // Checked at each step, so that the sum cannot wrap.
  std::uint64_t expanded = 0;
  for (const SourceTensor& tensor : source.tensors)
    check_expansion(expanded += checked_size(tensor, label), stored, label);
  for (const Attachment& attachment : source.attachments) check_expansion(expanded += attachment.size, stored, label);
}

}  // namespace weightmap::converter
