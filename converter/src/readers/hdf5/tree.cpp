#include "converter/src/readers/hdf5/tree.h"

#include <array>
#include <bit>

#include "converter/src/readers/hdf5/attributes.h"
#include "converter/src/readers/hdf5/dataset.h"
#include "converter/src/readers/hdf5/memory_cap.h"
#include "converter/src/source/source_limits.h"
#include "runtime/src/base/message.h"
#include "schema/limits.h"

namespace weightmap::converter::hdf5 {
namespace {

// Opening an object by its address costs the same however large its group is. HDF5 1.12 made addresses opaque.
#if H5_VERSION_GE(1, 12, 0)
using Address = H5O_token_t;
using LinkInfo = H5L_info2_t;
constexpr auto kIterateLinks = H5Literate2;
constexpr auto kOpenAddress = H5Oopen_by_token;
Address address_of(const LinkInfo& link) { return link.u.token; }
Address address_of(const File& file) {
  H5O_info2_t root{};
  file.check(H5Oget_info3(file.id(), &root, H5O_INFO_BASIC), "/");
  return root.token;
}
#else
using Address = haddr_t;
using LinkInfo = H5L_info_t;
constexpr auto kIterateLinks = H5Literate;
constexpr auto kOpenAddress = H5Oopen_by_addr;
Address address_of(const LinkInfo& link) { return link.u.address; }
Address address_of(const File& file) {
  H5O_info_t root{};
  file.check(H5Oget_info2(file.id(), &root, H5O_INFO_BASIC), "/");
  return root.addr;
}
#endif

using AddressKey = std::array<char, sizeof(Address)>;

struct Link {
  std::string name;
  LinkInfo info;
};

class Walk {
 public:
  explicit Walk(Image image) : file_(std::make_shared<const File>(std::move(image))) {
    tree_.label = file_->image().label;
  }

  Tree run() && {
    group_paths_.emplace(std::bit_cast<AddressKey>(address_of(*file_)), "/");
    H5AC_cache_config_t usual_cache = shrink_metadata_cache();
    visit_group(file_->own(H5Gopen2(file_->id(), "/", H5P_DEFAULT), "/"), "", 0);
    file_->check(H5Fset_mdc_config(file_->id(), &usual_cache), "/");  // For opening by path.
    // Last, when every link is known to stay within the file.
    for (const std::string& path : soft_links_) visit_soft_link(path);
    return std::move(tree_);
  }

