// Arithmetic multiplied out, so that one pattern covers every order in which a formula can be written.
#pragma once

#include <map>
#include <vector>

#include "converter/src/graph/passes/rewriter.h"

namespace weightmap::converter::lowering {

/// A sum of products of values. A factor `~v` divides by the value `v`.
class Polynomial {
 public:
  using Product = std::vector<ValueId>;
  struct Term {
    double coefficient = 0;
    Product factors{};
  };

  Polynomial(std::initializer_list<Term> terms);
  /// `value` in terms of `x` and of whatever no arithmetic gives. Scalar tensors become coefficients.
  /// It is 0 if that takes too many operations or terms.
  static Polynomial of(Rewriter& graph, ValueId value, ValueId x);

  [[nodiscard]] const std::map<Product, double>& terms() const { return terms_; }
  [[nodiscard]] double coefficient(Product factors) const;
  /// The same terms, with coefficients that differ by no more than a few roundings to float32.
  [[nodiscard]] bool matches(const Polynomial& other) const;

  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator*(const Polynomial& other) const;

 private:
  void add(double coefficient, Product factors);

  std::map<Product, double> terms_;
};

/// Whether `Polynomial::of` looks through the operation.
bool is_arithmetic(const Rewriter& graph, const Rewriter::Operation& operation);

/// The nearest few Unary operations whose results reach `value` through arithmetic alone, or that give it.
std::vector<const Rewriter::Operation*> functions_behind(const Rewriter& graph, ValueId value);

}  // namespace weightmap::converter::lowering
