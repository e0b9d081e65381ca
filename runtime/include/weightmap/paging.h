#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

namespace weightmap {

/// When a model's bytes come into memory.
enum class Paging {
  lazy,        ///< `open` returns at once; pages arrive when touched.
  background,  ///< At once; threads fetch what a prediction reads whole, in order of first use.
  prefault,    ///< When all is resident and mapped.
  lock,        ///< As `prefault`, and the pages cannot be evicted.
  read,        ///< When all is copied to private memory; the file may then be overwritten or vanish.
};

/// The enumerator's name.
[[nodiscard]] std::string_view paging_name(Paging paging) noexcept;

/// The mode of that name. Throws `ErrorCode::invalid_argument`, listing the names, for any other.
[[nodiscard]] Paging parse_paging(std::string_view name);

/// The mode in which the container at `path` gives one prediction soonest, for inputs of `input_values`
/// numbers in all. It leaves a large embedding table on disk unless those could reach much of it.
[[nodiscard]] Paging choose_paging(const std::filesystem::path& path, std::size_t input_values = 0);

}  // namespace weightmap
