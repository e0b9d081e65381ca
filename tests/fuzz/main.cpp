// libFuzzer's entry points. It passes over options that start with two dashes, so ours do:
//   --target=NAME  --write-seeds=FOLDER  --cpu-seconds=N
#include <sys/time.h>
#include <weightmap/error.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <limits>

#include "runtime/src/base/message.h"
#include "tests/fuzz/target.h"
#include "tests/support/files.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

namespace weightmap::fuzz {
namespace {

// Both limits count processor time, so that a busy machine neither shortens a campaign nor fakes a hang.
constexpr int kSecondsForOneInput = 30;
long cpu_seconds = std::numeric_limits<long>::max();
const Target* target = nullptr;

std::string option(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return std::string(argument.substr(prefix.size()));
  }
  return {};
}

void start(std::span<char*> arguments) {
  for (const Target* known : {&kContainer, &kBundle, &kObjectGraph, &kGraphDef, &kGraphNodes, &kKerasConfig,
                              &kExpression, &kSafetensors, &kNpy, &kHttp, &kPredictRequest, &kInferRequest}) {
    if (known->name == option(arguments, "--target=")) target = known;
  }
  if (target == nullptr) {
    std::fputs("expected --target=NAME, with a name that tests/fuzz/run lists\n", stderr);
    std::exit(2);
  }
  if (const std::filesystem::path folder = option(arguments, "--write-seeds="); !folder.empty()) {
    for (const std::string& seed : target->seeds()) {
      test::write_file(folder / concat("seed-", std::hash<std::string>{}(seed)), seed);
    }
    std::exit(0);
  }
  if (const std::string seconds = option(arguments, "--cpu-seconds="); !seconds.empty())
    cpu_seconds = std::stol(seconds);
  std::signal(SIGPROF, [](int) { report("one input takes too long"); });
}

void run(std::string_view input) {
  const itimerval patience{.it_value = {.tv_sec = kSecondsForOneInput}};
  setitimer(ITIMER_PROF, &patience, nullptr);
  try {
    target->run(input);
  } catch (const Error& error) {
    std::string message = error.what();
    std::erase(message, '\n');
    if (printable(message) != message) report(concat("a message is unsafe on a terminal: ", printable(message)));
  }
  if (std::clock() / CLOCKS_PER_SEC >= cpu_seconds) std::raise(SIGUSR1);  // libFuzzer then prints its totals and ends.
}

// The size of the result, or 0 if the target has nothing to offer.
std::size_t mutate_structure(std::string_view input, std::string_view donor, Random& random,
                             std::span<std::uint8_t> into) {
  if (target->mutate == nullptr) return 0;
  try {
    const std::string changed = target->mutate(input, donor, random);
    if (changed.size() > into.size()) return 0;
    std::copy(changed.begin(), changed.end(), into.begin());
    return changed.size();
  } catch (const Error&) {
    return 0;
  }
}

std::string_view text_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace

std::string mutate_bytes(std::string_view bytes) {
  constexpr std::size_t kRoomToGrow = 32;
  std::string changed(bytes);
  changed.resize(bytes.size() + kRoomToGrow);
  changed.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(changed.data()), bytes.size(), changed.size()));
  return changed;
}

std::int64_t mutate_number(std::int64_t old, Random& random) {
  static constexpr int kPowers[] = {4, 6, 8, 12, 16, 20, 30, 31, 31, 32, 33, 48, 62, 63, 63};
  const std::uint64_t step = random() % 3 - 1;
  switch (random() % 4) {
    case 0:
      return static_cast<std::int64_t>(static_cast<std::uint64_t>(old) + step);
    case 1:
      return static_cast<std::int64_t>((random() % 4 == 0 ? -1ULL : 1ULL) * (1ULL << pick(kPowers, random)) + step);
    default:
      return static_cast<std::int64_t>(random() % 14) - 4;
  }
}

void report(std::string_view finding) {
  std::fprintf(stderr, "FINDING: %.*s\n", static_cast<int>(finding.size()), finding.data());
  std::abort();
}

std::vector<std::filesystem::path> fixtures_in(std::string_view folder,
                                               std::initializer_list<std::string_view> endings) {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(test::fixture(folder))) {
    for (const std::string_view ending : endings) {
      if (entry.path().native().ends_with(ending)) paths.push_back(entry.path());
    }
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

const std::filesystem::path& scratch() {
  static const test::ScratchFolder folder;
  return folder.path();
}

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  start({*arguments, static_cast<std::size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  run(text_of(data, size));
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  Random random(seed);
  const std::string_view input = text_of(data, size);
  const std::size_t changed = random() % 6 == 0 ? 0 : mutate_structure(input, input, random, {data, capacity});
  return changed > 0 ? changed : LLVMFuzzerMutate(data, size, capacity);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* data, std::size_t size, const std::uint8_t* donor,
                                                 std::size_t donor_size, std::uint8_t* into, std::size_t capacity,
                                                 unsigned seed) {
  Random random(seed);
  return mutate_structure(text_of(data, size), text_of(donor, donor_size), random, {into, capacity});
}

}  // namespace weightmap::fuzz
