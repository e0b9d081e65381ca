#include "converter/exchange/npz_writer.h"

#include <minizip/zip.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "converter/exchange/npy_header.h"
#include "converter/exchange/npz_names.h"
#include "converter/exchange/output_file.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {

// minizip writes through these callbacks, and seeks back to complete each member's header.
struct NpzWriter::Archive {
  explicit Archive(const std::filesystem::path& path) : file(path), shown(printable(path.native())) {
    zlib_filefunc64_def calls{};
    calls.opaque = this;
    calls.zopen64_file = [](void* self, const void*, int) { return self; };
    calls.zwrite_file = [](void* self, void*, const void* bytes, uLong size) -> uLong {
      return static_cast<Archive*>(self)->put({static_cast<const std::byte*>(bytes), size}) ? size : 0;
    };
    calls.ztell64_file = [](void* self, void*) -> ZPOS64_T { return static_cast<Archive*>(self)->position; };
    calls.zseek64_file = [](void* self, void*, ZPOS64_T offset, int origin) -> long {
      Archive& archive = *static_cast<Archive*>(self);
      if (origin != ZLIB_FILEFUNC_SEEK_CUR)
        archive.position = origin == ZLIB_FILEFUNC_SEEK_END ? archive.file.size() : 0;
      archive.position += offset;
      return 0;
    };
    calls.zclose_file = [](void*, void*) { return 0; };
    calls.zerror_file = [](void* self, void*) { return static_cast<Archive*>(self)->failure ? 1 : 0; };
    zip = zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &calls);
    if (zip == nullptr) throw std::bad_alloc();
  }
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;
  ~Archive() {
    if (zip != nullptr) zipClose(zip, nullptr);
  }

  // An exception must not pass through C.
  bool put(std::span<const std::byte> bytes) noexcept {
    if (failure) return false;
    try {
      const std::size_t rewritten = std::min<std::uint64_t>(bytes.size(), file.size() - position);
      file.write_at(position, bytes.first(rewritten));
      file.write(bytes.subspan(rewritten));
      position += bytes.size();
    } catch (...) {
      failure = std::current_exception();
    }
    return !failure;
  }

  void check(int status) const {
    if (failure) std::rethrow_exception(failure);
    if (status != ZIP_OK) fail(ErrorCode::io, shown, ": cannot write the zip archive (minizip error ", status, ')');
  }

  void end_member() {
    if (std::exchange(in_member, false)) check(zipCloseFileInZip(zip));
  }

  OutputFile file;
  std::string shown;
  std::uint64_t position = 0;
  std::exception_ptr failure;
  zipFile zip = nullptr;
  bool in_member = false;
};

NpzWriter::NpzWriter(const std::filesystem::path& path) : archive_(std::make_unique<Archive>(path)) {}

NpzWriter::~NpzWriter() = default;

void NpzWriter::begin_array(std::string_view name, DType dtype, std::span<const std::int64_t> shape,
                            std::uint64_t size) {
  constexpr uLong kUtf8Name = 1 << 11;
  constexpr uLong kMadeOnUnix = 3 << 8;
  archive_->end_member();
  const std::string header = make_npy_header(dtype, shape);
  zip_fileinfo info{};
  info.dosDate = (1 << 5 | 1) << 16;  // 1 January 1980, zip's earliest date.
  info.external_fa = 0100644UL << 16;
  const bool zip64 = header.size() + size >= 0xFFFFFFFF;
  archive_->check(zipOpenNewFileInZip4_64(archive_->zip, member_name_of(name).c_str(), &info, nullptr, 0, nullptr, 0,
                                          nullptr, /*method=*/0, /*level=*/0, /*raw=*/0, 0, 0, 0, nullptr, 0,
                                          kMadeOnUnix, kUtf8Name, zip64 ? 1 : 0));
  archive_->in_member = true;
  write(std::as_bytes(std::span(header)));
}

void NpzWriter::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), OutputFile::kBlockSize);
    archive_->check(zipWriteInFileInZip(archive_->zip, bytes.data(), static_cast<unsigned>(count)));
    bytes = bytes.subspan(count);
  }
}

void NpzWriter::commit() {
  archive_->end_member();
  archive_->check(zipClose(std::exchange(archive_->zip, nullptr), nullptr));
  archive_->file.commit();
}

}  // namespace weightmap::converter
