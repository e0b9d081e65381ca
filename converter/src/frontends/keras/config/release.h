// The release of Keras that wrote a config.
#pragma once

#include <compare>
#include <string>

namespace weightmap::converter::keras {

enum class Generation {
  keras1,
  keras2,    ///< Multi-backend Keras 2.0 to 2.3.
  tf_keras,  ///< Any "-tf" version, and 2.4 to the last tf_keras.
  keras3,
};

/// As the file states it. tf.keras says 2.2.4 from TensorFlow 1.13 to 2.1, 2.3.0 in 2.2, and 2.4.0 in 2.3 and 2.4.
/// From 2.5 on, its version is TensorFlow's.
struct Version {
  int major = 0;  ///< 0 where the file does not say.
  int minor = 0;
  int patch = 0;
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the comparison that the compiler writes.
  friend auto operator<=>(const Version&, const Version&) = default;
};

/// Releases of Keras 3, by their minor numbers.
struct MinorRange {
  static constexpr int kNewest = 15;  ///< No quirk may begin after this one.
  int first = 0;
  int last = kNewest;
};

struct Release {
  Generation generation = Generation::tf_keras;
  Version version{};
  /// Those that can have written a Keras 3 config without a version, as `to_json()` gives it.
  MinorRange candidates{};
  std::string backend{};            ///< "tensorflow", "theano", "jax" and so on, or empty.
  bool version_is_assumed = false;  ///< `version` is one of the candidates, which is being tried.

  [[nodiscard]] bool states_version() const { return version.major != 0; }
  [[nodiscard]] bool has_candidates() const { return generation == Generation::keras3 && !states_version(); }

  /// Whether it is that release or a later one. Without a version it counts as the last of its generation.
  [[nodiscard]] bool since(int major, int minor, int patch = 0) const {
    const Version wanted{major, minor, patch};
    if (states_version()) return version >= wanted;
    switch (generation) {
      case Generation::keras1:
        return wanted < Version{2, 0};
      case Generation::keras2:
        return wanted < Version{2, 4};
      case Generation::tf_keras:
        return wanted < Version{3, 0};
      case Generation::keras3:
        break;
    }
    return true;
  }
};

}  // namespace weightmap::converter::keras
