// LocallyConnected: a convolution with a kernel of its own for each cell of the output.
#include <algorithm>

#include "converter/src/frontends/keras/layers/activations.h"
#include "converter/src/frontends/keras/layers/channels.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/frontends/keras/layers/windows.h"
#include "converter/src/graph/derived.h"
#include "converter/src/operators/patches.h"

namespace weightmap::converter::lowering {
namespace {

/// Which inputs each cell of the output reads. Implementation 1 stores its kernel as [cell, tap and channel, filter],
/// and the destinations below put the elements of the others in that order. A layer of one axis has a height of 1.
struct Connections {
  struct Axis {
    std::int64_t input = 1;
    std::int64_t output = 1;
    std::int64_t size = 1;
    std::int64_t stride = 1;
    std::int64_t before = 0;

    /// Where a window starts in the input, which may be in the padding.
    [[nodiscard]] std::int64_t start(std::int64_t cell) const { return cell * stride - before; }
    [[nodiscard]] std::int64_t first_tap(std::int64_t cell) const { return std::max<std::int64_t>(-start(cell), 0); }
    [[nodiscard]] std::int64_t taps(std::int64_t cell) const {
      return std::min(size, input - start(cell)) - first_tap(cell);
    }
  };

  Axis height;
  Axis width;
  std::int64_t channels = 0;
  std::int64_t filters = 0;
  bool channels_first = false;

  [[nodiscard]] std::int64_t cells() const { return height.output * width.output; }
  [[nodiscard]] Shape kernel_shape() const {
    return {cells(), element_count({height.size, width.size, channels}), filters};
  }

  [[nodiscard]] std::int64_t place(std::int64_t cell, std::int64_t row_tap, std::int64_t column_tap,
                                   std::int64_t channel, std::int64_t filter) const {
    if (row_tap < 0 || row_tap >= height.size || column_tap < 0 || column_tap >= width.size) return -1;
    return (((cell * height.size + row_tap) * width.size + column_tap) * channels + channel) * filters + filter;
  }

  /// Splits a position among `cell_count` cells of `depth` channels, in the layer's `data_format`.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> cell_and_channel(std::int64_t position, std::int64_t cell_count,
                                                                       std::int64_t depth) const {
    if (channels_first) return {position % cell_count, position / cell_count};
    return {position / depth, position % depth};
  }

  /// Implementation 2 has a weight from every input to every output, and masks most of them.
  [[nodiscard]] Destination from_full_matrix() const {
    return [*this](std::size_t, std::int64_t position) {
      const std::int64_t outputs = cells() * filters;
      const auto [source, channel] = cell_and_channel(position / outputs, height.input * width.input, channels);
      const auto [cell, filter] = cell_and_channel(position % outputs, cells(), filters);
      return place(cell, source / width.input - height.start(cell / width.output),
                   source % width.input - width.start(cell % width.output), channel, filter);
    };
  }

  /// For each cell, and for the end, how many taps of the cells before it lie inside the input.
  [[nodiscard]] Integers taps_before() const {
    Integers sums{0};
    for (std::int64_t cell = 0; cell < cells(); ++cell) {
      sums.push_back(sums.back() + height.taps(cell / width.output) * width.taps(cell % width.output));
    }
    return sums;
  }

