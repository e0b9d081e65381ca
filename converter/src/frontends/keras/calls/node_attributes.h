#pragma once

#include "converter/src/io/json/json.h"

namespace weightmap::converter::lowering {

/// The attributes of a NodeDef in protobuf's JSON form, as plain values with dtypes under NumPy's names. Leaves out
/// those that only restate the operands' types or number.
json::Object node_attributes(const json::Value& node_def);

}  // namespace weightmap::converter::lowering
