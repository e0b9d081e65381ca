#include "converter/src/frontends/keras/config/keras1.h"

#include <initializer_list>
#include <set>
#include <utility>

#include "converter/src/frontends/keras/config/words.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

constexpr Renaming kOptions[] = {
    {"nb_filter", "filters"},
    {"border_mode", "padding"},
    {"subsample", "strides"},
    {"subsample_length", "strides"},
    {"stride", "strides"},
    {"atrous_rate", "dilation_rate"},
    {"filter_length", "kernel_size"},
    {"pool_length", "pool_size"},
    {"length", "size"},
    {"bias", "use_bias"},
    {"p", "rate"},
    {"sigma", "stddev"},
    {"inner_activation", "recurrent_activation"},
    {"dropout_W", "dropout"},
    {"dropout_U", "recurrent_dropout"},
};

void rename(json::Value& options, std::string_view from, std::string_view to) {
  if (auto value = options.take(from)) options.set(to, std::move(*value));
}

void gather_kernel_size(json::Value& options, std::initializer_list<std::string_view> keys) {
  json::Array lengths;
  for (const std::string_view key : keys) {
    if (auto length = options.take(key)) lengths.push_back(std::move(*length));
  }
  if (!lengths.empty()) options.set("kernel_size", std::move(lengths));
}

/// Padding was a number, one or two numbers per axis, or a dict of sides.
void upgrade_padding(Layer& layer) {
  const json::Value padding = layer.options.at("padding");
  const auto pair = [](const json::Value& before, const json::Value& after) {
    return json::Value(json::Array{before.is_null() ? 0 : before, after.is_null() ? 0 : after});
  };
  const json::Value sides = pair(padding["left_pad"], padding["right_pad"]);
  if (layer.class_name == "ZeroPadding1D") {
    if (!padding.is_array()) layer.options.set("padding", padding.is_object() ? sides : pair(padding, padding));
    return;
  }
  json::Array axes;
  if (padding.is_object()) {
    axes = {pair(padding["top_pad"], padding["bottom_pad"]), sides};
  } else if (const json::Array& lengths = padding.as_array(); lengths.size() == 4) {
    axes = {pair(lengths[0], lengths[1]), pair(lengths[2], lengths[3])};
  } else {
    for (const json::Value& length : lengths) axes.push_back(pair(length, length));
  }
  layer.options.set("padding", std::move(axes));
}

}  // namespace

void upgrade_keras1_layer(Layer& layer) {
  json::Value& options = layer.options;
  for (const auto& [from, to] : kOptions) rename(options, from, to);
  gather_kernel_size(options, {"nb_row", "nb_col"});
  gather_kernel_size(options, {"kernel_dim1", "kernel_dim2", "kernel_dim3"});
  for (const std::string_view key : {"init", "inner_init", "forget_bias_init"}) options.take(key);

  if (layer.class_name == "Embedding") {
    options.take("dropout");
  } else {
    options.take("input_dim");
    options.take("input_length");
    rename(options, "output_dim", "units");
  }
  if (auto order = options.take("dim_ordering")) {
    if (!is_one_of(order->text(), {"tf", "th"}))
      fail(ErrorCode::unsupported, "unknown dim_ordering ", json::excerpt(*order));
    options.set("data_format", order->text() == "th" ? "channels_first" : "channels_last");
  }
  if (layer.class_name.ends_with("1D")) {
    for (const std::string_view key : {"kernel_size", "strides", "dilation_rate", "pool_size"}) {
      if (options[key].is_number()) options.set(key, json::Array{options[key]});
    }
  }
  if (auto mode = options.take("consume_less")) options.set("implementation", mode->text() == "gpu" ? 2 : 1);
  // The other modes normalise by the statistics of the batch or the sample, so they stay to be refused.
  if (layer.class_name == "BatchNormalization" && options["mode"] == 0) options.take("mode");
  if (options["shared_axes"] == json::Array{json::Value()}) options.set("shared_axes", {});
  if (layer.class_name.starts_with("ZeroPadding")) upgrade_padding(layer);
}

void infer_keras1_data_format(Architecture& architecture) {
  std::set<std::string, std::less<>> formats;
  for (const Layer& layer : architecture.layers) {
    if (layer.options["data_format"].is_string()) formats.insert(layer.options["data_format"].as_string());
  }
  // Without other evidence the default holds, which was Theano's order until Keras 1.1.
  const Version& version = architecture.release.version;
  if (formats.empty()) formats.insert(version.major == 1 && version.minor == 0 ? "channels_first" : "channels_last");
  for (Layer& layer : architecture.layers) {
    if (!is_one_of(layer.class_name,
                   {"ZeroPadding2D", "ZeroPadding3D", "Cropping2D", "Cropping3D", "UpSampling2D", "UpSampling3D"}) ||
        layer.options.contains("data_format")) {
      continue;
    }
    if (formats.size() == 1) {
      layer.options.set("data_format", *formats.begin());
    } else {
      layer.problem = "Keras 1 did not save its dim_ordering, and the model's other layers use both";
    }
  }
}

}  // namespace weightmap::converter::keras
