#include "converter/src/graph/passes/polynomial.h"

#include <algorithm>
#include <cmath>

namespace weightmap::converter::lowering {
namespace {

constexpr int kMostExpandedOperations = 20;
constexpr std::size_t kMostTerms = 6;
constexpr std::size_t kMostSearchedValues = 16;

class Expander {
 public:
  Expander(Rewriter& graph, ValueId x) : graph_(graph), x_(x) {}

  Polynomial expand(ValueId value) {
    if (const auto number = graph_.scalar(value)) return {{*number}};
    const Rewriter::Operation* operation = graph_.producer(value);
    if (value == x_ || operation == nullptr || !is_arithmetic(graph_, *operation)) return {{1, {value}}};
    if (++operations_ > kMostExpandedOperations) failed = true;
    Polynomial result = failed ? Polynomial{} : combine(*operation);
    // Terms that cancel could hide an infinity or a NaN.
    if (result.terms().empty() || result.terms().size() > kMostTerms) failed = true;
    return failed ? Polynomial{} : result;
  }

  bool failed = false;

 private:
  Polynomial combine(const Rewriter::Operation& operation) {
    using B = schema::BinaryFunction;
    const Polynomial minus_one{{-1}};
    const Polynomial a = expand(operation.inputs.front());
    if (const auto* unary = operation.kind.AsUnary()) {
      return a * (unary->function == schema::UnaryFunction::square ? a : minus_one);
    }
    const B function = operation.kind.AsBinary()->function;
    const ValueId b = operation.inputs.back();
    if (function == B::divide) {
      const auto divisor = graph_.scalar(b);
      return a * (divisor ? Polynomial{{1 / *divisor}} : Polynomial{{1, {~b}}});
    }
    if (function == B::multiply) return a * expand(b);
    return a + (function == B::add ? expand(b) : expand(b) * minus_one);
  }

  Rewriter& graph_;
  ValueId x_;
  int operations_ = 0;
};

}  // namespace

Polynomial::Polynomial(std::initializer_list<Term> terms) {
  for (const Term& term : terms) add(term.coefficient, term.factors);
}

Polynomial Polynomial::of(Rewriter& graph, ValueId value, ValueId x) { return Expander(graph, x).expand(value); }

void Polynomial::add(double coefficient, Product factors) {
  std::ranges::sort(factors);
  if ((terms_[factors] += coefficient) == 0) terms_.erase(factors);
}

double Polynomial::coefficient(Product factors) const {
  std::ranges::sort(factors);
  const auto found = terms_.find(factors);
  return found == terms_.end() ? 0 : found->second;
}

bool Polynomial::matches(const Polynomial& other) const {
  constexpr double kTolerance = 4e-7;
  return !terms_.empty() && terms_.size() == other.terms_.size() && std::ranges::all_of(terms_, [&](const auto& term) {
    return std::abs(other.coefficient(term.first) / term.second - 1) <= kTolerance;
  });
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  Polynomial sum = *this;
  for (const auto& [factors, coefficient] : other.terms_) sum.add(coefficient, factors);
  return sum;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  constexpr std::size_t kHighestDegree = 8;
  Polynomial product{};
  for (const auto& [factors, coefficient] : terms_) {
    for (const auto& [more_factors, other_coefficient] : other.terms_) {
      if (factors.size() + more_factors.size() > kHighestDegree) return {};
      product.add(coefficient * other_coefficient, joined(factors, more_factors));
    }
  }
  return product;
}

bool is_arithmetic(const Rewriter& graph, const Rewriter::Operation& operation) {
  using B = schema::BinaryFunction;
  using F = schema::UnaryFunction;
  const ValueId result = operation.outputs.front();
  if (graph.is_int(result) || graph.is_constant(result)) return false;
  if (const auto* unary = operation.kind.AsUnary()) return unary->function == F::negate || unary->function == F::square;
  const auto* binary = operation.kind.AsBinary();
  return binary != nullptr && (binary->function == B::add || binary->function == B::subtract ||
                               binary->function == B::multiply || binary->function == B::divide);
}

std::vector<const Rewriter::Operation*> functions_behind(const Rewriter& graph, ValueId value) {
  std::vector<const Rewriter::Operation*> found;
  std::vector<ValueId> seen{value};
  for (std::size_t next = 0; next < std::min(seen.size(), kMostSearchedValues); ++next) {
    const Rewriter::Operation* operation = graph.producer(seen[next]);
    if (operation == nullptr) continue;
    if (is_arithmetic(graph, *operation)) {
      for (const ValueId input : operation->inputs) {
        if (!graph.is_constant(input) && std::ranges::count(seen, input) == 0) seen.push_back(input);
      }
    } else if (operation->kind.type == schema::Kind::Unary) {
      found.push_back(operation);
    }
  }
  return found;
}

}  // namespace weightmap::converter::lowering
