// Recovers options that Keras did not save from the shapes that it did.
#pragma once

#include "converter/src/frontends/keras/config/class_table.h"

namespace weightmap::converter::keras {

/// Gives each class's `recover` the recorded shapes of each call's input and result, where the config has both.
void recover_unsaved_options(Architecture& architecture, FindClass find_class);

}  // namespace weightmap::converter::keras
