// One call of a Keras layer, as the function that lowers it sees it.
//
// Such a function reads the layer's options first and only then its inputs. Whatever it leaves unread, be it an
// option, a call argument or a weight, refuses the layer.
#pragma once

#include <functional>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/frontends/keras/config/architecture.h"
#include "converter/src/frontends/keras/layers/arguments.h"
#include "converter/src/frontends/keras/layers/options.h"
#include "converter/src/graph/builder.h"
#include "converter/src/graph/refusal.h"

namespace weightmap::converter::lowering {

using keras::Generation;

/// What all the layers of a model share.
struct Context {
  const keras::Architecture& architecture;
  keras::Writer writer;  ///< The architecture's, or one of the releases that it may be.
  GraphBuilder& graph;
  /// Lowers a layer that another one holds. Throws `Blocked` if it is refused, having noted why.
  std::function<Results(keras::LayerId, Arguments)> lower_inner;
  bool fixed_batch = false;   ///< An input declares the size of the batch.
  int distributed_depth = 0;  ///< How many TimeDistributed layers enclose the current one.
  std::set<const keras::Layer*> stateful_layers{};
  std::string misfit{};  ///< As `Lowered::misfit`.
};

class LayerCall {
 public:
  /// Refuses a layer that is not one of Keras's own, or is quantised.
  LayerCall(Context& model_context, const keras::Layer& called, Arguments call_arguments);

  Context& context;
  const keras::Layer& layer;
  GraphBuilder& graph;
  Options options;
  Arguments arguments;

  [[nodiscard]] const keras::Writer& writer() const { return context.writer; }
  [[nodiscard]] Generation generation() const { return writer().generation; }
  /// Whether this release of Keras or a later one wrote the file. One that gives no version counts as the last of
  /// its generation.
  [[nodiscard]] bool since(int major, int minor, int patch = 0) const;
  /// The 2 in "Conv2D".
  [[nodiscard]] std::int64_t spatial_rank() const;

  /// These three end the reading of options, and throw `Blocked` if the inputs could not be lowered.
  std::vector<Tensor*> tensors();
  Tensor& tensor();
  /// The only input, as a float.
  Value input();
  /// Those in an argument, where an array that the config holds counts as one too.
  std::vector<Tensor*> tensors_in(const Operand& operand);
  /// The length of an axis of the only input, for use while options are still being read.
  std::int64_t peek_length(std::int64_t axis);
  /// The only input as the result of a layer that does nothing but make it a float.
  Tensor unchanged();
  /// The mask that the layer applies to input `position`: the call's `mask` argument, or else the tensor's own.
  std::optional<Value> mask(std::size_t position = 0);
  /// The mask of the first input that a layer hands on to its output, which need not be the one that it applies.
  std::optional<Value> mask_to_pass_on();

  /// The float tensor in that role, which must fit `shape`; `kUnknown` fits any length.
  const SourceTensor& source(std::string_view role, const Shape& shape);
  const SourceTensor& source(std::string_view role);
  Value weight(std::string_view role, const Shape& shape);
  std::optional<Value> weight_if(bool present, std::string_view role, const Shape& shape);
  Value derive(const std::string& role, SourceTensor tensor) { return graph.derived(&layer, role, std::move(tensor)); }
  /// Declares weights, separated by spaces, to have no effect on a prediction.
  void ignore_weights(std::string_view roles);
  void ignore_all_weights() { weights_read_.assign(weights_read_.size(), true); }

  [[nodiscard]] keras::LayerId part(std::string_view role) const;
  /// Has `read` take the options and weights of a layer that this one holds but does not simply call.
  void read_part(keras::LayerId id, const std::function<void(LayerCall&)>& read);

  void refuse_unread();

 private:
  std::size_t bound_tensor(std::string_view role);
  void refuse_unread_options();
  std::optional<Value> own_mask(std::size_t position);

  std::vector<bool> weights_read_;
  std::list<Tensor> arrays_;
};

/// Refuses a layer that is the user's own or could not be read.
void refuse_foreign(const keras::Layer& layer);

/// Refuses a call that asks for the behaviour of training.
void refuse_training(Arguments& arguments);

}  // namespace weightmap::converter::lowering
