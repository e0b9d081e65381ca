// The length of an axis, or any other integer that shapes alone decide.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "schema/graph_generated.h"

namespace weightmap::converter::lowering {

struct Value;

/// In a `Shape`, a length that the inputs decide.
inline constexpr std::int64_t kUnknown = -1;

/// A number, or an expression over the axes of values, which the planner evaluates once it has the inputs' shapes.
///
/// An axis can have a declared length and still be no plain number, since a stream feeds other lengths than the model
/// declares. `known` is then what the declared lengths give.
class Length {
 public:
  struct Term;

  Length(std::int64_t number) : known_(number) {}
  /// That of one of the value's axes.
  Length(const Value& value, std::int64_t axis);
  /// An axis whose length follows from no other's.
  static Length symbol(std::int32_t value, std::int32_t axis, std::optional<std::int64_t> declared);
  /// An integer that no expression gives: it depends on an input's elements, or its expression grew too large.
  static Length opaque(std::optional<std::int64_t> known = {});
  /// In a reshape, what the other lengths leave over.
  static Length rest() { return -1; }

  [[nodiscard]] std::optional<std::int64_t> number() const { return term_ || opaque_ ? std::nullopt : known_; }
  [[nodiscard]] std::optional<std::int64_t> known() const { return known_; }
  /// `known`, or a refusal.
  [[nodiscard]] std::int64_t fixed() const;
  /// With a plain number for each part that is known.
  [[nodiscard]] Length pinned() const;
  [[nodiscard]] bool is_opaque() const { return opaque_; }
  [[nodiscard]] bool is_rest() const { return number() == -1; }
  /// Null for a number, and where it is opaque.
  [[nodiscard]] const Term* term() const { return term_.get(); }
  /// Such as "(%0.1 + -1)", where %0.1 is axis 1 of value 0.
  [[nodiscard]] std::string text() const;

  /// Whether the two are provably equal. An opaque length equals nothing.
  bool operator==(const Length& other) const;

  /// Applies a kind that takes two terms, and simplifies the result.
  static Length combine(schema::TermKind kind, const Length& a, const Length& b);

 private:
  std::shared_ptr<const Term> term_;
  std::optional<std::int64_t> known_;
  bool opaque_ = false;
};
using Lengths = std::vector<Length>;

struct Length::Term {
  schema::TermKind kind = schema::TermKind::axis;
  std::int32_t value = -1;  ///< These two are for `TermKind::axis`.
  std::int32_t axis = 0;
  Length left = 0;  ///< These two are for the other kinds. In a sum or a product, a number is on the right.
  Length right = 0;
  std::string text{};
};

inline Length operator+(const Length& a, const Length& b) { return Length::combine(schema::TermKind::add, a, b); }
inline Length operator-(const Length& a, const Length& b) { return Length::combine(schema::TermKind::subtract, a, b); }
inline Length operator*(const Length& a, const Length& b) { return Length::combine(schema::TermKind::multiply, a, b); }
inline Length floor_divide(const Length& a, const Length& b) {
  return Length::combine(schema::TermKind::floor_divide, a, b);
}
inline Length minimum(const Length& a, const Length& b) { return Length::combine(schema::TermKind::minimum, a, b); }
inline Length maximum(const Length& a, const Length& b) { return Length::combine(schema::TermKind::maximum, a, b); }

/// A length as a number times other lengths.
struct Factors {
  explicit Factors(const Lengths& product);
  /// Drops the lengths that both have.
  void cancel(Factors& other);
  [[nodiscard]] Length product() const;

  Length number = 1;  ///< Opaque after an overflow.
  Lengths others;
};

inline Lengths as_lengths(const std::vector<std::int64_t>& numbers) { return {numbers.begin(), numbers.end()}; }
/// Whether each is a plain number.
bool all_numbers(const Lengths& lengths);

}  // namespace weightmap::converter::lowering
