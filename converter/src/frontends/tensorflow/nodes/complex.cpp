// The nodes that make complex numbers or take them apart, and what ordinary nodes do with them.
#include "converter/src/operators/complex.h"

#include <algorithm>

#include "converter/src/frontends/tensorflow/rules.h"
#include "converter/src/operators/arithmetic.h"

namespace weightmap::converter::lowering::tf {
namespace {

Complex parts_at(const NodeCall& call, std::size_t position) {
  return Complex::from_pairs(call.complex_input(position));
}

Results complex_result(const Complex& z) { return {Operand::of_complex(z.pairs())}; }

Results make_complex(NodeCall& call) {
  call.attributes.ignore({"Tout"});
  return complex_result({call.input(0), call.input(1)});
}

Value real_part(const Complex& z) { return z.real; }
Value imaginary_part(const Complex& z) { return z.imaginary; }

template <Value (*kFunction)(const Complex&)>
Results real_function(NodeCall& call) {
  call.attributes.ignore({"Tout"});
  return {kFunction(parts_at(call, 0))};
}

template <Complex (*kFunction)(const Complex&)>
Results complex_function(NodeCall& call) {
  return complex_result(kFunction(parts_at(call, 0)));
}

Complex squared(const Complex& z) { return z * z; }

Results complex_product(NodeCall& call) { return complex_result(parts_at(call, 0) * parts_at(call, 1)); }
Results complex_quotient(NodeCall& call) { return complex_result(parts_at(call, 0) / parts_at(call, 1)); }

Results complex_cast(NodeCall& call) {
  call.attributes.ignore({"Truncate"});
  const bool to_complex = call.attributes.is_complex("DstT");
  if (!call.is_complex(0)) return complex_result({as_float(call.input(0)), filled_like(call.input(0), 0)});
  if (to_complex) return {call.dense(0)};
  const DType dtype = call.attributes.dtype("DstT");
  if (dtype == DType::boolean) refuse("it casts complex numbers to truth values");
  return {cast(parts_at(call, 0).real, dtype)};
}

// A node that only moves or adds its elements does to each part what it does to real numbers.
Results part_by_part(NodeCall& call) {
  Results real = call.operands;
  Results imaginary = call.operands;
  for (std::size_t i = 0; i < call.input_count(); ++i) {
    if (!call.is_complex(i)) continue;
    const Complex z = parts_at(call, i);
    real[i] = z.real;
    imaginary[i] = z.imaginary;
  }
  const auto lower_with = [&](Results operands) {
    NodeCall part{call.scope, call.node, std::move(operands), call.attributes};
    Results results = find_rule(call.node.op)->lower(part);
    call.attributes = part.attributes;
    return results;
  };
  real = lower_with(std::move(real));
  imaginary = lower_with(std::move(imaginary));
  Results results;
  for (std::size_t i = 0; i < real.size(); ++i) {
    results.push_back(Operand::of_complex(Complex{real[i].value, imaginary[i].value}.pairs()));
  }
  return results;
}

constexpr Rule kComplexRules[] = {
    {"Complex", make_complex},
    {"Real", real_function<real_part>},
    {"Imag", real_function<imaginary_part>},
    {"ComplexAbs", real_function<magnitude>},
    {"Angle", real_function<angle>},
    {"Conj", complex_function<conjugate>},
};

constexpr Rule kComplexOverloads[] = {
    {"Cast", complex_cast},
    {"Mul", complex_product},
    {"Div", complex_quotient},
    {"RealDiv", complex_quotient},
    {"Square", complex_function<squared>},
    {"Exp", complex_function<exponential>},
};

constexpr Rule kPartByPart{"", part_by_part};

// clang-format off
constexpr std::string_view kLinearOperations[] = {
    "Add", "AddN", "AddV2", "BroadcastTo", "Concat", "ConcatV2", "Cumsum", "EnsureShape", "ExpandDims", "Fill", "Gather",
    "GatherNd", "GatherV2", "Mean", "MirrorPad", "Neg", "Pack", "Pad", "PadV2", "Reshape", "ReverseV2", "Roll", "Select",
    "SelectV2", "Slice", "Split", "SplitV", "Squeeze", "StridedSlice", "Sub", "Sum", "Tile", "Transpose", "Unpack",
    "ZerosLike"};
// clang-format on

}  // namespace

Rules complex_rules() { return kComplexRules; }

const Rule* find_complex_overload(NodeCall& call) {
  const std::string_view operation = call.node.op;
  if (std::ranges::none_of(call.operands, &Operand::complex) &&
      !(operation == "Cast" && call.attributes.is_complex("DstT"))) {
    return nullptr;
  }
  if (std::ranges::find(kLinearOperations, operation) != std::end(kLinearOperations)) return &kPartByPart;
  const Rule* overload = std::ranges::find(kComplexOverloads, operation, &Rule::operation);
  return overload != std::end(kComplexOverloads) ? overload : nullptr;
}

}  // namespace weightmap::converter::lowering::tf
