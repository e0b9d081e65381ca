#include "converter/src/writer/writer.h"

#include <map>
#include <tuple>

#include "converter/src/io/output_file.h"
#include "converter/src/source/element_streams.h"
#include "converter/src/source/source_limits.h"
#include "converter/src/writer/encoder.h"
#include "converter/src/writer/finite.h"
#include "converter/src/writer/index.h"
#include "runtime/src/base/hash.h"
#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "schema/header.h"

namespace weightmap::converter {
namespace {

class Writer {
 public:
  Writer(const ContainerContents& contents, const std::filesystem::path& output, const std::string& label,
         const WriteHooks& hooks)
      : contents_(contents), label_(label), hooks_(hooks), file_(output) {
    for (const auto* list : {&contents.tensors, &contents.derived}) {
      for (const StoredTensor& tensor : *list) {
        tensors_.push_back(&tensor);
        total_ += checked_size(tensor.source, label) * (tensor.narrow_to ? encoder_for(tensor)->readings() : 1);
      }
    }
    for (const Attachment& attachment : contents.attachments) total_ += attachment.size;
  }

  WriteResult run() && {
    std::vector<Placement> placements(tensors_.size() + contents_.attachments.size());
    file_.write_zeros(build_header_and_index(contents_, placements, 0, label_).size());
    for (const std::size_t position : data_order()) placements[position] = place(*tensors_[position]);
    for (std::size_t i = 0; i < contents_.attachments.size(); ++i) {
      const Attachment& attachment = contents_.attachments[i];
      placements[tensors_.size() + i] = copy(attachment.stream, attachment.size, attachment.name);
    }
    result_.file_size = file_.size();
    file_.write_at(0, build_header_and_index(contents_, placements, result_.file_size, label_));
    hooks_.before_commit();
    file_.commit();
    return std::move(result_);
  }

 private:
  // The source's checksum, its size and dtype, and how it is stored.
  using DuplicateKey = std::tuple<std::uint32_t, std::uint64_t, DType, std::optional<DType>, MatrixForm>;

  [[nodiscard]] std::vector<std::size_t> data_order() const {
    std::vector<std::size_t> order;
    std::vector<bool> taken(tensors_.size());
    const auto take = [&](std::size_t position) {
      if (!taken.at(position)) order.push_back(position);
      taken[position] = true;
    };
    for (const std::size_t position : contents_.first_use) take(position);
    for (std::size_t position = 0; position < tensors_.size(); ++position) take(position);
    return order;
  }

  Placement place(const StoredTensor& tensor) {
    const SourceTensor& source = tensor.source;
    const std::uint64_t size = checked_size(source, label_);
    const DuplicateKey key{source.checksum.value_or(0), size, source.dtype, tensor.narrow_to, tensor.form};
    if (const auto earlier = written_.find(key); source.checksum && earlier != written_.end()) {
      if (read(source.stream, size, source.source_name, [](auto) {}) == earlier->second.source_hash) {
        result_.shared_bytes += earlier->second.size;
        if (tensor.narrow_to) total_ -= (encoder_for(tensor)->readings() - 1) * size;
        return earlier->second;
      }
      total_ += size;
    }
    const Placement placement = tensor.narrow_to ? encode(tensor, size) : copy_tensor(source, size);
    if (source.checksum) written_.emplace(key, placement);
    return placement;
  }

  Placement copy_tensor(const SourceTensor& source, std::uint64_t size) {
    // Only the kernel of a Dense or an RNN gains from being known as finite.
    if (source.shape.size() != 2 || contents_.graph.empty()) return copy(source.stream, size, source.source_name);
    bool finite = true;
    const ByteStream checked = [&](const ByteSink& sink) {
      in_whole_elements(source.stream, dtype_size(source.dtype))([&](std::span<const std::byte> piece) {
        finite = finite && all_finite(piece, source.dtype);
        sink(piece);
      });
    };
    Placement placement = copy(checked, size, source.source_name);
    placement.finite = finite;
    return placement;
  }

  Placement copy(const ByteStream& stream, std::uint64_t size, const std::string& name) {
    const std::uint64_t offset = align_for(size);
    const std::uint64_t hash = read(stream, size, name, [&](auto piece) { file_.write(piece); });
    return {offset, size, hash, hash};
  }

  [[nodiscard]] std::unique_ptr<Encoder> encoder_for(const StoredTensor& tensor) const {
    const DType target = tensor.narrow_to.value_or(tensor.source.dtype);
    std::unique_ptr<Encoder> encoder = make_encoder(tensor.source, target, tensor.form, label_);
    if (!encoder) {
      fail(ErrorCode::invalid_argument, label_, ": cannot store ", quote(tensor.source.name), " of ",
           tensor.source.dtype, " as ", target);
    }
    return encoder;
  }

  Placement encode(const StoredTensor& tensor, std::uint64_t source_size) {
    const SourceTensor& source = tensor.source;
    const DType target = tensor.narrow_to.value_or(source.dtype);
    const std::unique_ptr<Encoder> encoder = encoder_for(tensor);
    const std::uint64_t size = encoder->encoded_size(source_size / dtype_size(source.dtype));
    Placement placement{.offset = align_for(size), .size = size, .finite = true};
    Hasher hasher;
    encoder->encode(
        [&](const ByteSink& sink) {
          placement.source_hash = read(source.stream, source_size, source.source_name, sink);
        },
        [&](std::span<const std::byte> piece) {
          hasher.update(piece);
          placement.finite = placement.finite && all_finite(piece, target);
          file_.write(piece);
        });
    placement.hash = hasher.digest();
    if (encoder->largest_error() > result_.largest_error) {
      result_.largest_error = encoder->largest_error();
      result_.largest_error_tensor = source.name;
    }
    return placement;
  }

  std::uint64_t align_for(std::uint64_t size) {
    const auto alignment = size >= schema::kLargeTensorSize ? schema::kLargeTensorAlignment : schema::kDataAlignment;
    file_.write_zeros(round_up(file_.size(), alignment) - file_.size());
    return file_.size();
  }

  // Passes exactly `size` bytes to the sink, and returns their hash.
  std::uint64_t read(const ByteStream& stream, std::uint64_t size, const std::string& name, const ByteSink& sink) {
    Hasher hasher;
    std::uint64_t count = 0;
    const auto fail_size = [&] {
      fail(ErrorCode::damaged, label_, ": expected ", size, " bytes for ", quote(name), ", found ", count);
    };
    hooks_.progress(done_, total_);
    stream([&](std::span<const std::byte> piece) {
      count += piece.size();
      if (count > size) fail_size();
      hasher.update(piece);
      sink(piece);
      hooks_.progress(done_ += piece.size(), total_);
    });
    if (count != size) fail_size();
    return hasher.digest();
  }

  const ContainerContents& contents_;
  const std::string& label_;
  const WriteHooks& hooks_;
  OutputFile file_;
  std::vector<const StoredTensor*> tensors_;
  std::map<DuplicateKey, Placement> written_;
  std::uint64_t done_ = 0;
  std::uint64_t total_ = 0;
  WriteResult result_;
};

}  // namespace

WriteResult write_container(const ContainerContents& contents, const std::filesystem::path& output,
                            const std::string& label, const WriteHooks& hooks) {
  return Writer(contents, output, label, hooks).run();
}

}  // namespace weightmap::converter
