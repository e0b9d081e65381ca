// A Recurrent with a window. It holds the gates of one step at a time, since those of a whole video would be large.
#pragma once

#include "runtime/src/planner/planner.h"

namespace weightmap::executor {

void plan_convolutional_lstm(Planner& planner, const schema::Recurrent& recurrent);

}  // namespace weightmap::executor
