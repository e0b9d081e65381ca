#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

void plan_operation(Planner& planner) {
  const schema::Operation& operation = planner.operation();
  switch (operation.kind_type()) {
#define WEIGHTMAP_ROW(Name, ...) \
  case schema::Kind::Name:       \
    return plan(planner, *operation.kind_as_##Name());
    WEIGHTMAP_OPERATIONS(WEIGHTMAP_ROW)
#undef WEIGHTMAP_ROW
    case schema::Kind::NONE:
      planner.reject("it has no kind");
  }
}

}  // namespace

Plan make_plan(const Model* model, const schema::Graph& graph, std::span<const Shape> input_shapes, bool streaming,
               const Staging& staging, const Histories& histories) {
  return Planner(model, graph, streaming, staging, histories).plan(input_shapes, plan_operation);
}

Followed follow_operation(Tracer& tracer) {
  const schema::Operation& operation = tracer.operation();
  switch (operation.kind_type()) {
#define WEIGHTMAP_ROW(Name, ...) \
  case schema::Kind::Name:       \
    return follow(tracer, *operation.kind_as_##Name());
    WEIGHTMAP_OPERATIONS(WEIGHTMAP_ROW)
#undef WEIGHTMAP_ROW
    case schema::Kind::NONE:
      break;
  }
  return std::nullopt;
}

}  // namespace weightmap::executor
