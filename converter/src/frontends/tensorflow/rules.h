// The table of TensorFlow's operations: for each, the rule that lowers a node.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "converter/src/frontends/tensorflow/evaluation/node_call.h"

namespace weightmap::converter::lowering::tf {

struct Rule {
  /// The inputs for which the rule is called. Otherwise the node is dead, or refused for its input's reason.
  enum class Takes {
    values,
    refusals,  ///< Also refused ones, which it may not need or may only pass on.
    anything,  ///< Dead ones too.
    nothing,   ///< None is evaluated: the rule does that itself, through `NodeCall::scope`.
  };

  std::string_view operation;
  /// Gives up with `refuse`. Results that nothing is likely to read may be left out at the end.
  Results (*lower)(NodeCall&);
  Takes takes = Takes::values;
};

using Rules = std::span<const Rule>;

/// Null if there is none.
const Rule* find_rule(std::string_view operation);

/// The rule to use instead where an ordinary node meets or makes complex numbers. Null if it does not, or has none.
const Rule* find_complex_overload(NodeCall& call);

/// Why an operation has no rule, as a phrase that follows its node's name.
std::string why_unsupported(std::string_view operation);

/// For a node whose operation is the name of one of the graph's functions.
extern const Rule kCallByName;

// evaluation/
Rules control_rules();
Rules random_rules();
Rules variable_rules();

// nodes/
Rules category_rules();
Rules complex_rules();
Rules elementwise_rules();
Rules padded_row_rules();
Rules part_rules();
Rules reduction_rules();
Rules shape_rules();
Rules signal_rules();
Rules string_rules();
Rules table_rules();
Rules wav_rules();
Rules window_rules();

// loops/
Rules block_cell_rules();
Rules frame_rules();
Rules list_rules();
Rules while_rules();

}  // namespace weightmap::converter::lowering::tf
