#include <sys/file.h>

#include "converter/src/io/input_file.h"
#include "tests/converter/conversion.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("plain HDF5 gives its numeric datasets, and lists the rest") {
  const Conversion result(source("hdf5/dtypes.h5"));
  CHECK(result.summary.kind == "hdf5");
  CHECK(result.listing(true) == expected_listing("hdf5/dtypes.expected"));
  CHECK(result.summary.skipped.size() == 4);
  CHECK(result.summary.skipped.front() == "dangling (a link that leads nowhere)");
  CHECK(result.summary.skipped.back() == "words (text)");
  CHECK(result.summary.notes == Strings{"'unwritten' was never written in full; the rest is its fill value"});
}

TEST_CASE("chunked, compressed and compact datasets are put together") {
  CHECK(Conversion(source("hdf5/chunked.h5")).listing(true) == expected_listing("hdf5/chunked.expected"));
}

TEST_CASE("HDF5 that reaches outside its file or past a limit is refused") {
  check_refused(source("hdf5/external_link.h5"), ErrorCode::unsupported, "'outside' is an external link");
  check_refused(source("hdf5/external_storage.h5"), ErrorCode::unsupported, "'outside' keeps its data in other files");
  check_refused(source("hdf5/virtual.h5"), ErrorCode::unsupported, "'outside' keeps its data in other files");
  check_refused(source("hdf5/plugin.h5"), ErrorCode::unsupported, "filter plugin 32000 'lzf'");
  check_refused(source("hdf5/terabyte.h5"), ErrorCode::limit_exceeded, "would expand to 1099511627776");
  check_refused(source("hdf5/deep.h5"), ErrorCode::limit_exceeded, "nest deeper");
}

TEST_CASE("a string's length is checked before libhdf5 allocates it") {
  std::string bytes = read_file(source("keras2/model.h5"));
  const auto length =
      static_cast<std::uint32_t>(Conversion(source("keras2/model.h5")).model.attachments()[0].bytes.size());
  const std::size_t at =
      bytes.find(std::string_view(reinterpret_cast<const char*>(&length), 4), bytes.find("model_config"));
  bytes.at(at + 3) = '\x7F';
  check_bytes_refused(bytes, ErrorCode::damaged, "'/@model_config' claims more text");
}

TEST_CASE("a source that another program has locked is read all the same") {
  const ScratchFolder folder;
  fs::copy_file(source("keras2/model.h5"), folder / "locked.h5");
  const converter::InputFile holder(folder / "locked.h5");
  REQUIRE(flock(holder.descriptor(), LOCK_EX) == 0);
  CHECK(Conversion(folder / "locked.h5").model.tensors().size() == 8);
}

}  // namespace
}  // namespace weightmap::test
