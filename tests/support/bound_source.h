// The steps of a conversion between reading a source and lowering it.
#pragma once

#include "converter/src/frontends/keras/bind.h"
#include "converter/src/source/arrangement.h"

namespace weightmap::test {

inline converter::keras::Binding bind_and_arrange(converter::Source& source,
                                                  const std::optional<converter::KerasConfig>& given = std::nullopt) {
  converter::keras::Binding binding = converter::keras::bind(source, given);
  binding.renumber(arrange_tensors(source, binding.hints, converter::TrainingState::keep).positions);
  return binding;
}

}  // namespace weightmap::test
