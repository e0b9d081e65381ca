#include "converter/src/readers/hdf5/hdf5_file.h"

#include "converter/src/readers/hdf5/layouts.h"
#include "converter/src/readers/tar.h"
#include "converter/src/readers/unrecognised.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

bool starts_with_signature(const Probe& probe) { return probe.head.starts_with(hdf5::kSignature); }

bool has_signature_at(const InputFile& file, std::uint64_t offset) {
  return offset + hdf5::kSignature.size() <= file.size() &&
         file.read(offset, hdf5::kSignature.size()) == hdf5::kSignature;
}

// Where libhdf5 finds the superblock after a user block, or 0.
std::uint64_t user_block_size(const InputFile& file) {
  for (std::uint64_t offset = 512; offset < file.size(); offset *= 2) {
    if (has_signature_at(file, offset)) return offset;
  }
  return 0;
}

bool has_user_block(const Probe& probe) { return probe.file && user_block_size(*probe.file) > 0; }

Source read(const Probe& probe) {
  hdf5::Tree tree = hdf5::read_tree(hdf5::whole_file(probe.file.value(), probe.keep_alive));
  if (hdf5::has_layer_groups(tree)) return hdf5::read_layer_groups(std::move(tree));
  if (hdf5::has_variable_groups(tree)) return hdf5::read_variable_groups(std::move(tree));
  return hdf5::read_plain_datasets(std::move(tree));
}

// To libhdf5, all that precedes a member of a tar archive is a user block, and all that follows is nothing.
Source read_after_user_block(const Probe& probe) {
  if (!is_tar(probe)) return read(probe);
  const InputFile& file = probe.file.value();
  const std::uint64_t start = user_block_size(file);
  std::vector<std::string> others;
  bool is_member = false;
  for (const TarMember& member : tar_members(probe)) {
    if (member.offset == start) {
      is_member = true;
    } else if (has_signature_at(file, member.offset)) {
      fail(ErrorCode::unsupported, file.label(), ": this tar archive holds several HDF5 files, such as ",
           quote(member.name), "; unpack it and name one");
    } else {
      others.push_back(concat(member.name, " (another file of the tar archive)"));
    }
  }
  if (!is_member) fail_unrecognised(probe);
  Source source = read(probe);
  source.skipped.insert(source.skipped.end(), others.begin(), others.end());
  return source;
}

}  // namespace

const Format kHdf5Format = {starts_with_signature, read};
const Format kHdf5AfterUserBlockFormat = {has_user_block, read_after_user_block};

}  // namespace weightmap::converter
