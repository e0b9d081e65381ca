#include <weightmap/model.h>

#include "tests/support/catch.h"
#include "tests/support/container_builder.h"
#include "tests/support/page_cache.h"
#include "tests/tools/cli/weightmap/json_results.h"
#include "tools/cli/weightmap/bench/advice.h"
#include "tools/cli/weightmap/bench/chart.h"
#include "tools/cli/weightmap/bench/statistics.h"

namespace weightmap::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("bench gives a row for each mode and state of the cache") {
  const ModelFolder folder;
  const std::string model = folder.add("m.wmap");
  const std::string bystander = folder.add("other.wmap");
  if (!make_cold(model)) return;
  const auto json = run_json({"bench", model, "--runs", "1", "--plot", folder / "chart.svg"});

  std::string rows;
  for (const Json& row : json["results"].GetArray()) {
    rows += text(row["cache"]).substr(0, 1) + ":" + text(row["paging"]) + " ";
    CAPTURE(rows);
    CHECK(row["open_ms"].GetDouble() > 0);
    CHECK(row["all_weights_ms"].GetDouble() > row["open_ms"].GetDouble());
    CHECK(row["first_prediction_ms"].GetDouble() > 0);
    CHECK(row["major_faults"].IsUint64());
    CHECK(row["minor_faults"].IsUint64());
    const bool all_at_open = text(row["cache"]) == "warm" || text(row["paging"]) == "prefault";
    if (all_at_open) CHECK(row["resident_bytes_after_open"].GetUint64() == fs::file_size(model));
    if (text(row["cache"]) == "cold" && !row["bytes_read"].IsNull()) CHECK(row["bytes_read"].GetUint64() >= 1'000'000);
    if (text(row["paging"]) == "read" && !row["private_bytes"].IsNull())
      CHECK(row["private_bytes"].GetUint64() >= 1'000'000);
  }
  CHECK(rows ==
        "c:lazy c:background c:prefault c:lock c:read c:map_populate "
        "w:lazy w:background w:prefault w:lock w:read w:map_populate ");
  CHECK(json["suggested_paging"].IsString());
  CHECK(cached_bytes(bystander) == fs::file_size(bystander));
  CHECK_THAT(read_file(folder / "chart.svg"), mentions(" KiB: cold cache"));
}

TEST_CASE("bench times the source, and no prediction without a graph") {
  const ModelFolder folder;
  ContainerBuilder builder;
  builder.add<float>("w", {1}, {1});
  const std::string model = folder.add("m.wmap", builder.bytes());
  REQUIRE(run_weightmap({"export", model, "-o", folder / "m.safetensors"}).status == 0);
  const auto json = run_json(
      {"bench", model, "--paging", "lazy", "--cache", "warm", "--runs", "2", "--against", folder / "m.safetensors"});
  REQUIRE(json["results"].Size() == 2);
  CHECK(json["results"][0]["first_prediction_ms"].IsNull());
  CHECK(text(json["results"][1]["paging"]) == "source");
  CHECK(json["results"][1]["all_weights_ms"].GetDouble() > 0);
}

TEST_CASE("a file that another process has mapped gets no cold figure") {
  const ModelFolder folder;
  const std::string path = folder.add("m.wmap");
  const Model mapped = Model::open(path, {.paging = Paging::prefault});
  const auto json = run_json({"bench", path, "--paging", "lazy", "--runs", "1"});
  CHECK(json["results"][0]["all_weights_ms"].IsNull());
  CHECK(json["results"][0]["first_prediction_ms"].IsNull());
  CHECK(json["results"][1]["all_weights_ms"].IsNumber());
  CHECK(json["suggested_paging"].IsNull());
  CHECK_THAT(run_weightmap({"bench", path, "--paging", "lazy", "--runs", "1"}).output, mentions("cannot be made cold"));
  CHECK(run_json({"bench", path, "--budget", "0", "--requests", "2"})["pool"][0]["miss_p50_ms"].IsNull());
  CHECK_THAT(run_weightmap({"cache", "evict", path}).output, mentions("some stays in memory"));
}

