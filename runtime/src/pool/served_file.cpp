#include "runtime/src/pool/served_file.h"

#include <limits>
#include <span>

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "runtime/src/container/container.h"
#include "schema/header.h"

namespace weightmap {
namespace {

const sys::FileStatus& status_of(const Model& model) { return container_of(model).storage().file_status(); }

}  // namespace

ServedFile::ServedFile(const std::string& path, bool guarded)
    : spoiled_(guarded ? std::make_shared<std::atomic<bool>>(false) : nullptr),
      mapped(open(path, Paging::lazy)),
      status(status_of(mapped)),
      has_graph(mapped.has_graph()),
      sound_at_(status.changed_ns) {}

Model ServedFile::open(const std::string& path, Paging paging) const {
  if (!spoiled_) return Model::open(path, {.paging = paging});
  // The index and its graph are checked once and then trusted, so they are kept. Any weights are safe to compute with.
  sys::File file(path);
  schema::Header header{};
  if (file.status().size >= sizeof header) file.read(0, std::as_writable_bytes(std::span(&header, 1)));
  if (!range_fits(header.index_offset, header.index_size, file.status().size)) header = {};  // It is refused below.
  file.guard_mappings({header.index_offset, header.index_size, spoiled_});
  Model model = Container::model_of(std::make_shared<const Container>(file, paging));
  const schema::Header& checked = container_of(model).header();
  if (checked.index_offset != header.index_offset || checked.index_size != header.index_size) fail_as_changed(path);
  return model;
}

Model ServedFile::page_in(Paging paging, bool just_verified) const {
  const bool only_fetches = paging == Paging::background || paging == Paging::prefault;
  if (paging == Paging::lazy || (only_fetches && just_verified)) return mapped;  // Verifying has brought all of it in.
  const auto still_named = [this] { return sys::file_status(mapped.path()) == status; };
  try {
    if (still_named()) {
      Model model = open(mapped.path(), paging);
      if (status_of(model) == status && model.content_hash() == mapped.content_hash()) {
        // A private copy is not checked after each run, so it must be of the bytes that were verified.
        if (spoiled_ && paging == Paging::read && status_of(model).changed_ns != sound_at_) model.verify();
        return model;
      }
    }
  } catch (const Error&) {
    if (still_named()) throw;
  }
  if (paging != Paging::background) mapped.prefetch();
  return mapped;
}

void ServedFile::check_as_replacement(bool needs_graph) const {
  if (needs_graph && !has_graph) {
    fail(ErrorCode::unsupported, printable(mapped.path()),
         ": cannot predict, as the model that it replaces can: ", printable(mapped.no_graph_reason()));
  }
  if (needs_graph) static_cast<void>(describe_graph(mapped));
}

void ServedFile::check_intact(const Model& model, Paging paging) {
  if (!spoiled_ || is_private_copy(model, paging)) return;
  if (!is_unchanged()) *spoiled_ = true;
  if (spoiled()) fail_as_changed(mapped.path());
}

// A write changes the file's times before its bytes, so a status that is asked for after the reads shows it.
bool ServedFile::is_unchanged() {
  constexpr std::int64_t kUnnamed = std::numeric_limits<std::int64_t>::min();
  if (spoiled()) return false;
  const auto now = sys::file_status(mapped.path());
  const bool named = now && now->same_file(status);
  if (named && *now != status) return false;
  // `cp -p` restores the time of modification, and the status of a file that has lost its name cannot be asked.
  const std::int64_t changed = named ? now->changed_ns : kUnnamed;
  if (sound_at_ == changed) return true;
  try {
    mapped.verify();
  } catch (const Error&) {
    return false;
  }
  sound_at_ = changed;
  return true;
}

void ServedFile::fail_as_changed(const std::string& path) {
  fail(ErrorCode::io, printable(path),
       ": the file changed or became unreadable while in use; replace a container by renaming, not by copying");
}

}  // namespace weightmap
