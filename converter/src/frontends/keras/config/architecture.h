// A Keras model in one form, whichever generation wrote its config.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/frontends/keras/config/release.h"
#include "converter/src/io/json/json.h"

namespace weightmap::converter::keras {

inline constexpr std::size_t kMaxModelNesting = 64;  ///< Of models, wrappers and cells together.

/// The options that can hold an activation, between spaces.
inline constexpr std::string_view kActivationOptions = "activation recurrent_activation inner_activation";

struct Definition;

using LayerId = std::size_t;  ///< Position in `Architecture::layers`.

inline constexpr std::int64_t kAnyLength = -1;

/// A tensor's shape as the config has it, with `kAnyLength` for None.
using RecordedShape = std::vector<std::int64_t>;

/// One result of a call in the same graph. Results are counted flat, as `Graph::outputs` are.
struct TensorRef {
  std::size_t call = 0;
  std::size_t output = 0;
};

struct Argument {
  enum class Kind {
    tensor,
    constant,  ///< `value`: null, a bool, a number, a string, or nested lists of those. Dtypes are strings.
    list,      ///< `items`, of which at least one is no plain constant.
    dict,      ///< `items` under `keys`, sorted by key as Keras flattens them.
    slice,     ///< `items` are start, stop and step.
    ellipsis,
    unknown,  ///< Some other serialised object, in `value`.
  };
  Kind kind = Kind::constant;
  TensorRef tensor;
  /// Of a tensor, in Keras 3. In a Sequential it is the shape that the called layer was first built for.
  std::optional<RecordedShape> shape;
  json::Value value;  ///< Of a tensor, the name of its dtype in Keras 3.
  std::string dtype;  ///< Of a constant that was an array or tensor, where the config says.
  std::vector<Argument> items;
  std::vector<std::string> keys;
};

struct Keyword {
  std::string name;
  Argument value;
};

/// One use of a layer. An InputLayer has one call, without arguments.
///
/// A layer's inputs are `args[0]`: a tensor, or a list or dict of them. Before Keras 3 there is no other positional
/// argument, except that a TensorFlowOpLayer has one per operand, constants included. An RNN or Bidirectional has
/// its initial state in the keyword `initial_state` and never among its inputs.
struct Call {
  LayerId layer = 0;
  std::vector<Argument> args;
  std::vector<Keyword> kwargs;
  std::size_t number = 0;  ///< Orders a layer's calls as they were made.

  [[nodiscard]] const Argument* keyword(std::string_view name) const;
};

struct ModelPort {
  std::string name;  ///< The key in a dict of inputs or outputs, else the layer's name. Unique among its kind.
  TensorRef tensor;
  std::string alias{};  ///< Its key in a SavedModel's signature, where that differs.
};

/// The inside of a Sequential or Functional model.
struct Graph {
  std::vector<LayerId> layers;    ///< As the config lists them, without any InputLayer that we had to supply.
  std::vector<Call> calls;        ///< Those that the outputs need, and the inputs; each after all that it uses.
  std::vector<ModelPort> inputs;  ///< Flattened in Keras's order. Each is the call of an InputLayer.
  /// Likewise. Where `last_call_is_output`, the model yields every result of that call, not just the first.
  std::vector<ModelPort> outputs;
  bool last_call_is_output = false;  ///< A Sequential.
  /// Its one input was not declared, and has the shape of the first batch that it saw.
  bool input_shape_was_observed = false;
};

struct Weight {
  /// The same in every generation, and the attribute that holds it in tf.keras: "kernel", "bias", "gamma",
  /// "moving_variance", "depthwise_kernel", "embeddings". Only Keras 1's separate gates ("W_i", "U_i", "b_i" and so
  /// on) have roles of their own.
  std::string role;
  std::string name;       ///< The last part of the tensor's name. Mostly the role.
  bool trainable = true;  ///< As created, whether or not the layer is frozen.
  /// What the config tells, with `kAnyLength` elsewhere; nothing if not even the rank is known.
  std::optional<std::vector<std::int64_t>> shape;
  std::optional<std::size_t> tensor;                           ///< Position in `Source::tensors`, once bound.
  std::optional<std::vector<std::int64_t>> alternative_shape;  ///< Another that Keras loads into this weight.
  bool may_be_absent = false;  ///< An option that some releases do not save can remove it.

