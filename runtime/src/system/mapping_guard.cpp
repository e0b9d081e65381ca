#include "runtime/src/system/mapping_guard.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "runtime/src/system/mapping.h"

namespace weightmap::sys {
namespace {

// The borders of three zones: before the kept pages, those, and after them.
using ZoneBorders = std::array<std::uintptr_t, 4>;

// A signal handler reads these, so there is no lock.
struct GuardSlot {
  std::atomic<bool> taken;
  std::atomic<std::uint32_t> generation;  // Odd while the rest is valid.
  std::array<std::atomic<std::uintptr_t>, 4> borders;
  std::atomic<std::atomic<bool>*> faulted;
};

// Each guarded file takes two mappings or more, of the 65,530 that Linux allows by default.
// They start as zeros. `constinit` would take Clang more steps than it allows with libc++.
std::array<GuardSlot, 32768> guard_slots;
constinit std::atomic<std::size_t> next_guard_slot = 0;
struct sigaction earlier_bus_action;

bool map_anonymous_over(std::uintptr_t begin, std::uintptr_t end, int protection, int sharing) {
  return ::mmap(reinterpret_cast<void*>(begin), end - begin, protection, sharing | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
         MAP_FAILED;
}

bool absorb_fault(std::uintptr_t address) {
  for (GuardSlot& slot : guard_slots) {
    const std::uint32_t generation = slot.generation;
    if (generation % 2 == 0) continue;
    const ZoneBorders borders = {slot.borders[0], slot.borders[1], slot.borders[2], slot.borders[3]};
    if (address < borders.front() || address >= borders.back() || slot.generation != generation) continue;
    *slot.faulted = true;  // First, since other threads see the zeros without a fault of their own.
    const auto end = std::upper_bound(borders.begin(), borders.end(), address);
    return map_anonymous_over(*(end - 1), *end, PROT_READ, MAP_PRIVATE);
  }
  return false;
}

void on_guarded_bus_error(int number, siginfo_t* info, void* context) {
  const int error = errno;
  const bool absorbed = info->si_code > 0 && absorb_fault(reinterpret_cast<std::uintptr_t>(info->si_addr));
  errno = error;
  if (absorbed) return;
  if ((earlier_bus_action.sa_flags & SA_SIGINFO) != 0) return earlier_bus_action.sa_sigaction(number, info, context);
  if (earlier_bus_action.sa_handler != SIG_DFL && earlier_bus_action.sa_handler != SIG_IGN) {
    return earlier_bus_action.sa_handler(number);
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void install_bus_handler() {
  struct sigaction action {};
  action.sa_sigaction = on_guarded_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigemptyset(&action.sa_mask);
  ::sigaction(SIGBUS, &action, &earlier_bus_action);
}

std::size_t take_guard_slot(const ZoneBorders& borders, std::atomic<bool>& faulted) {
  for (std::size_t tries = 0; tries < guard_slots.size(); ++tries) {
    const std::size_t position = next_guard_slot++ % guard_slots.size();
    GuardSlot& slot = guard_slots[position];
    if (slot.taken.exchange(true)) continue;
    std::copy(borders.begin(), borders.end(), slot.borders.begin());
    slot.faulted = &faulted;
    ++slot.generation;
    return position;
  }
  fail(ErrorCode::limit_exceeded, "a process may guard ", guard_slots.size(), " mappings; keep fewer models open");
}

}  // namespace

MappingGuard::MappingGuard(std::span<const std::byte> mapping, const File& file) : faulted_(file.guarding()->faulted) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, install_bus_handler);
  const std::uintptr_t page = page_size();
  const auto begin = reinterpret_cast<std::uintptr_t>(mapping.data());
  const std::uintptr_t first = file.guarding()->kept_offset / page * page;
  const std::uintptr_t end = round_up<std::uintptr_t>(file.guarding()->kept_offset + file.guarding()->kept_size, page);
  if (first < end) {
    // Truncation also takes the copied pages of a private file mapping, and eviction empties private anonymous ones.
    if (!map_anonymous_over(begin + first, begin + end, PROT_READ | PROT_WRITE, MAP_SHARED)) {
      fail_system(errno, file.path(), "map a copy of its index");
    }
    file.read(first, {reinterpret_cast<std::byte*>(begin + first), std::min<std::size_t>(end, mapping.size()) - first});
  }
  slot_ = take_guard_slot({begin, begin + first, begin + end, round_up(begin + mapping.size(), page)}, *faulted_);
}

MappingGuard::~MappingGuard() {
  ++guard_slots[slot_].generation;
  guard_slots[slot_].taken = false;
}

}  // namespace weightmap::sys
