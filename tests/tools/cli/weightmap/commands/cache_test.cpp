#include <unistd.h>
#include <weightmap/model.h>

#include "tests/tools/cli/weightmap/json_results.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("cache warms, evicts and tells which, and one bad file does not stop the rest") {
  const ModelFolder folder;
  const std::string model = folder.add("m.wmap");
  if (!make_cold(model)) return;
  const auto resident = [&](const std::string& action) {
    return run_json({"cache", action, model})["results"][0]["resident_bytes"].GetUint64();
  };
  CHECK(resident("status") == 0);
  CHECK(resident("status") == 0);
  CHECK(resident("warm") == fs::file_size(model));
  const auto json = run_json({"cache", "status", folder / "absent", model}, 1);
  CHECK(text(json["results"][0]["error"]["code"]) == "not_found");
  CHECK(json["results"][1]["tensors"][0]["resident_bytes"].GetUint64() == 800'000);
  CHECK(resident("evict") == 0);
  CHECK(Model::open(model).tensor("bias").resident_bytes() != 200'000);
}

TEST_CASE("a user from whom the kernel hides residency is told so") {
  if (::geteuid() != 0) return;  // Only root can make a file that belongs to another user.
  const ModelFolder folder;
  const std::string model = folder.add("m.wmap");
  const fs::path program = folder / "weightmap";  // The build folder may be closed to others.
  fs::copy_file(built_program("weightmap"), program);
  for (const fs::path& path : {folder.path(), program, fs::path(model)}) fs::permissions(path, fs::perms(0755));
  const auto as_reader = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), program);
    return as_service_user([&] { return run_program(arguments).output; });
  };
  CHECK_THAT(as_reader({"cache", "warm", model}), mentions("the kernel hides residency"));
  const auto json = parse(as_reader({"bench", model, "--paging", "lazy", "--runs", "1", "--json"}));
  for (const Json& row : json["results"].GetArray()) {
    CHECK(row["resident_bytes_after_open"].IsNull());
    CHECK_THAT(text(row["note"]), mentions("hides residency"));
  }
  CHECK(json["results"][1]["all_weights_ms"].IsNumber());
}

}  // namespace
}  // namespace weightmap::test