  [[nodiscard]] bool accepts(std::span<const std::int64_t> found) const;
};

/// Which other layers a class holds.
enum class Holds {
  nothing,
  layer,        ///< The part "layer".
  directions,   ///< The parts "forward_layer" and "backward_layer".
  cell,         ///< The part "cell".
  cells,        ///< Several parts "cells".
  own_cell,     ///< No part: the layer has its cell's options and weights as its own.
  projections,  ///< The parts "query", "key", "value" and "attention_output", which the config does not list.
};

/// A layer held by another, other than in a graph.
struct Part {
  std::string role;  ///< See `Holds`. A layer that serves as another's activation is its part "activation".
  LayerId layer = 0;
};

struct StoredVocabulary;

struct Layer {
  enum class Kind {
    builtin,  ///< A class that Keras ships, as far as the config shows. `class_name` is Keras 3's where it has one.
    model,    ///< "Sequential" or "Functional", with `graph`.
    /// A Keras 3 operation, by its class ("Add", "GetItem"); or "TFOpLambda", "SlicingOpLambda", "InstanceMethod"
    /// and the like, with the options `function`, or "TensorFlowOpLayer", with `node_def`.
    operation,
    custom,  ///< The user's class, subclassed models included.
  };
  Kind kind = Kind::builtin;
  std::string name;
  std::string class_name;
  std::string saved_class_name;  ///< As in the config.
  std::string dtype;             ///< A dtype or policy: "float32", "mixed_float16", "int8_from_float32", or empty.
  bool trainable = true;
  bool marked_shared = false;  ///< The config says that it has a copy elsewhere. The copy may lack the mark.

  /// The rest of the config, an object under Keras 3's keys, with tuples as lists and built-in activations as
  /// strings. Only what cannot affect a prediction is removed: initialisers, regularisers, constraints, and an input
  /// shape on anything but an InputLayer (`batch_shape`, null if unknown). Absent options stay absent, except where
  /// an old generation's default differs from Keras 3's: then the old default is written out.
  json::Value options;

  Holds holds = Holds::nothing;
  std::vector<Part> parts;
  /// Of a model, a Pipeline or a FeatureSpace. The last two do not have `weights_known`: their layers are bound too,
  /// but have no say in the names and order of tensors.
  std::optional<Graph> graph;

  /// Its own, as Keras creates them.
  std::vector<Weight> weights;
  /// False where the config cannot tell which weights there are. Binding then lists in `weights` what the file has.
  bool weights_known = true;
  /// The names, between spaces, of further weights that it may have and that only training reads.
  std::string_view spare_weights;
  /// Its entry in the config, if it can be read more fully once it is bound: see binding/adopted_weights.h.
  json::Value deferred_entry;
  std::shared_ptr<const StoredVocabulary> vocabulary{};  ///< Once bound, if the source has it outside the config.

  /// Why the layer, or for a model its calls, could not be understood. If not empty, it must not be lowered.
  std::string problem;

  /// The expression that the user gave it, which then counts instead of its class and any `problem`.
  std::shared_ptr<const Definition> definition;

  [[nodiscard]] const Weight* weight(std::string_view role) const;
  [[nodiscard]] std::optional<LayerId> part(std::string_view role) const;
  /// The 2 in "Conv2D".
  [[nodiscard]] std::int64_t spatial_rank() const;
};

struct Architecture {
  Release release;
  /// The model itself comes first. A layer that is shared across nested models appears once in each, and both
  /// copies are bound.
  std::vector<Layer> layers;
  /// By the name that `Layer::options` have for them.
  std::map<std::string, std::shared_ptr<const Definition>, std::less<>> defined_activations;
  std::set<std::string> matched_definitions;

  [[nodiscard]] const Layer& root() const { return layers.front(); }
};

/// The tensors in an argument, in Keras's flattening order.
std::vector<TensorRef> tensors_in(const Argument& argument);

}  // namespace weightmap::converter::keras
