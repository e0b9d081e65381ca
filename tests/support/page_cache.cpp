#include "tests/support/page_cache.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weightmap/model.h>

#if defined(__linux__)
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

#include <array>
#include <chrono>
#include <cstdio>
#include <thread>

#include "tests/support/files.h"

namespace weightmap::test {

void write_synced(const std::filesystem::path& path, std::string_view bytes) {
  write_file(path, bytes);
  const int descriptor = ::open(path.c_str(), O_RDONLY);
  ::fsync(descriptor);
  ::close(descriptor);
}

void replace_file(const std::filesystem::path& path, std::string_view bytes) {
  const std::string temporary = path.string() + ".new";
  write_file(temporary, bytes);
  std::filesystem::rename(temporary, path);
}

bool make_cold(const std::filesystem::path& path) {
#if defined(__linux__)
  struct statfs system {};
  if (::statfs(path.c_str(), &system) == 0 && system.f_type == TMPFS_MAGIC) {
    std::fprintf(stderr, "warning: eviction is not tested on tmpfs; set TMPDIR to a folder on a disk\n");
    return false;
  }
#endif
  const Model model = Model::open(path);
  const bool cold = eventually([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));  // For read-ahead that is still under way.
    model.evict();
    return model.resident_bytes() == 0;
  });
  if (!cold) throw std::runtime_error("cannot evict " + path.string());
  return true;
}

std::uint64_t cached_bytes(const std::filesystem::path& path) { return Model::open(path).resident_bytes().value(); }

std::string as_service_user(const std::function<std::string()>& work) {
  constexpr uid_t kNobody = 65534;
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) return "no pipe";
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    std::string answer = "cannot give up root";
    try {
      if (::geteuid() != 0 || (::setgroups(0, nullptr) == 0 && ::setgid(kNobody) == 0 && ::setuid(kNobody) == 0)) {
        answer = work();
      }
    } catch (const std::exception& error) {
      answer = error.what();
    }
    ::_exit(::write(ends[1], answer.data(), answer.size()) < 0 ? 1 : 0);
  }
  ::close(ends[1]);
  std::string answer;
  for (char letter = 0; ::read(ends[0], &letter, 1) == 1;) answer += letter;
  ::close(ends[0]);
  int status = -1;
  ::waitpid(child, &status, 0);
  return status == 0 ? answer : "the child ended with status " + std::to_string(status);
}

bool eventually(const std::function<bool()>& condition) {
  for (int attempt = 0; attempt < 2000; ++attempt) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
}

}  // namespace weightmap::test
