#include "converter/src/operators/einsum.h"

#include <algorithm>

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/layout.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {
namespace {

constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kEllipsisLetters = "01234567";
constexpr std::size_t kLongestEquation = 100;

bool has(std::string_view letters, char letter) { return letters.find(letter) != std::string_view::npos; }

std::string shared(std::string letters, std::string_view others) {
  std::erase_if(letters, [&](char letter) { return !has(others, letter); });
  return letters;
}

std::string without(std::string letters, std::string_view others) {
  std::erase_if(letters, [&](char letter) { return has(others, letter); });
  return letters;
}

struct Labelled {
  Value value;
  std::string letters;

  [[nodiscard]] Integers axes(std::string_view chosen) const {
    Integers found;
    for (const char letter : chosen) found.push_back(static_cast<std::int64_t>(letters.find(letter)));
    return found;
  }
  [[nodiscard]] Value ordered(std::string_view order) const { return transpose(value, axes(order)); }
  [[nodiscard]] Labelled summed_to(std::string_view kept) const {
    return {reduce(ReduceFunction::sum, value, axes(without(letters, kept))), shared(letters, kept)};
  }
};

/// [batch..., rows..., columns...] as [batch..., row, column].
Value as_matrices(const Value& x, std::int64_t batch_axes, std::int64_t row_axes) {
  return merge_axes(merge_axes(x, batch_axes + row_axes, x.rank() - batch_axes - row_axes), batch_axes, row_axes);
}

/// Takes `bias` if the product can add it.
Labelled product(const Labelled& a, const Labelled& b, const std::string& result, std::optional<Value>& bias) {
  const std::string batch = shared(shared(result, a.letters), b.letters);
  const std::string rows = without(a.letters, b.letters);
  const std::string columns = without(b.letters, a.letters);
  const std::string summed = without(shared(b.letters, a.letters), result);
  const Value left = a.ordered(batch + rows + summed);
  const auto batch_axes = std::ssize(batch);

  if (batch.empty() && b.value.constant && b.letters == summed + columns) {
    const Lengths column_lengths = lengths_of(b.value, std::ssize(summed), b.value.rank());
    std::optional<Value> added;
    if (bias && result == rows + columns &&
        bias->shape == Shape(b.value.shape.end() - std::ssize(columns), b.value.shape.end())) {
      added = merge_axes(*bias, 0, bias->rank());
      bias.reset();
    }
    const Value flat = merge_axes(left, std::ssize(rows), std::ssize(summed));
    const Value y = dense(flat, as_matrices(b.value, 0, std::ssize(summed)), added);
    return {split_axis(y, -1, column_lengths), rows + columns};
  }

  const bool transposed = b.letters.ends_with(summed);
  const Value right = b.ordered(transposed ? batch + columns + summed : batch + summed + columns);
  const std::int64_t first_column = batch_axes + (transposed ? 0 : std::ssize(summed));
  const Value left_matrices = as_matrices(left, batch_axes, std::ssize(rows));
  Value y =
      matmul(left_matrices, as_matrices(right, batch_axes, std::ssize(transposed ? columns : summed)), transposed);
  y = split_axis(y, -1, lengths_of(right, first_column, first_column + std::ssize(columns)));
  y = split_axis(y, batch_axes, lengths_of(left, batch_axes, batch_axes + std::ssize(rows)));
  return {y, batch + rows + columns};
}

}  // namespace

Equation parse_equation(std::string_view text, const Integers& ranks) {
  const auto refuse_equation = [&] { refuse("equation ", quote(text), " is not understood for these operands"); };
  std::string rest = without(std::string(text.substr(0, kLongestEquation)), " ");
  const std::size_t arrow = rest.find("->");
  if (arrow == std::string::npos || text.size() > kLongestEquation) refuse_equation();
  const auto spell_out = [&](std::string letters, std::int64_t elided) {
    const std::size_t at = letters.find(kEllipsis);
    if (at != std::string::npos) letters.erase(at, kEllipsis.size());
    for (const char letter : letters) {
      const bool alphabetic = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
      if (!alphabetic || letters.find(letter) != letters.rfind(letter)) refuse_equation();
    }
    if (at == std::string::npos) return letters;
    if (elided < 0 || elided > std::ssize(kEllipsisLetters)) refuse_equation();
    return letters.insert(at, kEllipsisLetters.substr(kEllipsisLetters.size() - elided));
  };

  Equation equation;
  const std::string result = rest.substr(arrow + 2);
  rest.resize(arrow);
  rest.push_back(',');
  std::string all;
  for (const std::int64_t rank : ranks) {
    const std::size_t comma = rest.find(',');
    if (comma == std::string::npos) refuse_equation();
    const auto named = static_cast<std::int64_t>(comma) - std::ssize(kEllipsis);
    all += equation.operands.emplace_back(spell_out(rest.substr(0, comma), rank - named));
    if (std::ssize(equation.operands.back()) != rank) refuse_equation();
    rest.erase(0, comma + 1);
  }
  equation.result = spell_out(result, std::ssize(shared(std::string(kEllipsisLetters), all)));
  if (!rest.empty() || !without(equation.result, all).empty()) refuse_equation();
  return equation;
}

Value einsum(const Equation& equation, const std::vector<Value>& operands, const std::optional<Value>& bias) {
  if (operands.empty() || operands.size() > 2) refuse("it sums over ", operands.size(), " operands");
  std::optional<Value> still_to_add = bias;
  Labelled y{operands.front(), equation.operands.front()};
  if (operands.size() == 2) {
    const Labelled a = y.summed_to(equation.result + equation.operands[1]);
    const Labelled b = Labelled{operands[1], equation.operands[1]}.summed_to(equation.result + y.letters);
    y = product(a, b, equation.result, still_to_add);
  }
  const Value result = y.summed_to(equation.result).ordered(equation.result);
  return still_to_add ? result + *still_to_add : result;
}

Value tensordot(const Value& a, const Integers& axes_of_a, const Value& b, const Integers& axes_of_b) {
  if (promoted(a.dtype, b.dtype) != DType::f32) refuse("it multiplies integers");
  if (a.axes(axes_of_a).size() != b.axes(axes_of_b).size()) refuse("its axes do not pair up");
  std::string left("abcdefgh", a.rank());
  std::string right("ijklmnop", b.rank());
  for (std::size_t i = 0; i < axes_of_a.size(); ++i) right[b.axis(axes_of_b[i])] = left[a.axis(axes_of_a[i])];
  return einsum({{left, right}, without(left, right) + without(right, left)}, {as_float(a), as_float(b)});
}

Value batched_dot(const Value& a, std::int64_t axis_of_a, const Value& b, std::int64_t axis_of_b) {
  if (a.axis(axis_of_a) == 0 || b.axis(axis_of_b) == 0) refuse("it sums over the batch");
  std::string left("abcdefgh", a.rank());
  std::string right("aijklmno", b.rank());
  right[b.axis(axis_of_b)] = left[a.axis(axis_of_a)];
  const Value y = einsum({{left, right}, concat('a', without(left, right), without(right, left))}, {a, b});
  return y.rank() == 1 ? expand(y, 1) : y;
}

}  // namespace weightmap::converter::lowering
