#include "converter/exchange/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"

namespace weightmap::converter {

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
  // Without O_NONBLOCK, opening a named pipe waits for a writer.
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor_ < 0) fail_system(errno, path_.native(), "open");
  struct stat status {};
  const int error = fstat(descriptor_, &status) == 0 ? 0 : errno;
  if (error != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    if (error != 0) fail_system(error, path_.native(), "examine");
    fail(ErrorCode::invalid_argument, printable(path_.native()), ": expected a regular file, found ",
         S_ISDIR(status.st_mode) ? "a folder" : "a pipe or device");
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  if (!range_fits(offset, bytes.size(), size_)) {
    fail(ErrorCode::damaged, printable(path_.native()), ": is cut off: ", bytes.size(), " bytes are needed at offset ",
         offset, ", but the file has ", size_);
  }
  constexpr std::size_t kLargestRead = std::size_t{1} << 30;  // macOS refuses 2 GiB at once.
  while (!bytes.empty()) {
    const ssize_t count =
        pread(descriptor_, bytes.data(), std::min(bytes.size(), kLargestRead), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_system(errno, path_.native(), "read");
    if (count == 0) fail(ErrorCode::io, printable(path_.native()), ": shrank while it was being read");
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

}  // namespace weightmap::converter
