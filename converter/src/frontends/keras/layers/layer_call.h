// One call of a Keras layer, as the function that lowers it sees it.
//
// Such a function reads the layer's options, and then gets its inputs from `finish_options`. Whatever it leaves
// unread, be it an option, a call argument or a weight, refuses the layer.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/frontends/keras/layers/call_arguments.h"
#include "converter/src/frontends/keras/layers/layer_inputs.h"
#include "converter/src/frontends/keras/layers/layer_options.h"
#include "converter/src/graph/builder.h"
#include "converter/src/graph/refusal.h"

namespace weightmap::converter::lowering {

namespace quirk = keras::quirk;

/// What all the layers of a model share.
struct ModelContext {
  const keras::Architecture& architecture;
  keras::Quirks& quirks;  ///< Of the architecture's release, or of one that it may be.
  GraphBuilder& graph;
  /// Lowers a layer that another one holds. Throws `Blocked` if it is refused, having noted why.
  std::function<KerasTensors(keras::LayerId, CallArguments)> lower_inner;
  bool fixed_batch = false;   ///< An input declares the size of the batch.
  int distributed_depth = 0;  ///< How many TimeDistributed layers enclose the current one.
  std::set<const keras::Layer*> stateful_layers{};
  std::string misfit{};  ///< As `Lowered::misfit`.
};

class LayerCall {
 public:
  /// Refuses a layer that is not one of Keras's own, or is quantised.
  LayerCall(ModelContext& model_context, const keras::Layer& called, CallArguments call_arguments);
  LayerCall(const LayerCall&) = delete;
  LayerCall& operator=(const LayerCall&) = delete;

  ModelContext& context;
  const keras::Layer& layer;
  GraphBuilder& graph;
  LayerOptions options;
  CallArguments arguments;

  /// Whether the release that wrote the model has that behaviour.
  [[nodiscard]] bool has(keras::Quirk behaviour) const { return context.quirks.has(behaviour); }

  /// Refuses any option that has not been read, and only then gives access to the inputs. If an earlier layer was
  /// refused there are none, and this throws `Blocked`; the order lets such a layer still report its own options.
  LayerInputs& finish_options();
  /// The length of an axis of the only input, or `kUnknown`, for use while options are still being read.
  std::int64_t peek_length(std::int64_t axis);

  /// The float tensor in that role, which must fit `shape`; `kUnknown` fits any length.
  const SourceTensor& source(std::string_view role, const Shape& shape);
  const SourceTensor& source(std::string_view role);
  /// With its LoRA factors multiplied and added, where the file has them apart.
  Value weight(std::string_view role, const Shape& shape);
  std::optional<Value> weight_if(bool present, std::string_view role, const Shape& shape);
  Value derive(const std::string& role, SourceTensor tensor) { return graph.derived(&layer, role, std::move(tensor)); }
  /// Declares a weight to have no effect on a prediction.
  void ignore_weight(std::string_view role);
  void ignore_all_weights() { weights_read_.assign(weights_read_.size(), true); }

  [[nodiscard]] keras::LayerId part(std::string_view role) const;
  /// Lowers a layer that this one holds, for one input.
  KerasTensors call_part(keras::LayerId id, KerasTensor input);
  /// Has `read` take the options and weights of a layer that this one holds but does not simply call.
  void read_part(keras::LayerId id, const std::function<void(LayerCall&)>& read);

  void refuse_unread();

 private:
  std::size_t bound_tensor(std::string_view role);

  LayerInputs inputs_;
  std::vector<bool> weights_read_;
};

/// Refuses a layer that is the user's own or could not be read.
void refuse_foreign(const keras::Layer& layer);

/// Refuses a call that asks for the behaviour of training.
void refuse_training(CallArguments& arguments);

}  // namespace weightmap::converter::lowering