 private:
  // Each object is visited once, so every lookup misses, and libhdf5 would grow its metadata cache to hundreds of MiB.
  [[nodiscard]] H5AC_cache_config_t shrink_metadata_cache() const {
    H5AC_cache_config_t usual{.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    file_->check(H5Fget_mdc_config(file_->id(), &usual), "/");
    H5AC_cache_config_t small = usual;
    small.set_initial_size = true;
    small.initial_size = small.min_size = small.max_size = std::size_t{512} << 10;
    file_->check(H5Fset_mdc_config(file_->id(), &small), "/");
    return usual;
  }

  [[nodiscard]] std::vector<Link> links_of(hid_t group, const std::string& path) const {
    std::vector<Link> links;
    const auto collect = [](hid_t, const char* name, const LinkInfo* info, void* found) noexcept -> herr_t {
      auto& list = *static_cast<std::vector<Link>*>(found);
      if (list.size() > schema::kMaxTensors) return -1;
      try {
        list.push_back({name, *info});
        return 0;
      } catch (const std::bad_alloc&) {
        return -1;
      }
    };
    file_->check(kIterateLinks(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &links), path);
    return links;
  }

  void read_attributes(hid_t group, const std::string& path) {
    auto& attributes = tree_.groups[path].attributes;
    for (const char* name : {"name", "keras_version", "backend", "model_config"}) {
      if (auto strings = read_strings(*file_, group, path, name)) attributes[name] = std::move(*strings);
    }
    for (const char* name : {"layer_names", "weight_names"}) {
      if (auto strings = read_split_strings(*file_, group, path, name)) attributes[name] = std::move(*strings);
    }
  }

  void visit_group(hid_t group, const std::string& path, std::size_t depth) {
    if (depth > kMaxGroupDepth) {
      fail(ErrorCode::limit_exceeded, tree_.label, ": groups nest deeper than the limit of ", kMaxGroupDepth);
    }
    read_attributes(group, path);
    for (const Link& link : links_of(group, path)) {
      file_->image().keep_alive();
      const std::string child = path.empty() ? link.name : concat(path, '/', link.name);
      check_link(link, child);
      if (link.info.type == H5L_TYPE_SOFT) {
        soft_links_.push_back(child);
        continue;
      }
      const Address address = address_of(link.info);
      const Handle object = file_->own(kOpenAddress(group, address), child);
      if (H5Iget_type(object) == H5I_DATASET) visit_dataset(object, child);
      if (H5Iget_type(object) != H5I_GROUP) continue;
      if (const auto [first, is_new] = group_paths_.try_emplace(std::bit_cast<AddressKey>(address), child); is_new) {
        visit_group(object, child, depth + 1);
      } else {
        tree_.skipped[child] = concat("another name for the group ", quote(first->second));
      }
    }
  }

  void check_link(const Link& link, const std::string& path) {
    if (link.info.type != H5L_TYPE_HARD && link.info.type != H5L_TYPE_SOFT) {
      fail(ErrorCode::unsupported, tree_.label, ": ", quote(path),
           " is an external link, and other files are never opened");
    }
    if (link.name.empty() || link.name == "." || link.name.find('/') != std::string::npos ||
        tree_.groups.contains(path) || tree_.datasets.contains(path)) {
      fail(ErrorCode::damaged, tree_.label, ": ", quote(path), " is not a valid name, or is used twice");
    }
    if (path.size() > schema::kMaxNameLength) {
      fail(ErrorCode::limit_exceeded, tree_.label, ": the path ", quote(path), " is longer than the limit of ",
           schema::kMaxNameLength, " bytes");
    }
    path_bytes_ += path.size();
    if (++link_count_ > schema::kMaxTensors || path_bytes_ > schema::kMaxIndexSize) {
      fail(ErrorCode::limit_exceeded, tree_.label, ": is past the limit of ", schema::kMaxTensors, " objects or of ",
           schema::kMaxIndexSize, " bytes of paths");
    }
  }

  void visit_soft_link(const std::string& path) {
    file_->image().keep_alive();
    const Handle object(H5Oopen(file_->id(), path.c_str(), H5P_DEFAULT));
    if (object >= 0 && H5Iget_type(object) == H5I_DATASET) {
      visit_dataset(object, path);
    } else {
      tree_.skipped[path] = object < 0 ? "a link that leads nowhere" : "a link to a group";
    }
  }

  void visit_dataset(hid_t dataset, const std::string& path) {
    const Handle type = file_->own(H5Dget_type(dataset), path);
    const auto element = element_type(type);
    if (!element) {
      tree_.skipped[path] = describe_other_type(type);
    } else if (H5Sget_simple_extent_type(file_->own(H5Dget_space(dataset), path)) == H5S_NULL) {
      tree_.skipped[path] = "has no shape";
    } else {
      auto [tensor, unwritten] = open_dataset(file_, dataset, path, *element);
      Tree::Dataset entry{.tensor = std::move(tensor), .unwritten = unwritten};
      entry.untyped =
          element->opaque && read_strings(*file_, dataset, path, "dtype") != std::vector<std::string>{"bfloat16"};
      tree_.datasets.emplace(path, std::move(entry));
    }
  }

  std::shared_ptr<const File> file_;
  Tree tree_;
  std::map<AddressKey, std::string> group_paths_;
  std::vector<std::string> soft_links_;
  std::size_t link_count_ = 0;
  std::uint64_t path_bytes_ = 0;
};

}  // namespace

std::string Tree::Group::text(std::string_view name) const {
  const auto found = attributes.find(name);
  return found != attributes.end() && found->second.size() == 1 ? found->second.front() : std::string();
}

Tree read_tree(Image image) {
  // Enough for a file of nothing but tiny datasets, each of which takes far more memory than disk.
  constexpr std::uint64_t kMemoryPerByte = 32;
  const LibraryLock lock;
  const MemoryCap cap(kMemoryPerByte * image.size);
  return Walk(std::move(image)).run();
}

}  // namespace weightmap::converter::hdf5
