// Storing a tensor's values in one of the kernels' encodings, rather than as the source has them.
#pragma once

#include <compare>
#include <memory>
#include <string_view>

#include "converter/src/source/source.h"
#include "schema/index_generated.h"

namespace weightmap::converter {

/// How the values of a `qint8` tensor are arranged: see schema/quantized.h.
struct MatrixForm {
  schema::Layout layout = schema::Layout::row_major;
  std::uint8_t row_axes = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the comparison that the compiler writes.
  auto operator<=>(const MatrixForm&) const = default;
};

/// Encodes one tensor. The writer stores what it gives, and `compare_with_source` expects the same bytes.
class Encoder {
 public:
  virtual ~Encoder() = default;

  /// The bytes that `encode` gives for that many elements.
  [[nodiscard]] virtual std::uint64_t encoded_size(std::uint64_t elements) const = 0;
  /// How often `encode` reads the tensor's bytes.
  [[nodiscard]] virtual std::uint64_t readings() const { return 1; }
  /// Passes on whole encoded elements.
  /// Throws if a finite value cannot be encoded.
  virtual void encode(const ByteStream& source, const ByteSink& sink) = 0;
  /// The largest absolute change that `encode` made to a value.
  [[nodiscard]] virtual double largest_error() const = 0;
};

/// Null if the tensor cannot be encoded as `target`. It must outlive the encoder. `label` names the source in errors.
std::unique_ptr<Encoder> make_encoder(const SourceTensor& tensor, DType target, MatrixForm form,
                                      std::string_view label);

}  // namespace weightmap::converter
