#include "converter/src/source/arrangement.h"

#include "tests/support/catch.h"

namespace weightmap::converter {
namespace {

using Names = std::vector<std::string>;

Source mixed_source() {
  Source source;
  for (const Role role : {Role::training, Role::weight, Role::state, Role::constant, Role::weight, Role::weight}) {
    const std::string number = std::to_string(source.tensors.size());
    source.tensors.push_back({.name = "t" + number, .source_name = "key" + number, .role = role});
  }
  return source;
}

Names names_of(const std::vector<SourceTensor>& tensors) {
  Names names;
  for (const SourceTensor& tensor : tensors) names.push_back(tensor.name);
  return names;
}

TEST_CASE("Tensors are sorted by role, then by the hints, then as they were read") {
  Source source = mixed_source();
  const Arrangement arrangement = arrange_tensors(source, {.order = {0, 5}}, TrainingState::keep);
  CHECK(names_of(source.tensors) == Names{"t5", "t1", "t4", "t3", "t2", "t0"});
  CHECK(arrangement.positions == NewPositions{5, 1, 4, 3, 2, 0});
}

TEST_CASE("Dropping training state renumbers the source's structure") {
  Source source = mixed_source();
  source.structure = VariableGroups{{{.path = "all", .tensors = {0, 1, 2, 3}}}};
  const Arrangement arrangement = arrange_tensors(source, {}, TrainingState::drop);
  CHECK(names_of(source.tensors) == Names{"t1", "t4", "t5", "t3"});
  CHECK(names_of(arrangement.dropped) == Names{"t2", "t0"});
  CHECK(std::get<VariableGroups>(source.structure).groups[0].tensors == std::vector<std::size_t>{0, 3});
}

TEST_CASE("Colliding names become source keys, but a weight does not yield to training state") {
  Source source = mixed_source();
  arrange_tensors(source, {.names = {{0, "a"}, {1, "a"}, {4, "b"}, {5, "b"}}}, TrainingState::keep);
  CHECK(names_of(source.tensors) == Names{"a", "key4", "key5", "t3", "t2", "key0"});
}

}  // namespace
}  // namespace weightmap::converter
