#include "runtime/src/pool/served_file.h"

#include <weightmap/graph.h>

#include "runtime/src/base/message.h"
#include "runtime/src/container/container.h"

namespace weightmap {
namespace {

const sys::FileStatus& status_of(const Model& model) { return container_of(model).storage().file_status(); }

}  // namespace

ServedFile::ServedFile(const std::string& path)
    : mapped(Model::open(path)), status(status_of(mapped)), has_graph(mapped.has_graph()) {}

Model ServedFile::page_in(Paging paging) const {
  if (paging == Paging::lazy) return mapped;
  const auto still_named = [this] { return sys::file_status(mapped.path()) == status; };
  try {
    if (still_named()) {
      Model model = Model::open(mapped.path(), {.paging = paging});
      if (status_of(model) == status) return model;
    }
  } catch (const Error&) {
    if (still_named()) throw;
  }
  if (paging != Paging::background) mapped.prefetch();
  return mapped;
}

void ServedFile::check_as_replacement(bool needs_graph, bool verify) const {
  if (needs_graph && !has_graph) {
    fail(ErrorCode::unsupported, printable(mapped.path()),
         ": cannot predict, as the model that it replaces can: ", printable(mapped.no_graph_reason()));
  }
  if (needs_graph) static_cast<void>(describe_graph(mapped));
  if (verify) mapped.verify();
}

}  // namespace weightmap
