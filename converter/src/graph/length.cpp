#include "converter/src/graph/length.h"

#include <algorithm>

#include "converter/src/graph/refusal.h"

namespace weightmap::converter::lowering {
namespace {

using schema::TermKind;

constexpr std::size_t kLongestExpression = 400;  // Characters. It bounds the depth of every walk over terms.

/// Nothing on an overflow or a division by zero.
std::optional<std::int64_t> calculate(TermKind kind, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  switch (kind) {
    case TermKind::add:
      return __builtin_add_overflow(a, b, &result) ? std::nullopt : std::optional(result);
    case TermKind::subtract:
      return __builtin_sub_overflow(a, b, &result) ? std::nullopt : std::optional(result);
    case TermKind::multiply:
      return __builtin_mul_overflow(a, b, &result) ? std::nullopt : std::optional(result);
    case TermKind::floor_divide:
      if (b == 0) return std::nullopt;
      if (b == -1) return calculate(TermKind::subtract, 0, a);
      return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    case TermKind::minimum:
      return std::min(a, b);
    case TermKind::maximum:
      return std::max(a, b);
    case TermKind::number:
    case TermKind::axis:
      break;
  }
  return std::nullopt;
}

std::string expression_text(TermKind kind, const Length& a, const Length& b) {
  constexpr const char* kSigns[] = {"", "", " + ", " - ", " * ", " // ", " min ", " max "};
  static_assert(std::size(kSigns) == static_cast<std::size_t>(TermKind::MAX) + 1);
  return concat('(', a.text(), kSigns[static_cast<std::size_t>(kind)], b.text(), ')');
}

bool is_kind(const Length& length, TermKind kind) { return length.term() != nullptr && length.term()->kind == kind; }

/// `length` as `first` combined with the number `second`, which is `neutral` where it has no such part.
std::pair<Length, std::int64_t> split_number(const Length& length, TermKind kind, std::int64_t neutral) {
  if (!is_kind(length, kind) || !length.term()->right.number()) return {length, neutral};
  return {length.term()->left, length.term()->right.fixed()};
}

/// Gathers the numbers of a sum or a product on its right.
std::optional<Length> regrouped(TermKind kind, const Length& a, const Length& b, std::int64_t neutral) {
  if (a.number()) return Length::combine(kind, b, a);
  if (b.number() == neutral) return a;
  const auto [left, left_number] = split_number(a, kind, neutral);
  if (b.number()) {
    if (left_number == neutral) return std::nullopt;
    return Length::combine(kind, left, Length::combine(kind, left_number, b));
  }
  const auto [right, right_number] = split_number(b, kind, neutral);
  if (left_number == neutral && right_number == neutral) return std::nullopt;
  return Length::combine(kind, Length::combine(kind, left, right), Length::combine(kind, left_number, right_number));
}

std::optional<Length> exact_quotient(const Length& a, const Length& b) {
  Factors dividend({a});
  Factors divisor({b});
  dividend.cancel(divisor);
  const Length quotient = floor_divide(dividend.number, divisor.number);
  if (!divisor.others.empty() || quotient * divisor.number != dividend.number) return std::nullopt;
  dividend.number = quotient;
  return dividend.product();
}

/// At least one of the two is no number, and neither is opaque.
std::optional<Length> simplified(TermKind kind, const Length& a, const Length& b) {
  switch (kind) {
    case TermKind::add:
      return regrouped(kind, a, b, 0);
    case TermKind::multiply:
      return b.number() == 0 ? Length(0) : regrouped(kind, a, b, 1);
    case TermKind::subtract: {
      if (b.number()) return a + (0 - b);
      const auto [left, left_number] = split_number(a, TermKind::add, 0);
      const auto [right, right_number] = split_number(b, TermKind::add, 0);
      if (left == right) return Length(left_number) - right_number;
      return std::nullopt;
    }
    case TermKind::floor_divide:
      return exact_quotient(a, b);
    case TermKind::minimum:
    case TermKind::maximum:
      if (a == b) return a;
      if (a.number()) return Length::combine(kind, b, a);
      // No axis is empty.
      if (is_kind(a, TermKind::axis) && b.number().value_or(2) <= 1) return kind == TermKind::maximum ? a : b;
      return std::nullopt;
    case TermKind::number:
    case TermKind::axis:
      break;
  }
  return std::nullopt;
}

}  // namespace

Length Length::symbol(std::int32_t value, std::int32_t axis, std::optional<std::int64_t> declared) {
  Length length = 0;
  length.known_ = declared;
  length.term_ = std::make_shared<Term>(Term{.value = value, .axis = axis, .text = concat('%', value, '.', axis)});
  return length;
}

Length Length::opaque(std::optional<std::int64_t> known) {
  Length length = 0;
  length.known_ = known;
  length.opaque_ = true;
  return length;
}

std::int64_t Length::fixed() const {
  if (!known_) refuse("an argument that has to be a constant depends on the input");
  return *known_;
}

Length Length::pinned() const {
  if (known_) return *known_;
  if (!term_ || term_->kind == TermKind::axis) return *this;
  return combine(term_->kind, term_->left.pinned(), term_->right.pinned());
}

std::string Length::text() const {
  if (term_) return term_->text;
  return opaque_ ? "?" : std::to_string(fixed());
}

bool Length::operator==(const Length& other) const {
  if (term_ && other.term_) return term_->text == other.term_->text;
  return number() && number() == other.number();
}

Length Length::combine(TermKind kind, const Length& a, const Length& b) {
  const auto known = a.known_ && b.known_ ? calculate(kind, *a.known_, *b.known_) : std::nullopt;
  if (a.opaque_ || b.opaque_) return opaque(known);
  if (!a.term_ && !b.term_) return known ? Length(*known) : opaque();
  if (const auto simpler = simplified(kind, a, b)) return *simpler;
  std::string text = expression_text(kind, a, b);
  if (text.size() > kLongestExpression) return opaque(known);
  Length length = 0;
  length.known_ = known;
  length.term_ = std::make_shared<Term>(Term{.kind = kind, .left = a, .right = b, .text = std::move(text)});
  return length;
}

Factors::Factors(const Lengths& product) {
  Lengths pending(product.rbegin(), product.rend());
  while (!pending.empty()) {
    const Length length = std::move(pending.back());
    pending.pop_back();
    if (length.number()) {
      number = number * length;
    } else if (is_kind(length, TermKind::multiply)) {
      pending.insert(pending.end(), {length.term()->right, length.term()->left});
    } else {
      others.push_back(length);
    }
  }
}

void Factors::cancel(Factors& other) {
  std::erase_if(others, [&](const Length& length) {
    const auto twin = std::find(other.others.begin(), other.others.end(), length);
    if (twin == other.others.end()) return false;
    other.others.erase(twin);
    return true;
  });
}

Length Factors::product() const {
  Length all = number;
  for (const Length& length : others) all = all * length;
  return all;
}

bool all_numbers(const Lengths& lengths) {
  return std::ranges::all_of(lengths, [](const Length& length) { return length.number().has_value(); });
}

}  // namespace weightmap::converter::lowering
