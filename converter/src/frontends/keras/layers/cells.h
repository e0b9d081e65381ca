#pragma once

#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/operators/network.h"

namespace weightmap::converter::lowering {

void cell_weights(WeightList& list);
void convolutional_cell_weights(WeightList& list);
/// Writes out the default of `reset_after`, where it is not that of Keras 3.
void upgrade_gru(keras::Layer& layer, const keras::Release& release);

/// Reads the options and weights of a SimpleRNN, GRU or LSTM, of its cell or of its cuDNN form, for inputs of
/// `features`. Leaves the options that concern the sequence unread.
Recurrence read_cell(LayerCall& call, std::int64_t features);
/// The same for a ConvLSTM, whose `data_format` the caller reads.
Recurrence read_convolutional_cell(LayerCall& call, std::int64_t features, bool channels_first);

}  // namespace weightmap::converter::lowering
