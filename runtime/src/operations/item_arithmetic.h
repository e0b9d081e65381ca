// Binary, Select and Cast, where an input or the result holds handles.
#pragma once

#include "runtime/src/operations/items.h"

namespace weightmap::executor {

void plan_item_binary(Planner& planner, schema::BinaryFunction function);
void plan_item_select(Planner& planner);
void plan_item_cast(Planner& planner, const schema::Cast& cast);

}  // namespace weightmap::executor
