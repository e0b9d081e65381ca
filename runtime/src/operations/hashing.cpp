// Hash.
#include <highwayhash/sip_hash.h>

#include "runtime/src/operations/items.h"
#include "runtime/src/operations/operations.h"

// FarmHash's `util::Fingerprint64`, under the name that tools/cmake/dependencies.cmake gives it.
extern "C" std::uint64_t weightmap_farmhash_fingerprint64(const char* bytes, std::size_t size);

namespace weightmap::executor {
namespace {

using schema::HashFunction;

/// How TensorFlow chains the features of a cross, in FingerprintCat64. FarmHash has no such function.
std::uint64_t chained_fingerprint(std::uint64_t earlier, std::uint64_t feature) {
  constexpr std::uint64_t kMultiplier = 0xC6A4A7935BD1E995;
  const auto mixed = [](std::uint64_t bits) { return bits ^ (bits >> 47); };
  const std::uint64_t both = (earlier ^ kMultiplier ^ (mixed(feature * kMultiplier) * kMultiplier)) * kMultiplier;
  return mixed(mixed(both) * kMultiplier);
}

struct ItemHasher {
  [[nodiscard]] std::uint64_t hash_of(const ItemRuns& runs, std::size_t position) const {
    const Item& x = runs[0][position];
    if (function == HashFunction::siphash) return highwayhash::SipHash(key, x.text().data(), x.size());
    const std::uint64_t own = text ? weightmap_farmhash_fingerprint64(x.text().data(), x.size()) : x.number;
    if (function == HashFunction::fingerprint) return own;
    return chained_fingerprint(continues ? runs[1][position].number : key[0], own);
  }

  void operator()(const StepContext& /*context*/, const ItemRuns& runs, std::span<Item> results) const {
    for (std::size_t i = 0; i < results.size(); ++i) {
      const std::uint64_t hash = hash_of(runs, i);
      results[i] = Item::of(static_cast<std::int64_t>(buckets == 0 ? hash : hash % buckets));
    }
  }

  HashFunction function;
  bool text;
  bool continues;
  std::uint64_t buckets;
  highwayhash::SipHashState::Key key;
};

}  // namespace

void plan(Planner& planner, const schema::Hash& hash) {
  const bool crosses = hash.function() == HashFunction::cross;
  const bool text = !crosses || item_type(planner, 0) == ItemType::string;
  const bool continues = planner.has_input(1);
  require_items(planner, 0, text ? ItemType::string : ItemType::integer);
  planner.require(crosses || !continues, "it takes one input");
  if (continues) require_items(planner, 1, ItemType::integer);
  map_items(planner, continues ? 2 : 1, ItemType::integer,
            ItemHasher{hash.function(), text, continues, hash.buckets(), {hash.key0(), hash.key1()}});
}

Followed follow(Tracer& tracer, const schema::Hash& /*hash*/) {
  return tracer.has_input(1) ? tracer.broadcast() : tracer.trace(0);
}

}  // namespace weightmap::executor
