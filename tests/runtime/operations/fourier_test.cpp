#include <complex>
#include <numbers>

#include "tests/runtime/operations/reference.h"

namespace weightmap::test {
namespace {

using schema::FourierTransform;

// By the definition, for one row of `given` values.
void append_transform(FourierTransform transform, const float* row, int given, int length, Floats& result) {
  const bool inverse = transform == FourierTransform::inverse || transform == FourierTransform::real_inverse;
  const auto point = [&](std::ptrdiff_t n) -> std::complex<double> {
    const bool mirrored = transform == FourierTransform::real_inverse && n > length / 2;
    if (mirrored) n = length - n;
    if (n >= given) return 0;
    if (transform == FourierTransform::real_forward) return row[n];
    return {row[2 * n], mirrored ? -row[2 * n + 1] : row[2 * n + 1]};
  };
  for (int k = 0; k < (transform == FourierTransform::real_forward ? length / 2 + 1 : length); ++k) {
    std::complex<double> sum;
    for (int n = 0; n < length; ++n)
      sum += point(n) * std::polar(1.0, (inverse ? 2 : -2) * std::numbers::pi * k * n / length);
    if (inverse) sum /= length;
    result.push_back(static_cast<float>(sum.real()));
    if (transform != FourierTransform::real_inverse) result.push_back(static_cast<float>(sum.imag()));
  }
}

TEST_CASE("every Fourier transform follows its definition, at any length") {
  const FourierTransform transform = GENERATE(from_range(std::span(schema::EnumValuesFourierTransform())));
  for (const auto& [given, length] :
       {std::pair{1, 1}, {2, 2}, {6, 0}, {9, 16}, {20, 12}, {30, 0}, {49, 49}, {97, 97}, {154, 0}, {100, 256}}) {
    const int rows = length == 256 ? 16 : 2;  // Enough for threads.
    Lengths shape = {rows, given};
    if (transform != FourierTransform::real_forward) shape.push_back(2);
    GraphBuilder graph;
    graph.output(graph.add(schema::FourierT{.transform = transform, .length = length}, {graph.input(shape)}));
    const Floats x = noise(shape);
    const int points = length != 0 ? length : transform == FourierTransform::real_inverse ? 2 * (given - 1) : given;
    Floats expected;
    for (int row = 0; row < rows; ++row)
      append_transform(transform, &x[row * x.size() / rows], given, points, expected);
    CAPTURE(EnumNameFourierTransform(transform), given, length);
    CHECK(relative_error(values_of(Predictor(graph.model()).run({{x, shape}})[0]), expected) < 1e-6);
  }
}

TEST_CASE("a Fourier transform that would take too long is refused") {
  GraphBuilder graph;
  graph.output(graph.add(schema::FourierT{.length = 65537}, {graph.input({1, 2})}));
  CHECK_THROWS_WITH(Predictor(graph.model()).run({{Floats(2), {1, 2}}}), mentions("prime factor 65537"));
}

}  // namespace
}  // namespace weightmap::test