  /// Implementation 3 lists the weights that are not masked, by output and then by input.
  [[nodiscard]] Destination from_sparse_matrix(const Integers& sums) const {
    return [*this, sums](std::size_t, std::int64_t position) {
      const std::int64_t per_filter = sums.back() * channels;
      const std::int64_t per_tap = channels_first ? channels : channels * filters;
      const std::int64_t among_cells = channels_first ? position % per_filter : position;
      const std::int64_t cell = std::ranges::upper_bound(sums, among_cells / per_tap) - sums.begin() - 1;
      const std::int64_t taps = sums[cell + 1] - sums[cell];
      const std::int64_t in_cell = among_cells - sums[cell] * per_tap;
      const auto [tap, channel] = cell_and_channel(in_cell % (taps * channels), taps, channels);
      const std::int64_t column = cell % width.output;
      return place(cell, height.first_tap(cell / width.output) + tap / width.taps(column),
                   width.first_tap(column) + tap % width.taps(column), channel,
                   channels_first ? position / per_filter : in_cell / (taps * channels));
    };
  }
};

/// Keras centres a window with `same` padding on its cell, whatever the stride.
Value local_patches(const Value& x, Window window, Connections& connections) {
  Lengths before(x.shape.size(), 0);
  Lengths after = before;
  for (std::int64_t i = 0; i < std::ssize(window.size); ++i) {
    Connections::Axis& axis = i + 1 == std::ssize(window.size) ? connections.width : connections.height;
    axis = {.input = Length(x, i + 1).fixed(), .size = window.size[i], .stride = window.strides[i]};
    axis.before = window.same ? axis.size / 2 : 0;
    axis.output = (axis.input - (window.same ? 1 : axis.size)) / axis.stride + 1;
    before[i + 1] = axis.before;
    after[i + 1] = window.same ? std::max<std::int64_t>(axis.start(axis.output - 1) + axis.size - axis.input, 0) : 0;
  }
  window.same = false;
  return extract_patches(pad(x, before, after), window);
}

Value gathered_kernel(LayerCall& call, const Connections& connections, const Shape& inputs, const Shape& outputs) {
  const Shape shape = connections.kernel_shape();
  if (call.options.take("implementation") == 2) {
    const SourceTensor& full = call.source("kernel", joined(inputs, outputs));
    return call.derive("local_kernel", scattered({full}, shape, connections.from_full_matrix()));
  }
  if (call.source("kernel", {kUnknown}).shape.front() < connections.cells()) refuse("its kernel is too small");
  const Integers sums = connections.taps_before();
  const SourceTensor& sparse =
      call.source("kernel", {element_count({sums.back(), connections.channels, connections.filters})});
  return call.derive("local_kernel", scattered({sparse}, shape, connections.from_sparse_matrix(sums)));
}

void locally_connected_weights(WeightList& list) {
  list.add("kernel");
  list.add_bias(std::nullopt);
}

KerasTensors locally_connected(LayerCall& call) {
  call.options.expect_off({"dilation_rate"});
  const Window window = read_convolution_window(call);
  const Channels channels(call.options);
  const std::int64_t filters = call.options.count("filters");
  const std::int64_t implementation = call.options.count("implementation", 1);
  const bool use_bias = call.options.flag("use_bias", true);
  const Activation activation = read_activation(call);
  if (implementation > 3) call.options.refuse_option("implementation");
  if (window.before.front() != 0 || (window.same && implementation == 1)) call.options.refuse_option("padding");
  const Value given = call.finish_options().only_float();
  const std::int64_t rank = call.layer.spatial_rank();
  given.expect_rank(rank + 2);
  const Value x = channels.to_last(given);

  Connections connections{.channels = Length(x, -1).fixed(), .filters = filters, .channels_first = channels.first()};
  Value patches = local_patches(x, window, connections);
  const Shape cells(patches.shape.begin() + 1, patches.shape.end() - 1);
  const Shape outputs = channels.first() ? joined({filters}, cells) : joined(cells, {filters});
  Value kernel;
  if (implementation == 1) {
    kernel = call.weight("kernel", connections.kernel_shape());
    if (channels.first()) {
      const Value by_channel = move_axis(split_axis(patches, -1, {element_count(window.size), x.length(-1)}), -1, -2);
      patches = merge_axes(by_channel, rank + 1, 2);
    }
  } else {
    kernel = gathered_kernel(call, connections, {given.shape.begin() + 1, given.shape.end()}, outputs);
  }
  const Value by_cell = matmul(move_axis(merge_axes(patches, 1, rank), 0, 1), kernel);
  Value y = channels.restore(split_axis(move_axis(by_cell, 0, 1), 1, as_lengths(cells)));
  // Under `channels_first` Keras reshapes the bias, rather than transposing it.
  if (use_bias) y = y + reshape(call.weight("bias", joined(cells, {filters})), as_lengths(outputs));
  return {activation.apply(y)};
}

}  // namespace

LayerClasses locally_connected_classes() {
  return {
      {.names = {"LocallyConnected1D", "LocallyConnected2D"},
       .weights = locally_connected_weights,
       .lower = locally_connected},
  };
}

}  // namespace weightmap::converter::lowering
