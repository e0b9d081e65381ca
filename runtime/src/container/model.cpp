#include <weightmap/model.h>

#include "runtime/src/base/message.h"
#include "runtime/src/container/container.h"
#include "runtime/src/container/verify.h"

namespace weightmap {

std::string_view version() noexcept { return WEIGHTMAP_VERSION; }

Model Model::open(const std::filesystem::path& path, const OpenOptions& options) {
  return Model(std::make_shared<const Container>(sys::File(path.native()), options.paging));
}

Model Model::from_buffer(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) {
  return Model(std::make_shared<const Container>(bytes, std::move(owner)));
}

std::size_t Model::tensor_count() const noexcept { return container_->index().tensor_count(); }

Tensor Model::tensor(std::string_view name) const {
  if (const auto found = find(name)) return *found;
  std::string hint;
  for (const Tensor candidate : tensors()) {
    if (candidate.source_name() == name) hint = concat("; that is the source's name for ", quote(candidate.name()));
  }
  fail(ErrorCode::not_found, printable(path()), ": no tensor is named ", quote(name), hint);
}

std::optional<Tensor> Model::find(std::string_view name) const noexcept {
  const auto position = container_->index().find(name);
  return position ? std::optional(container_->entry(*position)) : std::nullopt;
}

std::vector<MetadataEntry> Model::metadata() const {
  std::vector<MetadataEntry> entries;
  if (const auto* stored = container_->index().root().metadata()) {
    for (const schema::Metadata* entry : *stored) entries.push_back({view_of(*entry->key()), view_of(*entry->value())});
  }
  return entries;
}

std::optional<std::string_view> Model::metadata(std::string_view key) const noexcept {
  if (const auto* stored = container_->index().root().metadata()) {
    for (const schema::Metadata* entry : *stored) {
      if (view_of(*entry->key()) == key) return view_of(*entry->value());
    }
  }
  return std::nullopt;
}

std::vector<Attachment> Model::attachments() const {
  std::vector<Attachment> entries;
  if (const auto* stored = container_->index().root().attachments()) {
    for (const schema::Attachment* entry : *stored) {
      entries.push_back({view_of(*entry->name()), bytes().subspan(entry->offset(), entry->size())});
    }
  }
  return entries;
}

bool Model::has_graph() const noexcept { return !container_->graph_bytes().empty(); }

std::string_view Model::no_graph_reason() const noexcept {
  if (has_graph()) return {};
  const auto* reason = container_->index().root().no_graph_reason();
  return reason != nullptr && reason->size() > 0 ? view_of(*reason) : "the container holds weights only";
}

const std::string& Model::path() const noexcept { return container_->storage().path(); }

std::span<const std::byte> Model::bytes() const noexcept { return container_->storage().bytes(); }

std::uint32_t Model::format_version() const noexcept { return container_->header().format_version; }

std::uint64_t Model::content_hash() const noexcept { return container_->header().index_hash; }

void Model::verify() const { verify_container(*container_); }

void Model::prefetch() const { container_->storage().prefetch(container_->storage().whole()); }

void Model::evict() const noexcept {
  container_->storage().stop_fetching();
  container_->storage().evict(container_->storage().whole());
}

std::optional<std::uint64_t> Model::resident_bytes() const {
  return container_->storage().resident_bytes(container_->storage().whole());
}

}  // namespace weightmap
