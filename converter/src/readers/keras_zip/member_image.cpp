#include "converter/src/readers/keras_zip/member_image.h"

#include <fcntl.h>
#include <isa-l/crc.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstdlib>
#include <map>
#include <memory>

#include "converter/src/source/source_limits.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

// Every weight of a .keras file passes through here, and ISA-L is several times faster than `zip_crc`. That one cannot
// use it: `weightmap` links it too, and would start more slowly with one more shared library.
std::uint32_t extend_crc(std::uint32_t crc, std::span<const std::byte> bytes) {
  return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

// Tensors are streamed in any order, so each range gets a CRC of its own, and they are joined at the end.
class PiecewiseCrc {
 public:
  void record(std::uint64_t offset, const ByteStream& stream, const ByteSink& sink) {
    Range range;
    stream([&](std::span<const std::byte> piece) {
      range.crc = extend_crc(range.crc, piece);
      range.size += piece.size();
      sink(piece);
    });
    ranges_[offset] = range;
  }

  [[nodiscard]] std::uint32_t of_whole(const hdf5::Image& image) const {
    std::uint32_t crc = 0;
    std::uint64_t position = image.offset;
    const auto read_up_to = [&](std::uint64_t end) {
      image.file.stream(position, end - position, "a member")([&](std::span<const std::byte> piece) {
        image.keep_alive();
        crc = extend_crc(crc, piece);
      });
      position = end;
    };
    for (const auto& [offset, range] : ranges_) {
      if (offset < position) continue;
      read_up_to(offset);
      crc = static_cast<std::uint32_t>(crc32_combine(crc, range.crc, static_cast<z_off_t>(range.size)));
      position += range.size;
    }
    read_up_to(image.offset + image.size);
    return crc;
  }

 private:
  struct Range {
    std::uint64_t size = 0;
    std::uint32_t crc = 0;
  };
  std::map<std::uint64_t, Range> ranges_;
};

MemberImage in_place(hdf5::Image image, std::uint32_t expected) {
  const auto crc = std::make_shared<PiecewiseCrc>();
  const auto check = [crc, image, expected] {
    if (crc->of_whole(image) != expected) fail(ErrorCode::damaged, image.label, ": fails its CRC-32 checksum");
  };
  image.observe = [crc](std::uint64_t offset, ByteStream stream) -> ByteStream {
    return [crc, offset, stream = std::move(stream)](const ByteSink& sink) { crc->record(offset, stream, sink); };
  };
  return {std::move(image), check};
}

int open_nameless(const std::string& folder) {
#ifdef O_TMPFILE
  // Such a file never has a name, so not even a kill leaves it behind.
  if (const int descriptor = ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600); descriptor >= 0)
    return descriptor;
#endif
  std::string path = folder + "/weightmap-XXXXXX";
  const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor >= 0) ::unlink(path.c_str());
  return descriptor;
}

InputFile unpack(const ZipReader& archive, const ZipMember& member, const std::function<void()>& keep_alive) {
  const char* chosen = std::getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  const std::string action = concat("unpack ", archive.file().label(), " into this folder (set TMPDIR to use another)");
  const int descriptor = open_nameless(folder);
  if (descriptor < 0) fail_system(errno, folder, action);
  InputFile file = InputFile::adopt(descriptor, member.size, archive.file().path());
  archive.stream(member, [&](std::span<const std::byte> piece) {
    keep_alive();
    while (!piece.empty()) {
      const ssize_t count = ::write(descriptor, piece.data(), piece.size());
      if (count < 0 && errno != EINTR) fail_system(errno, folder, action);
      if (count > 0) piece = piece.subspan(static_cast<std::size_t>(count));
    }
  });
  return file;
}

}  // namespace

MemberImage open_member_image(const ZipReader& archive, const ZipMember& member,
                              const std::function<void()>& keep_alive) {
  const std::string label = concat(archive.file().label(), ": member ", quote(member.name));
  if (member.stored) return in_place({archive.file(), member.data_offset, member.size, label, keep_alive}, member.crc);
  check_expansion(member.size, archive.file().size(), label);
  return {{unpack(archive, member, keep_alive), 0, member.size, label, keep_alive}, [] {}};
}

}  // namespace weightmap::converter
