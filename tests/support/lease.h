#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <thread>

namespace weightmap::test {

#ifdef F_SETLEASE
/// A write lease, as a file server takes for a client. Whoever opens the file waits until it is released.
class Lease {
 public:
  explicit Lease(const std::filesystem::path& path) : descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    ::fcntl(descriptor_, F_SETSIG, SIGURG);  // Unlike SIGIO, it is ignored by default.
    granted_ = ::fcntl(descriptor_, F_SETLEASE, F_WRLCK) == 0;
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { ::close(descriptor_); }

  /// False on a file system without leases.
  [[nodiscard]] bool granted() const { return granted_; }

  void wait_for_reader() const {
    while (::fcntl(descriptor_, F_GETLEASE) == F_WRLCK) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  void release() const { ::fcntl(descriptor_, F_SETLEASE, F_UNLCK); }

 private:
  int descriptor_;
  bool granted_ = false;
};
#endif

}  // namespace weightmap::test
