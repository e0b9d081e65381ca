// The assertions with which Keras's preprocessing layers keep a wrong id from passing for a result.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "converter/src/frontends/tensorflow/evaluation/operand.h"
#include "converter/src/frontends/tensorflow/evaluation/origin.h"

namespace weightmap::converter::lowering::tf {

struct Guard {
  Origin ids;
  /// They lie from 0 to below this, as CategoryEncoding asks. Without it they are not -1, which a lookup without
  /// OOV indices gives for an unknown key.
  std::optional<std::int64_t> limit;
  Origin keys;                 ///< Of that lookup.
  std::string_view assertion;  ///< The node's name.
};

/// By the name of the node or argument that gives the ids.
using Guards = std::multimap<std::string_view, Guard>;

Guards find_guards(const Function& function);

/// `ids`, with which a run fails where the assertion would. The message shows the key, if `keys` has a value.
Operand checked(const Guard& guard, const Operand& ids, const Operand& keys);

}  // namespace weightmap::converter::lowering::tf
