// Storing a tensor's values in one of the kernels' encodings, rather than as the source has them.
#pragma once

#include <memory>
#include <string_view>

#include "converter/src/source/source.h"

namespace weightmap::converter {

/// Encodes one tensor. The writer stores what it gives, and `compare_with_source` expects the same bytes.
class Encoder {
 public:
  virtual ~Encoder() = default;

  /// The bytes that `encode` gives for that many elements.
  [[nodiscard]] virtual std::uint64_t encoded_size(std::uint64_t elements) const = 0;
  /// Passes on whole encoded elements. It may read `source`, the tensor's bytes, more than once.
  /// Throws if a finite value cannot be encoded.
  virtual void encode(const ByteStream& source, const ByteSink& sink) = 0;
  /// The largest absolute change that `encode` made to a value.
  [[nodiscard]] virtual double largest_error() const = 0;
};

/// Null if the tensor cannot be encoded as `target`. It must outlive the encoder. `label` names the source in errors.
std::unique_ptr<Encoder> make_encoder(const SourceTensor& tensor, DType target, std::string_view label);

}  // namespace weightmap::converter
