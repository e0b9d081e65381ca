#include "converter/src/frontends/keras/expressions/signatures.h"

#include <algorithm>
#include <span>

#include "converter/src/frontends/keras/config/words.h"

namespace weightmap::converter::lowering::expression {
namespace {

constexpr Signature kOperationSignatures[] = {
    {"append", "_ _ axis"},
    {"argmax", "_ axis keepdims"},
    {"argmin", "_ axis keepdims"},
    {"array", "_ dtype", "ConvertToTensor"},
    {"asarray", "_ dtype", "ConvertToTensor"},
    {"average", "_ axis weights"},
    {"celu", "_ alpha"},
    {"concatenate", "_ axis=0"},
    {"einsum", "subscripts *"},
    {"elu", "_ alpha"},
    {"glu", "_ axis"},
    {"hard_swish", "_", "HardSilu"},
    {"log_softmax", "_ axis=-1"},
    {"moments", "_ axes keepdims synchronized"},
    {"moveaxis", "_ source destination"},
    {"normalize", "_ axis=-1 order epsilon"},
    {"one_hot", "_ num_classes axis dtype sparse"},
    {"pad", "_ pad_width mode constant_values"},
    {"pow", "_ _", "Power"},
    {"round", "_ decimals"},
    {"softmax", "_ axis=-1"},
    {"sparsemax", "_ axis"},
    {"swapaxes", "_ axis1 axis2"},
    {"swish", "_", "Silu"},
    {"take", "_ indices axis"},
    {"tensordot", "_ _ axes=2"},
    {"unstack", "_ num axis"},
};

// A row that starts with a capital is a node's.
constexpr Signature kTensorflowSignatures[] = {
    {"argmax", "_ axis output_type"},
    {"argmin", "_ axis output_type"},
    {"compat.v1.image.resize", "*", "image.resize_images"},
    {"constant", "_ dtype shape", "convert_to_tensor"},
    {"gather", "_ _ validate_indices axis batch_dims"},
    {"image.resize", "_ size method preserve_aspect_ratio antialias"},
    {"image.resize_bilinear", "_ _ align_corners", "ResizeBilinear"},
    {"image.resize_nearest_neighbor", "_ _ align_corners", "ResizeNearestNeighbor"},
    {"matmul", "_ _ transpose_a transpose_b adjoint_a adjoint_b"},
    {"mod", "_ _", "floormod"},
    {"pad", "_ paddings mode constant_values"},
    {"shape", "_ out_type"},
    {"unstack", "_ num axis"},
};

const Signature* signature_in(std::span<const Signature> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Signature::name);
  return found == table.end() ? nullptr : &*found;
}

std::string_view keyword_of(std::string_view parameter) { return parameter.substr(0, parameter.find('=')); }

}  // namespace

const Signature* find_operation_signature(std::string_view name) { return signature_in(kOperationSignatures, name); }
const Signature* find_tensorflow_signature(std::string_view name) { return signature_in(kTensorflowSignatures, name); }

CallArguments as_saved(Objects& objects, const Signature* signature, const Arguments& arguments) {
  const std::vector<std::string_view> parameters =
      keras::split(signature != nullptr ? signature->parameters : "*", ' ');
  CallArguments saved;
  auto keywords = arguments.keywords;
  const auto is_given = [&](std::string_view keyword) {
    return std::ranges::any_of(keywords, [&](const auto& each) { return each.first == keyword; });
  };
  for (std::size_t i = 0; i < arguments.positional.size(); ++i) {
    if (i >= parameters.size() && parameters.back() != "*")
      refuse("it takes at most ", parameters.size(), " arguments");
    const std::string_view keyword = keyword_of(parameters[std::min(i, parameters.size() - 1)]);
    if (keyword == "_" || keyword == "*") {
      saved.add("", arguments.positional[i]);
    } else {
      if (is_given(keyword)) refuse(quote(keyword), " is given twice");
      keywords.emplace_back(keyword, arguments.positional[i]);
    }
  }
  for (const std::string_view parameter : parameters) {
    const std::string_view keyword = keyword_of(parameter);
    if (keyword == parameter || is_given(keyword)) continue;
    keywords.emplace_back(keyword, objects.constant(json::parse(parameter.substr(keyword.size() + 1), "a default")));
  }
  for (const auto& [keyword, operand] : keywords) saved.add(keyword, operand);
  return saved;
}

}  // namespace weightmap::converter::lowering::expression
