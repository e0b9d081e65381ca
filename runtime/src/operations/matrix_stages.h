// Operations that join a MatMul whose result is deferred, and change its rows in place. A second MatMul then takes
// those a few at a time, so attention never holds its matrix of scores.
//
// Each function returns whether the operation has joined.
#pragma once

#include "runtime/src/planner/planner.h"

namespace weightmap::executor {

bool join_unary(Planner& planner, const kernels::Activation& activation);
bool join_softmax(Planner& planner, bool logarithm);
/// These three get the shape of the operation's result.
bool join_binary(Planner& planner, schema::BinaryFunction function, const Shape& shape);
bool join_select(Planner& planner, const Shape& shape);
bool join_reshape(Planner& planner, const Shape& shape);

}  // namespace weightmap::executor
