#include <weightmap/pool.h>

#include "runtime/src/pool/pool_core.h"
#include "runtime/src/system/file.h"

namespace weightmap {

ModelPool::ModelPool(const std::filesystem::path& folder, const PoolOptions& options)
    : core_(std::make_shared<PoolCore>(folder, options)) {}

Model ModelPool::acquire(std::string_view name) { return use(name).model_; }

PooledModel ModelPool::use(std::string_view name) { return {core_, core_->take(core_->folder().path_of(name), false)}; }

PooledModel ModelPool::use_file(const std::filesystem::path& path) {
  return {core_, core_->take(sys::absolute_path(path.native()), false)};
}

PooledModel ModelPool::use(const PooledModel::Version& version) { return {core_, core_->take_again(version.file_)}; }

void ModelPool::close_file(const std::filesystem::path& path) { core_->close(sys::absolute_path(path.native())); }

void ModelPool::close_removed() { core_->close_removed(); }

void ModelPool::pin(std::string_view name) { core_->give_back(*core_->take(core_->folder().path_of(name), true)); }

void ModelPool::unpin(std::string_view name) {
  if (ModelFolder::is_name(name)) core_->unpin(core_->folder().path_of(name));
}

std::vector<std::string> ModelPool::names() const { return core_->folder().names(); }

PoolStats ModelPool::stats() const { return core_->stats(); }

}  // namespace weightmap
