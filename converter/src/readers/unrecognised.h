#pragma once

#include "converter/src/source/format.h"

namespace weightmap::converter {

/// For a path that no reader takes: throws an error that says what it seems to be, and what to do.
[[noreturn]] void fail_unrecognised(const Probe& probe);

}  // namespace weightmap::converter
