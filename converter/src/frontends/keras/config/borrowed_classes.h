// Classes from outside `keras.layers` that many files hold: those of keras.applications and of two libraries.
#pragma once

#include "converter/src/frontends/keras/config/class_table.h"

namespace weightmap::converter::keras {

/// The class of an entry, if it is such a one. The table lists it as "PACKAGE.CLASS", with all its options as its
/// `telltale_option`. An entry with other options, or from another module, is the user's own class of that name.
const ClassDescription* find_borrowed_class(const json::Value& entry, const ConfigDialect& dialect);

}  // namespace weightmap::converter::keras
