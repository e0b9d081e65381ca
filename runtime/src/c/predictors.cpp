// Predictors, and the states of streams.
#include "runtime/src/c/arrays.h"

using namespace weightmap;
using namespace weightmap::c;

struct weightmap_predictor {
  weightmap_options options;
  Predictor predictor;
};

weightmap_error* weightmap_predictor_new(const weightmap_model* model, const weightmap_options* options,
                                         weightmap_predictor** result) {
  return produce(result, [&] {
    const weightmap_options chosen = or_defaults(options);
    return new weightmap_predictor{chosen, Predictor(given(model, "model")->model, chosen.predict)};
  });
}

weightmap_error* weightmap_predictor_run(weightmap_predictor* predictor, const weightmap_array* inputs, size_t count,
                                         weightmap_outputs** result) {
  return produce(result, [&] {
    Predictor& runner = given(predictor, "predictor")->predictor;
    const GivenArrays arrays(inputs, count);
    const RunOptions limits = predictor->options.limits();
    return new weightmap_outputs(arrays.are_named() ? runner.run_named(arrays.named(), limits)
                                                    : runner.run(arrays.unnamed(), limits));
  });
}

void weightmap_predictor_reset(weightmap_predictor* predictor) {
  if (predictor != nullptr) predictor->predictor.reset();
}

void weightmap_predictor_free(weightmap_predictor* predictor) { delete predictor; }

weightmap_error* weightmap_state_new(weightmap_state** result) {
  return produce(result, [] { return new weightmap_state; });
}

weightmap_error* weightmap_predictor_take_state(weightmap_predictor* predictor, weightmap_state** result) {
  return produce(result, [&] { return new weightmap_state{given(predictor, "predictor")->predictor.take_state()}; });
}

weightmap_error* weightmap_predictor_put_state(weightmap_predictor* predictor, const weightmap_state* state) {
  return guarded([&] { given(predictor, "predictor")->predictor.put_state(given(state, "state")->state); });
}

weightmap_error* weightmap_state_to_bytes(weightmap_state* state, weightmap_string* result) {
  return produce(result, [&] {
    state->bytes = given(state, "state")->state.to_bytes();
    return weightmap_string{reinterpret_cast<const char*>(state->bytes.data()), state->bytes.size()};
  });
}

weightmap_error* weightmap_state_from_bytes(const void* data, size_t size, weightmap_state** result) {
  return produce(result, [&] { return new weightmap_state{PredictorState::from_bytes(bytes_at(data, size))}; });
}

void weightmap_state_free(weightmap_state* state) { delete state; }
