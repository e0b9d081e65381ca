#include "converter/src/frontends/tensorflow/lower.h"

#include "converter/src/frontends/tensorflow/advice.h"
#include "converter/src/frontends/tensorflow/attempt.h"

namespace weightmap::converter::lowering::tf {

LoweredGraph lower_graph(Program& program, const GraphOptions& options) {
  Attempt attempt(program, options);
  LoweredGraph result{.lowered = attempt.finish()};
  const std::optional<Ports>& ports = attempt.ports();
  if (ports && result.lowered.reasons.empty()) {
    if (ports->signature != nullptr) result.signature = ports->signature->name;
    result.notes = ports->notes;
    result.other_floats = attempt.other_floats();
    result.wav_inputs = attempt.wav_inputs();
    result.sample_rate = attempt.sample_rate();
    return result;
  }
  if (std::string choices = choices_text(program, options, attempt); !choices.empty()) {
    result.lowered.reasons.push_back(std::move(choices));
  }
  try {
    result.working_options = find_working_options(program, options, attempt);
  } catch (const Error& error) {
    // The search looks at nodes that the refused lowering did not, and one of those may be damaged.
    if (!leaves_weights(error)) throw;
  }
  return result;
}

}  // namespace weightmap::converter::lowering::tf
