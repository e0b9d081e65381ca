#include "runtime/src/container/plan_fetch.h"

#include <map>

#include "runtime/src/container/index.h"

namespace weightmap {

FetchPlan plan_fetch(const Index& index) {
  struct Use {
    std::uint64_t size = 0;
    bool whole = false;
    bool sparse = false;
  };
  // By offset, since a tied embedding is one range that is read both ways.
  std::map<std::uint64_t, Use> uses;
  for (std::size_t position = 0; position < index.entry_count(); ++position) {
    const schema::TensorEntry& entry = index.entry(position);
    if (entry.size() < kSmallestSkipped) continue;
    Use& use = uses[entry.offset()];
    use.size = entry.size();
    if (entry.access() == schema::Access::sparse) {
      use.sparse = true;
    } else if (entry.access() != schema::Access::unused || index.graph().empty()) {
      use.whole = true;
    }
  }
  if (const auto* attachments = index.root().attachments()) {
    for (const schema::Attachment* entry : *attachments) {
      if (entry->size() >= kSmallestSkipped) uses.try_emplace(entry->offset(), Use{entry->size()});
    }
  }

  FetchPlan plan;
  for (const auto& [offset, use] : uses) {
    const ByteRange windows = interior({offset, use.size}, kWindowSize);
    if (use.whole || (!plan.skipped.empty() && windows.offset < plan.skipped.back().end())) continue;
    plan.skipped.push_back(windows);
    if (use.sparse) plan.tables.push_back(windows);
  }
  return plan;
}

}  // namespace weightmap
