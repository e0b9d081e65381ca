#include "tools/cli/server/models/repository.h"

#include <array>
#include <string_view>
#include <utility>

namespace weightmap::server {
namespace {

void log_pool_event(Log& log, const PoolEvent& event) {
  constexpr std::array<std::string_view, 4> kNames = {"loaded", "replaced", "evicted", "closed"};
  if (event.kind == PoolEvent::Kind::rejected) {
    return log.write_rarely("rejected", {{"file", event.path}, {"reason", event.reason}});
  }
  log.write(kNames[static_cast<std::size_t>(event.kind)],
            {{"file", event.path}, {"bytes", std::to_string(event.bytes)}});
}

PoolOptions pool_options(const RepositoryOptions& options, Log& log) {
  return {.budget_bytes = options.budget_bytes,
          .paging = options.paging,
          .verify_first_use = true,
          .predictor_share_bytes = options.budget_bytes / 4,
          .guard_mappings = true,
          .on_event = [&log](const PoolEvent& event) { log_pool_event(log, event); }};
}

// Those that may answer, in the order to try them.
std::span<const StoredVersion> candidates_for(const ModelSpec& spec, const Listing& listing) {
  std::optional<std::int64_t> number = spec.version;
  if (spec.label && !listing.versions.empty()) {
    const auto found = listing.labels.find(*spec.label);
    if (found == listing.labels.end()) bad_request("Unrecognized servable version label: ", quote(*spec.label));
    number = found->second;
  }
  if (!number) return listing.versions;
  for (const StoredVersion& version : listing.offered()) {
    if (version.number == *number) return {&version, 1};
  }
  return {};
}

// A container holds one computation, which is its default whatever its name.
void check_container_signature(const Model& model, const std::string& wanted) {
  if (wanted == kDefaultSignature || model.metadata("signature") == wanted) return;
  bad_request("Serving signature name: ", quote(wanted), " not found in signature def; the container runs ",
              quote(model.metadata("signature").value_or(kDefaultSignature)), " alone");
}

}  // namespace

Repository::Repository(const RepositoryOptions& options, std::size_t max_waiters, Log& log)
    : catalog_(options.folder, options.configs, options.poll),
      conversions_(options.cache_folder, options.poll, max_waiters, log),
      pool_(options.folder.empty() ? "/" : options.folder, pool_options(options, log)) {}

Resolution Repository::resolve(const ModelSpec& spec, const std::string& signature) {
  constexpr int kMostAttempts = 4;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    Resolution resolution{catalog_.find(spec.name, attempt > 0)};
    const std::span<const StoredVersion> candidates = candidates_for(spec, *resolution.listing);
    bool is_stale = candidates.empty() && !resolution.listing->versions.empty() && attempt == 0;
    for (const StoredVersion& version : candidates) {
      is_stale = !try_version(version, signature, resolution);
      if (is_stale || resolution.model) break;
    }
    if (!is_stale) return resolution;
  }
  refuse(Status::unavailable, "the files of model ", quote(spec.name), " keep changing; try again");
}

bool Repository::try_version(const StoredVersion& version, const std::string& signature, Resolution& resolution) {
  using State = VersionStatus::State;
  const auto ends_as = [&](State state, std::string reason = {}) {
    resolution.tried.push_back({version.number, state, std::move(reason)});
    return true;
  };
  Conversion stored{version.path};
  try {
    if (!version.is_container) {
      // While a higher version is converted, only one that has been serving goes on.
      if (!resolution.converting.empty() && conversions_.containers_of(version.path).empty()) return true;
      stored = conversions_.find(version.path, signature);
    }
    if (!stored.failure.empty()) return ends_as(State::failed, std::move(stored.failure));
    if (stored.container.empty()) {
      if (resolution.converting.empty()) resolution.converting = version.path;
      return ends_as(State::loading);
    }
    PooledModel model = pool_.use_file(stored.container);
    static_cast<void>(model.graph());
    if (version.is_container) check_container_signature(model.model(), signature);
    resolution.model = std::move(model);
    return ends_as(State::available);
  } catch (const Error& error) {
    const bool is_gone = error.code() == ErrorCode::not_found;
    if (!is_gone && error.fault() != Fault::model && error.code() != ErrorCode::permission_denied) throw;
    const bool is_cached = stored.container != version.path;
    if (is_cached && conversions_.discard(version.path, stored.container, !is_gone)) return false;
    return !is_gone && ends_as(State::failed, error.what());
  }
}

bool Repository::unload(const std::string& name) {
  const std::shared_ptr<const Listing> listing = catalog_.find(name, true);
  for (const StoredVersion& version : listing->versions) {
    for (const std::string& path :
         version.is_container ? std::vector{version.path} : conversions_.containers_of(version.path)) {
      pool_.close_file(path);
    }
  }
  return !listing->versions.empty();
}

void Repository::sweep() {
  catalog_.sweep();
  conversions_.sweep();
  pool_.close_removed();
}

}  // namespace weightmap::server
