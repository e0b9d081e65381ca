// The graph version that a field's value needs. The rows of operations.h list the fields.
#pragma once

#include <algorithm>

#include "schema/functions.h"

namespace weightmap::schema {

/// Something that a graph may or may not use, and the version that brought it.
struct Since {
  std::uint32_t version;
  bool used;
};

constexpr std::uint32_t version_of(Since feature) { return feature.used ? feature.version : 1; }
constexpr std::uint32_t version_of(UnaryFunction function) { return traits_of(function).first_version; }
constexpr std::uint32_t version_of(BinaryFunction function) { return traits_of(function).first_version; }
constexpr std::uint32_t version_of(ReduceFunction function) { return traits_of(function).first_version; }

/// For an enum whose members all came in one version. `kLast` makes the build fail once it has another.
template <auto kLast>
constexpr std::uint32_t version_of_all(decltype(kLast) member, std::uint32_t version) {
  static_assert(kLast == decltype(kLast)::MAX, "give the new member its version");
  return member <= kLast ? version : kUnknownVersion;
}

constexpr std::uint32_t version_of(Padding member) { return version_of_all<Padding::same>(member, 1); }
constexpr std::uint32_t version_of(PoolFunction member) { return version_of_all<PoolFunction::average>(member, 1); }
constexpr std::uint32_t version_of(PadMode member) { return version_of_all<PadMode::symmetric>(member, 1); }
constexpr std::uint32_t version_of(Interpolation member) { return version_of_all<Interpolation::cubic>(member, 1); }
constexpr std::uint32_t version_of(Sampling member) { return version_of_all<Sampling::align_corners>(member, 1); }
constexpr std::uint32_t version_of(Cell member) { return version_of_all<Cell::gru_reset_after>(member, 1); }
constexpr std::uint32_t version_of(TermKind member) { return version_of_all<TermKind::maximum>(member, 2); }
constexpr std::uint32_t version_of(FourierTransform member) {
  return version_of_all<FourierTransform::real_inverse>(member, 2);
}
constexpr std::uint32_t version_of(TextFunction member) {
  return version_of_all<TextFunction::strip_whitespace>(member, 2);
}
constexpr std::uint32_t version_of(SplitRule member) { return version_of_all<SplitRule::characters>(member, 2); }
constexpr std::uint32_t version_of(HashFunction member) { return version_of_all<HashFunction::cross>(member, 2); }
constexpr std::uint32_t version_of(GateOrder member) {
  return member == GateOrder::keras ? 1 : version_of_all<GateOrder::tensorflow>(member, 2);
}

inline std::uint32_t version_of(const Unary* unary) { return unary == nullptr ? 1 : version_of(unary->function()); }

inline std::uint32_t version_of(const flatbuffers::Vector<const Term*>* terms) {
  std::uint32_t version = 1;
  for (const Term* term : *terms) version = std::max(version, version_of(term->kind()));
  return version;
}

/// The highest version that any of them needs.
template <typename... Fields>
constexpr std::uint32_t needs(const Fields&... fields) {
  return std::max({std::uint32_t{1}, version_of(fields)...});
}

}  // namespace weightmap::schema
