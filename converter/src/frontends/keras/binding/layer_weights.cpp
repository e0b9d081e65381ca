#include "converter/src/frontends/keras/binding/layer_weights.h"

#include <algorithm>
#include <unordered_map>

#include "converter/src/frontends/keras/config/words.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {
namespace {

using Shape = std::vector<std::int64_t>;
constexpr std::int64_t kAny = kAnyLength;

/// A layer whose weights are being listed.
struct Listing {
  Layer& layer;
  Generation generation;

  [[nodiscard]] const json::Value& option(std::string_view key) const { return layer.options[key]; }

  [[nodiscard]] bool flag(std::string_view key, bool absent) const {
    const json::Value& value = option(key);
    if (value.is_null()) return absent && !layer.options.contains(key);
    return value.is_bool() ? value.as_bool() : value.as_number() != 0;
  }

  /// Bounded, so that a product with a number of gates cannot overflow.
  [[nodiscard]] static std::int64_t length(const json::Value& value) {
    const std::int64_t length = value.as_integer();
    if (length < 0 || length > std::int64_t{1} << 48) fail(ErrorCode::damaged, "impossible length ", length);
    return length;
  }

  [[nodiscard]] std::int64_t size(std::string_view key) const { return length(layer.options.at(key)); }

  /// The kernel's spatial lengths, then `rest`.
  [[nodiscard]] Shape window(const Shape& rest) const {
    const std::size_t rank = layer.class_name[layer.class_name.find_first_of("123")] - '0';
    const json::Value& lengths = layer.options.at("kernel_size");
    Shape shape;
    if (lengths.is_array()) {
      for (const json::Value& item : lengths.as_array()) shape.push_back(length(item));
    } else {
      shape.assign(rank, length(lengths));
    }
    shape.insert(shape.end(), rest.begin(), rest.end());
    return shape;
  }

  Weight& add(std::string_view role, std::optional<Shape> shape = std::nullopt) const {
    Weight& weight = layer.weights.emplace_back();
    weight.role = weight.name = role;
    weight.shape = std::move(shape);
    return weight;
  }

  void add_bias(std::optional<Shape> shape) const {
    if (flag("use_bias", true)) add("bias", std::move(shape));
  }

