// Arrays that end on the last byte of a mapping, so that reading or writing past them crashes the test.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <random>
#include <stdexcept>

#include "runtime/src/base/half.h"
#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "runtime/src/kernels/kernels.h"

namespace weightmap::test {

using kernels::Index;

template <typename T = float>
class Guarded {
 public:
  explicit Guarded(Index count) : count_(count) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t usable = round_up(count * sizeof(T), page);
    mapped_ = usable + page;
    block_ = static_cast<char*>(mmap(nullptr, mapped_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (block_ == MAP_FAILED || mprotect(block_ + usable, page, PROT_NONE) != 0) throw std::runtime_error("mmap");
    data_ = reinterpret_cast<T*>(block_ + usable) - count;
  }
  /// Filled with values between -1 and 1.
  Guarded(Index count, std::mt19937& random) : Guarded(count) {
    for (T& value : *this) {
      const auto bits = static_cast<std::uint32_t>(random());
      if constexpr (std::is_same_v<T, float>) value = static_cast<float>(bits) * 0x1p-31F - 1;
      if constexpr (std::is_same_v<T, Float16>) value = static_cast<T>((bits & 0x8FFF) | 0x2800);
      if constexpr (std::is_same_v<T, BFloat16>) value = static_cast<T>((bits & 0x80FF) | 0x3E80);
    }
  }
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded() { munmap(block_, mapped_); }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] T* begin() const { return data_; }
  [[nodiscard]] T* end() const { return data_ + count_; }

  double operator[](Index position) const {
    if constexpr (std::is_enum_v<T>) {
      return to_float(data_[position]);
    } else {
      return data_[position];
    }
  }

 private:
  Index count_;
  std::size_t mapped_;
  char* block_;
  T* data_;
};

inline const std::string kNoMismatch;

/// Describes the first result that is further from the reference than its bound.
class Mismatches {
 public:
  void compare(double found, double expected, double bound) {
    const bool same = std::isfinite(expected) ? std::abs(found - expected) <= bound
                                              : found == expected || (std::isnan(found) && std::isnan(expected));
    if (!same && first_.empty()) {
      first_ = concat("value ", compared_, " is ", found, ", not ", expected);
    }
    ++compared_;
  }

  [[nodiscard]] std::string first() const { return compared_ == 0 ? "nothing was compared" : first_; }

 private:
  Index compared_ = 0;
  std::string first_;
};

/// A whole epilogue on random arrays, and its plain form.
struct RandomEpilogue {
  Guarded<> bias, scale, shift, residual;

  RandomEpilogue(Index columns, Index outputs, std::mt19937& random)
      : bias(columns, random), scale(columns, random), shift(columns, random), residual(outputs, random) {}

  [[nodiscard]] kernels::Epilogue get() const {
    return {bias.data(), scale.data(), shift.data(), residual.data(), -1.5F, 2};
  }

  [[nodiscard]] double apply(double sum, Index column, Index offset) const {
    return std::clamp((sum + bias[column]) * scale[column] + shift[column] + residual[offset], -1.5, 2.0);
  }
};

/// What rounding can do to a float sum whose terms' magnitudes add up to `magnitude`.
inline double rounding_bound(double magnitude) { return 8 * 0x1p-24 * (magnitude + 3); }

}  // namespace weightmap::test
