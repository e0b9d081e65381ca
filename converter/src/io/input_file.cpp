#include "converter/src/io/input_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/src/base/failed_download.h"
#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "runtime/src/system/file.h"

namespace weightmap::converter {

InputFile::InputFile(const std::filesystem::path& path) {
  const int descriptor = sys::open_for_reading(path.native());
  *this = adopt(descriptor, 0, path);
  struct stat status {};
  if (::fstat(descriptor, &status) != 0) fail_system(errno, path.native(), "read");
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorCode::invalid_argument, label(), ": expected a regular file, found ",
         S_ISDIR(status.st_mode) ? "a folder" : "a pipe or device");
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
}

InputFile InputFile::adopt(int descriptor, std::uint64_t size, const std::filesystem::path& path) {
  InputFile file;
  file.descriptor_.reset(new int(descriptor), [](const int* owned) {
    ::close(*owned);
    delete owned;
  });
  file.size_ = size;
  file.path_ = path;
  return file;
}

std::string InputFile::label() const { return printable(path_.native()); }

void InputFile::check_range(std::uint64_t offset, std::uint64_t size, std::string_view what) const {
  if (range_fits(offset, size, size_)) return;
  fail(ErrorCode::damaged, label(), ": the file is cut off: ", what, " needs ", size, " bytes at offset ", offset,
       ", but the file has ", size_, " bytes");
}

void InputFile::read(std::uint64_t offset, std::span<std::byte> into) const {
  check_range(offset, into.size(), "a part of it");
  // macOS refuses a read of 2 GiB or more.
  constexpr std::size_t kLongestRead = std::size_t{1} << 30;
  while (!into.empty()) {
    const ssize_t count =
        ::pread(*descriptor_, into.data(), std::min(into.size(), kLongestRead), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_system(errno, path_.native(), "read");
    if (count == 0) fail(ErrorCode::io, label(), ": the file shrank while it was being read");
    into = into.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

std::string InputFile::read(std::uint64_t offset, std::uint64_t size) const {
  check_range(offset, size, "a part of it");
  std::string bytes(size, '\0');
  read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::string InputFile::read_whole(std::uint64_t limit) const {
  if (size_ > limit) {
    fail(ErrorCode::limit_exceeded, label(), ": has ", size_, " bytes; the limit for such a file is ", limit);
  }
  return read(0, size_);
}

ByteStream InputFile::stream(std::uint64_t offset, std::uint64_t size, std::string_view what) const {
  check_range(offset, size, what);
  return [file = *this, offset, size](const ByteSink& sink) {
    const std::size_t capacity = std::min<std::uint64_t>(size, kPieceSize);
    const auto buffer = std::make_unique<std::byte[]>(capacity);
    for (std::uint64_t done = 0; done < size; done += capacity) {
      const std::span piece(buffer.get(), std::min<std::uint64_t>(capacity, size - done));
      file.read(offset + done, piece);
      sink(piece);
    }
  };
}

void refuse_failed_download(const InputFile& file) {
  const std::string start = file.read(0, std::min<std::uint64_t>(file.size(), kDownloadProbeSize));
  if (const auto problem = diagnose_failed_download(std::as_bytes(std::span(start)))) {
    fail(ErrorCode::damaged, file.label(), ": ", *problem);
  }
}

}  // namespace weightmap::converter