TEST_CASE("bench replays requests through a pool") {
  const ModelFolder folder;
  const std::vector<std::string> files = {folder.add("a.wmap"), folder.add("b.wmap"), folder.add("c.wmap")};
  if (!make_cold(files[0])) return;
  const auto json = run_json({"bench", files[0], files[1], files[2], "--budget", "2MiB", "--requests", "20"});
  const Json& pool = json["pool"][0];
  CHECK(pool["budget_bytes"].GetUint64() == 2 << 20);
  CHECK(pool["hits"].GetInt() + pool["misses"].GetInt() == 20);
  CHECK(pool["evictions"].GetInt() == pool["misses"].GetInt() - 2);
  CHECK(pool["hit_p99_ms"].GetDouble() >= pool["hit_p50_ms"].GetDouble());
  CHECK(pool["miss_p99_ms"].GetDouble() >= pool["miss_p50_ms"].GetDouble());
  CHECK(pool["peak_resident_bytes"].GetUint64() <= 2 << 20);
}

TEST_CASE("bench refuses wrong usage and bad files") {
  const ModelFolder folder;
  const std::string model = folder.add("m.svg", dense_model(1));
  CHECK(run_weightmap({"bench", model, "--paging", "eager"}).status == 2);
  CHECK(run_weightmap({"bench", model, "--runs", "0"}).status == 2);
  CHECK(run_weightmap({"bench", model, "--plot", folder / "m.wmap"}).status == 2);
  CHECK(run_weightmap({"bench", model, model, "--against", model}).status == 2);
  for (const char* budget : {"big", "2 parsecs", "nan", "1e30"}) {
    CHECK(run_weightmap({"bench", model, "--budget", budget}).status == 2);
  }
  CHECK_THAT(run_weightmap({"bench", model, "--plot", model}).errors, mentions("would replace an input"));
  CHECK(run_weightmap({"bench", folder.add("empty.wmap", ""), "--plot", folder / "c.svg"}).status == 1);
  CHECK_FALSE(fs::exists(folder / "c.svg"));
  CHECK(run_weightmap({"cache", "flush", model}).status == 2);
}

TEST_CASE("the advice is the fastest mode from cold, unless another comes close") {
  const auto advice_for = [](double lazy, double background, double prefault) {
    const auto row = [](const char* mode, double time) {
      return cli::LoadRow{mode, true, {{"all_weights_ms", {time}}}};
    };
    return cli::advise(
        {{"m", 1, {row("lazy", lazy), row("background", background), row("prefault", prefault), row("read", 1)}}});
  };
  CHECK(advice_for(100, 50, 20).mode == "prefault");
  CHECK(advice_for(21, 50, 20).mode == "lazy");
  CHECK_THAT(advice_for(21, 50, 20).sentence, mentions("noise: lazy 21.0 ms, prefault 20.0 ms (slower: background"));
  CHECK_THAT(advice_for(100, 50, 60).sentence, mentions("use background"));
}

TEST_CASE("no mode wins while its samples lie among another's") {
  const auto advice_for = [](const std::vector<double>& lazy) {
    return cli::advise({{"m",
                         1,
                         {cli::LoadRow{"lazy", true, {{"all_weights_ms", lazy}}},
                          cli::LoadRow{"prefault", true, {{"all_weights_ms", {10, 12, 20, 28, 30}}}}}}});
  };
  CHECK_FALSE(advice_for({15, 25, 40, 45, 50}).wins);
  CHECK(advice_for({35, 38, 40, 45, 50}).wins);
  CHECK(advice_for({35, 38, 40, 45, 50}).mode == "prefault");
}

TEST_CASE("percentiles interpolate") {
  CHECK(cli::percentile({4, 1, 2, 3}, 50) == 2.5);
  CHECK(cli::percentile({10, 0}, 75) == 7.5);
  CHECK(cli::percentile({3}, 99) == 3.0);
  CHECK_FALSE(cli::percentile({}, 50));
}

TEST_CASE("names stay text in a chart") {
  const std::string svg = cli::draw_chart({{"<script>&\x1b", {"open"}, {{"lazy", {{1.0}}}, {"lock", {{}}}}}}, "");
  CHECK_THAT(svg, mentions("&#60;script&#62;&#38;\\x1b"));
  CHECK_THAT(svg, mentions("not measured"));
}

}  // namespace
}  // namespace weightmap::test
