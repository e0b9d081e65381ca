// The calls of a Functional model.
#pragma once

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/io/json/json.h"

namespace weightmap::converter::keras {

/// Fills the calls, inputs and outputs of `graph`, whose `layers` are those of `config["layers"]`. Throws where the
/// config's references lead nowhere, in a circle, or to one of several calls.
void link_functional(const Architecture& architecture, const json::Value& config, Graph& graph);

}  // namespace weightmap::converter::keras
