#include "converter/src/readers/tensorflow/blob.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <functional>

#include "runtime/src/base/message.h"

namespace weightmap::converter::tensorflow {

Blob::Blob(std::string bytes) {
  const auto owned = std::make_shared<const std::string>(std::move(bytes));
  bytes_ = *owned;
  owner_ = owned;
}

Blob::Blob(const InputFile& file) : file_(file) {
  if (file.size() == 0) return;
  void* address = ::mmap(nullptr, file.size(), PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (address == MAP_FAILED && errno == ENODEV) {  // Its file system cannot map files.
    *this = Blob(file.read(0, file.size()));
    return;
  }
  if (address == MAP_FAILED) fail_system(errno, file.path().native(), "map");
  owner_ = std::shared_ptr<void>(address, [size = file.size()](void* mapped) { ::munmap(mapped, size); });
  bytes_ = {static_cast<const char*>(address), file.size()};
}

bool Blob::contains(std::string_view part) const {
  const std::less_equal<const char*> in_order;
  return in_order(bytes_.data(), part.data()) && in_order(part.data() + part.size(), bytes_.data() + bytes_.size());
}

void Blob::copy(std::string_view part, std::byte* into) const {
  // A short part lies on pages that parsing has touched anyway.
  constexpr std::size_t kWorthASystemCall = 4096;
  if (file_ && part.size() >= kWorthASystemCall) {
    file_->read(static_cast<std::uint64_t>(part.data() - bytes_.data()), {into, part.size()});
  } else {
    std::copy(part.begin(), part.end(), reinterpret_cast<char*>(into));
  }
}

}  // namespace weightmap::converter::tensorflow