  /// Keras 3 keeps a layer's integer weights beside their scales, and trains neither.
  void add_scale_if_quantised() const {
    if (layer.dtype.find("_from_") == std::string::npos) return;
    layer.weights_known = layer.dtype.starts_with("int8_");
    layer.weights.front().trainable = false;
    add(layer.weights.front().role + "_scale").trainable = false;
  }
};

void none(const Listing&) {}

void untold(const Listing& listing) { listing.layer.weights_known = false; }

/// Some releases of tf.keras count the generator's state among the weights.
void augmentation(const Listing& listing) { listing.layer.weights_known = listing.generation != Generation::tf_keras; }

void dense(const Listing& listing) {
  listing.add("kernel", Shape{kAny, listing.size("units")});
  listing.add_bias(Shape{listing.size("units")});
  listing.add_scale_if_quantised();
}

void einsum_dense(const Listing& listing) {
  listing.add("kernel");
  if (!listing.option("bias_axes").is_null()) listing.add("bias");
  listing.add_scale_if_quantised();
}

void embedding(const Listing& listing) {
  listing.add("embeddings", Shape{listing.size("input_dim"), listing.size("output_dim")});
  listing.add_scale_if_quantised();
}

void convolution(const Listing& listing) {
  const std::int64_t filters = listing.size("filters");
  Shape kernel = listing.window({kAny, filters});
  if (listing.generation == Generation::keras1 && listing.layer.class_name == "Conv1D") {
    kernel.assign(4, kAny);  // The order of the axes changed between releases.
  } else if (listing.generation == Generation::keras1 && listing.option("data_format").text() == "channels_first") {
    kernel = listing.window({});
    kernel.insert(kernel.begin(), {filters, kAny});
  }
  listing.add("kernel", kernel);
  listing.add_bias(Shape{filters});
}

void transposed_convolution(const Listing& listing) {
  listing.add("kernel", listing.window({listing.size("filters"), kAny}));
  listing.add_bias(Shape{listing.size("filters")});
}

void depthwise_convolution(const Listing& listing) {
  Weight& kernel = listing.add("depthwise_kernel", listing.window({kAny, listing.size("depth_multiplier")}));
  if (listing.generation == Generation::keras3) kernel.name = "kernel";
  listing.add_bias(Shape{kAny});
}

void separable_convolution(const Listing& listing) {
  const Shape depthwise = listing.window({kAny, listing.size("depth_multiplier")});
  Shape pointwise(depthwise.size() - 2, 1);
  pointwise.insert(pointwise.end(), {kAny, listing.size("filters")});
  const bool reversed =
      listing.generation == Generation::keras1 && listing.option("data_format").text() == "channels_first";
  listing.add("depthwise_kernel", reversed ? Shape(4, kAny) : depthwise);
  listing.add("pointwise_kernel", reversed ? Shape(4, kAny) : pointwise);
  listing.add_bias(Shape{listing.size("filters")});
}

void kernel_and_bias(const Listing& listing) {
  listing.add("kernel");
  listing.add_bias(std::nullopt);
}

void scale_and_shift(const Listing& listing) {
  const bool root_mean_square = listing.flag("rms_scaling", false);
  if (listing.flag("scale", true) || root_mean_square) listing.add("gamma");
  if (listing.flag("center", true) && !root_mean_square) listing.add("beta");
}

void batch_normalization(const Listing& listing) {
  scale_and_shift(listing);
  listing.add("moving_mean").trainable = false;
  listing.add("moving_variance").trainable = false;
  listing.layer.weights_known = !listing.flag("renorm", false);
}

void normalization(const Listing& listing) {
  if (!listing.option("mean").is_null()) return;
  for (const std::string_view role : {"mean", "variance", "count"}) listing.add(role).trainable = false;
}

void rms_normalization(const Listing& listing) { listing.add("scale"); }

void prelu(const Listing& listing) { listing.add("alpha"); }

void attention(const Listing& listing) {
  if (listing.flag("use_scale", false)) listing.add("scale");
  if (listing.option("score_mode").text() == "concat") listing.add("concat_score_weight", Shape());
}

void recurrent(const Listing& listing) {
  const std::string& class_name = listing.layer.class_name;
  const std::string_view gates = class_name.find("LSTM") != std::string::npos  ? "icfo"
                                 : class_name.find("GRU") != std::string::npos ? "zrh"
                                                                               : "h";
  const std::int64_t units = listing.size("units");
  if (listing.generation == Generation::keras1 && gates.size() > 1 && listing.option("implementation") != 2) {
    for (const char gate : gates) {
      listing.add(concat("W_", gate), Shape{kAny, units});
      listing.add(concat("U_", gate), Shape{units, units});
      listing.add(concat("b_", gate), Shape{units});
    }
    return;
  }
  const std::int64_t width = units * std::ssize(gates);
  listing.add("kernel", Shape{kAny, width});
  listing.add("recurrent_kernel", Shape{units, width});
  if (class_name.starts_with("CuDNN")) {
    listing.add("bias", Shape{2 * width});
  } else {
    listing.add_bias(gates.size() == 3 && listing.flag("reset_after", true) ? Shape{2, width} : Shape{width});
  }
}

void convolutional_lstm(const Listing& listing) {
  if (listing.generation == Generation::keras1) return untold(listing);
  const std::int64_t filters = listing.size("filters");
  listing.add("kernel", listing.window({kAny, 4 * filters}));
  listing.add("recurrent_kernel", listing.window({filters, 4 * filters}));
  listing.add_bias(Shape{4 * filters});
}

using Describe = void (*)(const Listing&);

constexpr std::pair<Describe, std::string_view> kClasses[] = {
    {dense, "Dense TimeDistributedDense"},
    {einsum_dense, "EinsumDense"},
    {embedding, "Embedding"},
    {convolution,
     "Conv1D Conv2D Conv3D Convolution1D Convolution2D Convolution3D AtrousConvolution1D AtrousConvolution2D"},
    {transposed_convolution, "Conv1DTranspose Conv2DTranspose Conv3DTranspose"},
    {depthwise_convolution, "DepthwiseConv1D DepthwiseConv2D"},
    {separable_convolution, "SeparableConv1D SeparableConv2D SeparableConvolution2D"},
    {kernel_and_bias, "LocallyConnected1D LocallyConnected2D Deconvolution2D MaxoutDense"},
    {batch_normalization, "BatchNormalization"},
    {scale_and_shift, "LayerNormalization GroupNormalization"},
    {rms_normalization, "RMSNormalization"},
    {normalization, "Normalization"},
    {prelu, "PReLU"},
    {attention, "Attention AdditiveAttention"},
    {recurrent, "SimpleRNN GRU LSTM CuDNNGRU CuDNNLSTM SimpleRNNCell GRUCell LSTMCell"},
    {convolutional_lstm, "ConvLSTM1D ConvLSTM2D ConvLSTM3D"},
    // Their weights are those of their parts.
    {none, "RNN StackedRNNCells Bidirectional TimeDistributed MultiHeadAttention GroupedQueryAttention"},
    {none,
     "InputLayer Identity Lambda Masking ActivityRegularization AddLoss Activation ReLU LeakyReLU ELU ThresholdedReLU "
     "Softmax Reshape Flatten Permute RepeatVector Merge Add Subtract Multiply Average Maximum Minimum Concatenate Dot "
     "MaxPooling1D MaxPooling2D MaxPooling3D AveragePooling1D AveragePooling2D AveragePooling3D GlobalMaxPooling1D "
     "GlobalMaxPooling2D GlobalMaxPooling3D GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D "
     "UpSampling1D UpSampling2D UpSampling3D ZeroPadding1D ZeroPadding2D ZeroPadding3D Cropping1D Cropping2D "
     "Cropping3D Resizing Rescaling CenterCrop UnitNormalization Dropout SpatialDropout1D SpatialDropout2D "
     "SpatialDropout3D AlphaDropout GaussianDropout GaussianNoise Hashing HashedCrossing MelSpectrogram"},
    {augmentation,
     "RandomFlip RandomRotation RandomZoom RandomTranslation RandomCrop RandomContrast RandomBrightness RandomHeight "
     "RandomWidth RandomHue RandomSaturation RandomSharpness RandomShear RandomGrayscale RandomColorJitter "
     "RandomColorDegeneration RandomPosterization RandomInvert RandomErasing RandomGaussianBlur RandomPerspective "
     "RandomElasticTransform RandAugment AugMix CutMix MixUp"},
    {untold,
     "AddMetric SpectralNormalization TextVectorization StringLookup IntegerLookup CategoryEncoding Discretization "
     "STFTSpectrogram ReversibleEmbedding RandomFourierFeatures Highway SReLU ParametricSoftplus"},
};

Describe find_class(std::string_view class_name) {
  static const auto table = [] {
    std::unordered_map<std::string_view, Describe> by_name;
    for (const auto& [describe, names] : kClasses) {
      for (const std::string_view name : split(names, ' ')) by_name.emplace(name, describe);
    }
    return by_name;
  }();
  const auto found = table.find(class_name);
  return found == table.end() ? nullptr : found->second;
}

}  // namespace

bool is_builtin_class(std::string_view class_name) { return find_class(class_name) != nullptr; }

void describe_weights(Layer& layer, Generation generation) {
  const Describe describe = find_class(layer.class_name);
  (describe != nullptr ? describe : untold)({layer, generation});
  if (!layer.weights_known) layer.weights.clear();
}

bool fits(const Layer& layer, const Weight& weight, std::span<const std::int64_t> shape) {
  if (!weight.shape) return true;
  const Shape& expected = *weight.shape;
  // Keras loads the weights of a cuDNN layer into the ordinary one, and knows them by their double bias.
  const bool takes_cudnn = layer.class_name == "LSTM" || (layer.class_name == "GRU" && expected.size() == 2);
  if (takes_cudnn && weight.role == "bias" && shape.size() == 1 && shape[0] == 2 * expected.back()) return true;
  return std::ranges::equal(expected, shape,
                            [](std::int64_t wanted, std::int64_t found) { return wanted == kAny || wanted == found; });
}

}  // namespace weightmap::converter::keras
