#include "runtime/src/predictor/scratch_source.h"

#include <sys/mman.h>

#include <optional>

#include "runtime/src/operations/operations.h"
#include "tests/support/catch.h"
#include "tests/support/graph_builder.h"
#include "tests/support/sanitizers.h"

namespace weightmap::test {
namespace {

using executor::ScratchSource;

constexpr std::size_t kMebibyte = std::size_t{1} << 20;

std::byte* borrow_briefly(ScratchSource& source, std::size_t size) {
  const ScratchSource::Loan loan(source);
  source.reserve(size);
  return source.data();
}

TEST_CASE("predictors that take turns share scratch memory, and those that overlap do not") {
  ScratchSource first, second;
  const std::byte* block = borrow_briefly(first, 8 * kMebibyte);
  const ScratchSource::Loan loan(second);
  second.reserve(6 * kMebibyte);
  CHECK(second.data() == block);
  CHECK(borrow_briefly(first, 8 * kMebibyte) != block);
}

TEST_CASE("a block that is lent outlasts the predictor that made it") {
  std::optional<ScratchSource> maker(std::in_place);
  ScratchSource borrower;
  borrow_briefly(*maker, kMebibyte);
  const ScratchSource::Loan loan(borrower);
  borrower.reserve(kMebibyte);
  borrower.data()[0] = std::byte{7};
  maker.reset();
  CHECK(borrower.data()[0] == std::byte{7});
}

// Under a sanitizer, freed memory stays mapped.
#if !defined(WEIGHTMAP_SANITIZED) && defined(__linux__)
bool is_mapped(std::byte* page) { return msync(page, 1, MS_ASYNC) == 0; }

TEST_CASE("scratch memory is given back after a single large run, after many small ones, and with its predictor") {
  std::optional<ScratchSource> source(std::in_place);
  CHECK(!is_mapped(borrow_briefly(*source, 100 * kMebibyte)));
  std::byte* kept = borrow_briefly(*source, 100 * kMebibyte);
  CHECK(is_mapped(kept));
  for (int run = 0; run < 40; ++run) borrow_briefly(*source, run % 4 == 0 ? 100 * kMebibyte : 100);
  CHECK(is_mapped(kept));
  for (int run = 0; run < 16; ++run) borrow_briefly(*source, 100);
  CHECK(!is_mapped(kept));
  kept = borrow_briefly(*source, 4 * kMebibyte);
  CHECK(is_mapped(kept));
  source.reset();
  CHECK(!is_mapped(kept));
}
#endif

TEST_CASE("a result takes no scratch memory, whoever else reads it") {
  GraphBuilder graph;
  const int x = graph.input({-1, 1000});
  const int doubled = graph.binary(schema::BinaryFunction::add, x, x);
  graph.output(doubled);
  graph.output(graph.binary(schema::BinaryFunction::add, doubled, x));
  graph.output(doubled);
  const std::vector<float> input = noise({5, 1000});
  Predictor predictor(graph.model(), {.batch_size = GENERATE(2U, 5U)});
  const Outputs outputs = predictor.run({{input, {5, 1000}}});
  for (const auto& [position, factor] : {std::pair{0, 2.0F}, {1, 3.0F}, {2, 2.0F}}) {
    std::vector<float> expected = input;
    for (float& value : expected) value *= factor;
    CHECK(values_of(outputs[position]) == expected);
  }
  const std::vector<executor::Shape> shapes = {{5, 1000}};
  const Model model = predictor.model();
  CHECK(executor::make_plan(&model, graph::checked_graph(model), shapes, false).working_bytes == 0);
}

}  // namespace
}  // namespace weightmap::test
