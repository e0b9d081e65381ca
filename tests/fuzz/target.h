// A fuzz target: what it does with an input, where its first inputs come from, and how it changes them.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace weightmap::fuzz {

using Random = std::minstd_rand;
using Seeds = std::vector<std::string>;

struct Target {
  std::string_view name;
  /// May throw `Error`. Any other exception is a finding.
  void (*run)(std::string_view input);
  Seeds (*seeds)();
  /// A change that keeps the input well-formed enough to pass its outer layers. `donor` is another input, to take
  /// parts from. An empty result or an `Error` leaves the change to libFuzzer.
  std::string (*mutate)(std::string_view input, std::string_view donor, Random& random) = nullptr;
};

extern const Target kContainer;
extern const Target kBundle;
extern const Target kObjectGraph;
extern const Target kGraphDef;
extern const Target kGraphNodes;
extern const Target kKerasConfig;
extern const Target kExpression;
extern const Target kSafetensors;
extern const Target kNpy;
extern const Target kHttp;
extern const Target kPredictRequest;
extern const Target kInferRequest;

/// One of libFuzzer's own changes.
std::string mutate_bytes(std::string_view bytes);

/// A number near `old`, or one at which arithmetic tends to go wrong.
std::int64_t mutate_number(std::int64_t old, Random& random);

/// Ends the process as a finding.
[[noreturn]] void report(std::string_view finding);

/// The fixtures under `folder` whose names have one of these endings, sorted.
std::vector<std::filesystem::path> fixtures_in(std::string_view folder,
                                               std::initializer_list<std::string_view> endings);

/// This process's folder for inputs that must be files.
const std::filesystem::path& scratch();

template <typename List>
auto& pick(List& list, Random& random) {
  return list[random() % std::size(list)];
}

}  // namespace weightmap::fuzz
