// Every way in which the meaning of a layer depends on the release of Keras. docs/layers.md tells users of them.
//
// Layers never look at a version. They ask `Quirks::has`, which notes what was asked.
#pragma once

#include <algorithm>
#include <set>
#include <utility>

#include "converter/src/frontends/keras/config/release.h"

namespace weightmap::converter::keras {

/// Tells whether a release has some behaviour.
using Quirk = bool (*)(const Release&);

/// The behaviour of one release, with a record of which parts of it a model has depended on.
class Quirks {
 public:
  explicit Quirks(Release release) : release_(std::move(release)) {}

  bool has(Quirk quirk) {
    asked_.insert(quirk);
    return quirk(release_);
  }

  /// Whether `other` would have given the same answer to every question so far.
  [[nodiscard]] bool agree_with(const Release& other) const {
    return std::ranges::all_of(asked_, [&](Quirk quirk) { return quirk(other) == quirk(release_); });
  }

 private:
  Release release_;
  std::set<Quirk> asked_;
};

namespace quirk {

inline bool always(const Release& /*release*/) { return true; }
inline bool never(const Release& /*release*/) { return false; }

namespace detail {
inline bool keras1(const Release& r) { return r.generation == Generation::keras1; }
inline bool keras2(const Release& r) { return r.generation == Generation::keras2; }
inline bool multi_backend(const Release& r) { return r.generation < Generation::tf_keras; }
inline bool tf_keras(const Release& r) { return r.generation == Generation::tf_keras; }
inline bool keras3(const Release& r) { return r.generation == Generation::keras3; }
/// TensorFlow is the default.
inline bool on_tensorflow(const Release& r) { return r.backend.empty() || r.backend == "tensorflow"; }
/// Also false for a config without a version that a later release may have written.
inline bool surely_before_3_3(const Release& r) { return !r.since(3, 3) && !r.version_is_assumed; }
}  // namespace detail

// ---- Calls and models

/// A `.keras` or `.weights.h5` file does not name its backend.
inline bool backend_is_unknown(const Release& r) { return r.backend.empty(); }
/// `ops.add` takes an addend with one long axis for a bias, and adds it along the last axis if that has its length,
/// or else along axis 1. So it misplaces the bias of a `channels_first` convolution with as many filters as columns.
inline bool add_guesses_bias_axis(const Release& r) { return r.since(3, 7) && detail::on_tensorflow(r); }
/// `ops.dot_product_attention` multiplies its scores by themselves, and not by its scale.
inline bool attention_operator_squares_scores(const Release& r) { return !r.since(3, 7) && detail::on_tensorflow(r); }
/// An operation in the config is one of `keras.ops`, under the name of its class.
inline bool saves_keras_operations(const Release& r) { return detail::keras3(r); }
/// A layer computes in its dtype. Before tf.keras, that is only the dtype of the input that it would create.
inline bool layer_computes_in_its_dtype(const Release& r) { return !detail::multi_backend(r); }
/// A layer with nothing to do returns the very tensor that it was given, so the two share one mask from then on.
inline bool idle_layer_returns_its_input(const Release& r) { return detail::keras3(r); }
/// A nested model works on the caller's tensors. Otherwise it has its own, whose masks a `mask` argument replaces.
inline bool nested_model_shares_tensors(const Release& r) { return detail::keras3(r); }
/// From TensorFlow 2.2 a model casts what it is given to its input's dtype, and adds or drops a last axis of 1.
inline bool model_conforms_inputs(const Release& r) { return !detail::multi_backend(r) && r.since(2, 3); }
/// TensorFlow 1.14 gives no mask to the first layer of a Sequential without an input shape. Its successors up to 2.1
/// do, but state the same version.
inline bool unbuilt_sequential_may_drop_mask(const Release& r) { return detail::tf_keras(r) && !r.since(2, 3); }

// ---- Definitions

/// tf.keras states the same version from TensorFlow 1.13 to 2.1, and Keras 2.3 runs on either.
inline bool may_run_on_tensorflow1(const Release& r) { return detail::multi_backend(r) || !r.since(2, 3); }
/// A Lambda that returns an input as it is keeps that tensor's mask. Earlier releases copy the tensor.
inline bool lambda_may_return_its_input(const Release& r) { return !detail::multi_backend(r) && r.since(2, 3); }
/// `K.batch_dot` has its first form. Keras 2.2.5 and TensorFlow 2.1 may have either.
inline bool batch_dot_is_surely_matmul(const Release& r) { return detail::multi_backend(r) && !r.since(2, 2, 5); }

// ---- Masks

/// An input's mask is supplied only to a call with one tensor argument, so not beside an initial state. Otherwise it
/// is supplied unless the call has a `mask` argument.
inline bool mask_needs_lone_tensor_argument(const Release& r) { return detail::keras3(r); }
/// A mask that is given as an argument, and not the input's own, goes on to the next layer.
inline bool mask_argument_is_passed_on(const Release& r) { return !detail::keras3(r) || r.since(3, 11); }
/// `mask=None` hides the input's mask from the following layers too.
inline bool mask_none_is_passed_on(const Release& r) { return !detail::keras3(r) && r.since(2, 3); }
/// A layer with a list of inputs looks for a mask on the list itself, and so passes none on.
inline bool list_input_ends_mask(const Release& r) { return r.since(3, 0) && !r.since(3, 4); }
/// A merged step is real if it is in any input, rather than in all, and masked operands are skipped.
inline bool merge_unites_masks(const Release& r) { return r.since(3, 4); }
/// Identity, Rescaling and Normalization support masking.
inline bool preprocessing_keeps_mask(const Release& r) { return detail::keras3(r); }
/// Up to TensorFlow 2.4, ReLU misspells `supports_masking`.
inline bool relu_keeps_mask(const Release& r) { return !detail::tf_keras(r) || r.since(2, 5); }
/// The Softmax layer takes a mask.
inline bool softmax_uses_mask(const Release& r) { return r.since(2, 4); }
/// A masked softmax is multiplied by its mask, so a row that is wholly masked gives zeros.
inline bool softmax_zeroes_masked(const Release& r) { return r.since(3, 10); }
/// GroupNormalization leaves masked positions out of its statistics.
inline bool group_normalization_uses_mask(const Release& r) { return !detail::keras3(r); }

// ---- Activations. Before a name is built in, it can only be a function of the user's, which may compute anything.

inline bool has_keras2_activations(const Release& r) { return !detail::keras1(r); }
inline bool has_tf_keras_activations(const Release& r) { return !detail::multi_backend(r); }
inline bool has_keras3_activations(const Release& r) { return detail::keras3(r); }
/// A function of `tf.math`, or its twin in `keras.backend` or `keras.ops`, is saved by its name.
inline bool takes_tensorflow_functions(const Release& r) { return !detail::keras1(r); }
/// Until then people wrote their own, often with tanh.
inline bool has_gelu(const Release& r) { return !detail::multi_backend(r) && r.since(2, 4); }
/// TensorFlow's LeakyRelu was once max(x, slope * x), which swaps the two sides if the slope is above 1.
inline bool leaky_relu_may_take_maximum(const Release& r) {
  return detail::on_tensorflow(r) && r.since(2, 1) && !r.since(2, 4);
}
/// The slope of `hard_sigmoid` is 1/6 rather than 0.2.
inline bool hard_sigmoid_is_gentler(const Release& r) { return detail::keras3(r); }

// ---- Dense layers and embeddings

/// Embedding and `take` clip an id to the table, so a negative one means row 0.
inline bool lookup_clips_ids(const Release& r) {
  return detail::keras3(r) && detail::on_tensorflow(r) && detail::surely_before_3_3(r);
}
/// Otherwise a negative id counts from the end, rather than being an error. It stays an error where the config has no
/// version and may come from a release that clips.
inline bool lookup_wraps_negative_ids(const Release& r) {
  return detail::keras3(r) && !(r.version_is_assumed && r.candidates.first < 3 && detail::on_tensorflow(r));
}
/// EinsumDense adds its bias with `ops.add`.
inline bool einsum_dense_calls_add(const Release& r) { return r.since(3, 10); }
/// Dot with `normalize` divides by at least 1e-7, rather than 1e-6.
inline bool dot_has_smaller_epsilon(const Release& r) { return detail::keras3(r); }
/// `batch_dot` has one batch axis. Earlier releases take all but the last two axes for the batch.
inline bool dot_has_one_batch_axis(const Release& r) { return r.since(2, 3); }

// ---- Convolutions and images

/// A kernel is stored as (out, in, size...) under `channels_first`, and that of a Conv1D has four axes.
inline bool kernel_follows_data_format(const Release& r) { return detail::keras1(r); }
/// The kernel of a depthwise convolution is named "kernel".
inline bool depthwise_kernel_has_plain_name(const Release& r) { return detail::keras3(r); }
/// With a dilation, a depthwise convolution applies its stride to each of the dilation's sub-grids.
inline bool depthwise_misapplies_stride_with_dilation(const Release& r) { return !r.since(2, 12); }
/// Average pooling repeats the edge into uneven `same` padding, and bicubic resizing has another kernel.
inline bool resamples_as_torch(const Release& r) { return r.backend == "torch"; }
/// Theano convolves where the other backends correlate.
inline bool kernels_are_flipped(const Release& r) { return r.backend == "theano"; }
/// Where `same` padding cannot be equal on both sides, the backend may split it otherwise than TensorFlow.
inline bool uneven_padding_may_differ(const Release& r) { return r.backend == "theano" || r.backend == "cntk"; }
/// Bilinear UpSampling2D samples at half-pixel centres. That came with TensorFlow 1.15, which is also the first
/// tf.keras to save the interpolation.
inline bool upsampling_centres_pixels(const Release& r) { return !detail::multi_backend(r); }
/// Before that, a layer of such a name is the user's own or that of TensorFlow Addons, which cuts other windows.
inline bool has_adaptive_pooling(const Release& r) { return r.since(3, 13); }
/// Resizing with `pad_to_aspect_ratio` pads as documented.
inline bool resizing_pads_correctly(const Release& r) { return r.since(3, 12); }
/// The image layers default to training=True, which is saved with the call but which `predict` overrides.
inline bool image_layers_default_to_training(const Release& r) { return detail::keras3(r); }
/// Some releases count a random generator's state among an augmentation layer's weights.
inline bool augmentation_may_have_weights(const Release& r) { return detail::tf_keras(r); }
/// Outside training RandomCrop crops to the target's proportions and then resizes, rather than the other way round.
inline bool random_crop_crops_first(const Release& r) { return r.since(2, 7); }
/// Outside training RandomCrop follows neither the earlier rule nor the later one.
inline bool random_crop_is_in_transition(const Release& r) { return r.since(3, 6) && !r.since(3, 8); }
/// Outside training RandomCrop does nothing.
inline bool random_crop_is_idle(const Release& r) { return r.since(3, 8); }
/// TensorFlow's periodic window of an odd length is the symmetric one.
inline bool odd_windows_are_symmetric(const Release& r) { return detail::on_tensorflow(r); }

// ---- Normalisation

/// BatchNormalization of images calls `fused_batch_norm`, which up to TensorFlow 2.11 has a least epsilon.
inline bool fused_norm_raises_epsilon(const Release& r) {
  return detail::on_tensorflow(r) && r.since(2, 2) && !r.since(2, 12);
}
/// It does so for five axes too.
inline bool batch_norm_fuses_volumes(const Release& r) { return r.since(2, 6); }
/// Keras 2.2.0 recognises the channels only by a positive axis.
inline bool batch_norm_fuses_negative_axis(const Release& r) { return r.since(2, 2, 1); }
/// Multi-backend Keras fuses `channels_first` only on a GPU.
inline bool batch_norm_fuses_channels_first(const Release& r) { return !detail::multi_backend(r); }
/// UnitNormalization divides by at least 1e-12, rather than 1e-6.
inline bool unit_norm_has_smaller_epsilon(const Release& r) { return r.since(3, 6); }
/// SpectralNormalization casts its layer's result to the type of its input.
inline bool spectral_norm_keeps_dtype(const Release& r) { return detail::keras3(r); }
/// On a Keras tensor, `ops.normalize` takes its axis for the order of the norm, and its order for the axis.
inline bool normalize_swaps_axis_and_order(const Release& r) { return !r.since(3, 1); }
/// Normalization gives an input of one axis a second one.
inline bool normalization_expands_vectors(const Release& r) { return !r.since(2, 6); }

// ---- Vocabularies and categories

/// A lookup's table has entries for the mask and the unknown token. TensorFlow 2.1 and 2.2 give neither one.
inline bool table_holds_special_tokens(const Release& r) { return r.since(2, 4) && !r.since(2, 5); }
/// A lookup compares its input with the mask token, whatever its table says.
inline bool lookup_applies_mask_token(const Release& r) { return r.since(2, 5); }
/// With `num_oov_indices=0` an unknown token is an error, rather than the id -1.
inline bool lookup_rejects_unknown_tokens(const Release& r) { return r.since(2, 6); }
/// A lookup's `one_hot`, `multi_hot` and `count` are int64, though the config records floats.
inline bool lookup_counts_in_int64(const Release& r) { return detail::keras3(r) || !r.since(2, 4); }
/// Ids and counts have the layer's dtype if that is an integer type. Otherwise they are int64 and floats.
inline bool categories_have_layers_dtype(const Release& r) { return r.since(2, 8); }
/// The ids of a vector are counted as an example each, rather than all together.
inline bool lookup_expands_vectors(const Release& r) { return !r.since(2, 5); }
inline bool category_encoding_expands_vectors(const Release& r) { return !r.since(2, 6); }
/// An id outside `num_tokens` is an error, rather than counting for nothing.
inline bool category_encoding_checks_range(const Release& r) { return detail::tf_keras(r) && r.since(2, 5); }
/// `one_hot` in CategoryEncoding and Discretization adds an axis after a last one of 1, rather than replacing that.
inline bool one_hot_keeps_axis_of_one(const Release& r) { return r.since(3, 0) && !r.since(3, 4); }
/// Ids with more than two axes are counted along the second, in every layer as in CategoryEncoding.
inline bool counts_run_along_second_axis(const Release& r) { return r.since(3, 4); }
/// A Hashing without a salt saves a default one, which it did not use.
inline bool hashing_saves_unused_salt(const Release& r) { return !r.since(2, 6); }
/// In TensorFlow 2.4 and 2.5, Discretization puts a value on a boundary into the bin below it. Unlike 2.3, which
/// states the same version as 2.4, they add infinity as a last boundary.
inline bool bins_may_be_closed_above(const Release& r) { return !r.since(2, 6); }
/// In `fit`, `predict` and a FeatureSpace, though not in a direct call, Discretization first casts its input to its
/// dtype. Up to 3.11 that is int64 by default, where it gives ids.
inline bool discretization_casts_input(const Release& r) { return detail::keras3(r) && detail::on_tensorflow(r); }
/// Discretization's ids are floats if its dtype is.
inline bool bins_may_be_floats(const Release& r) { return detail::keras3(r); }
/// They are int32, whatever its dtype.
inline bool bins_are_int32(const Release& r) { return !r.since(2, 6) || r.since(3, 12); }

// ---- Recurrent layers and wrappers

/// An LSTM or GRU has a matrix for each gate, unless its `consume_less` is "gpu". A ConvLSTM always has.
inline bool gates_have_separate_weights(const Release& r) { return detail::keras1(r); }
/// `recurrent_activation` defaults to `hard_sigmoid`.
inline bool gates_default_to_hard_sigmoid(const Release& r) { return detail::multi_backend(r); }
/// In a ConvLSTM it does so for longer.
inline bool conv_lstm_defaults_to_hard_sigmoid(const Release& r) { return !detail::keras3(r); }
/// A ConvLSTM heeds `zero_output_for_mask`, which Bidirectional sets too.
inline bool conv_lstm_zeroes_masked_steps(const Release& r) { return detail::keras3(r); }
/// A GRU's `reset_after` defaults to true.
inline bool gru_defaults_to_reset_after(const Release& r) { return detail::keras3(r); }
/// A masked step outputs the state, not the previous output. They differ before the first real step, if the initial
/// state is not zero.
inline bool masked_step_outputs_state(const Release& r) { return !r.since(2, detail::tf_keras(r) ? 2 : 3); }
/// The states of stacked cells are listed first cell first. Earlier releases disagree.
inline bool stacked_states_are_in_order(const Release& r) { return r.since(2, 3); }
/// Bidirectional sets `zero_output_for_mask` on layers that return sequences, which no config of tf.keras shows.
inline bool bidirectional_zeroes_masked_steps(const Release& r) {
  return !detail::multi_backend(r) && r.since(2, 2, 4);
}
/// TimeDistributed loops over the steps, and so hands its layer no mask.
inline bool time_distributed_always_loops(const Release& r) { return detail::keras1(r); }
/// It does so only if the size of the batch is declared.
inline bool time_distributed_loops_over_fixed_batch(const Release& r) { return detail::keras2(r); }
/// It hands a mask of whole steps to a model that it wraps, where a Multiply, for one, applies it.
inline bool time_distributed_masks_models(const Release& r) { return detail::keras3(r); }
/// The mask that its layer makes becomes its own.
inline bool time_distributed_takes_inner_mask(const Release& r) { return !detail::keras3(r); }

// ---- MultiHeadAttention

/// It applies the masks of its query, key and value, and passes the query's on.
inline bool attention_uses_input_masks(const Release& r) { return r.since(2, 10); }
/// It takes the masks off the very tensors that it was given, so that no later layer sees them, and it reads the
/// query's mask from the tensor even where the call has a `query_mask`.
inline bool attention_consumes_masks(const Release& r) { return r.since(3, 8); }
/// It casts `attention_mask` to truth values, rather than using its numbers.
inline bool attention_casts_mask(const Release& r) { return r.since(3, 7); }
/// Where it can, it calls a fused kernel, in which a query that may attend to nothing attends to everything evenly.
inline bool attention_has_fused_path(const Release& r) { return r.since(3, 7); }

}  // namespace quirk
}  // namespace weightmap::converter::keras
