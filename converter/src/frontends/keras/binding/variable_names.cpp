#include "converter/src/frontends/keras/binding/variable_names.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_map>

#include "converter/src/frontends/keras/config/words.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::keras {
namespace {

using Group = VariableGroups::Group;

constexpr std::array<std::string_view, 4> kProjections = {"query_dense", "key_dense", "value_dense", "output_dense"};

/// The weights of these classes, where no option but `use_bias` has removed one.
constexpr std::pair<std::string_view, std::string_view> kWeightsByClass[] = {
    {"dense einsum_dense conv1d conv2d conv3d conv1d_transpose conv2d_transpose conv3d_transpose depthwise_conv1d "
     "depthwise_conv2d query_dense key_dense value_dense output_dense",
     "kernel bias"},
    {"separable_conv1d separable_conv2d", "depthwise_kernel pointwise_kernel bias"},
    {"cell lstm_cell gru_cell simple_rnn_cell", "kernel recurrent_kernel bias"},
    {"embedding", "embeddings"},
    {"batch_normalization", "gamma beta moving_mean moving_variance"},
    {"layer_normalization group_normalization", "gamma beta"},
    {"rms_normalization", "scale"},
    {"normalization", "mean variance count"},
    {"p_re_lu", "alpha"},
};

std::string_view last_step(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view without_underscore(std::string_view step) { return step.substr(step.starts_with('_') ? 1 : 0); }

bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

/// An optimizer's first variable counts its steps.
bool starts_with_counter(const Source& source, const Group& group) {
  if (group.tensors.empty()) return false;
  const SourceTensor& first = source.tensors[group.tensors.front()];
  return first.shape.empty() && dtype_name(first.dtype).find("int") != std::string_view::npos;
}

Role role_of(const Source& source, const Group& group) {
  for (const std::string_view step : split(group.path, '/')) {
    if (step == "optimizer") return Role::training;
    if (is_one_of(without_underscore(step),
                  {"metrics", "compile_metrics", "compiled_metrics", "compile_loss", "loss_tracker"})) {
      return Role::training;
    }
    if (is_one_of(without_underscore(step), {"seed_generator", "seed_generators"})) return Role::state;
  }
  return group.path.ends_with("optimizer") && starts_with_counter(source, group) ? Role::training : Role::weight;
}

/// A forward layer comes first, an attention's projections last and in their own order, and "dense_2" before
/// "dense_10".
auto sort_key(std::string_view step) {
  const std::string_view stem = without_number(without_underscore(step));
  const auto* const projection = std::ranges::find(kProjections, stem);
  const auto projection_rank = projection == kProjections.end() ? -1 : projection - kProjections.begin();
  return std::tuple(stem != "forward_layer", projection_rank, stem, step.size(), step);
}

}  // namespace

std::string stored_class_name(std::string_view class_name) {
  const std::string_view name = class_name.substr(class_name.rfind('>') + 1);
  std::string snake;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (!is_upper(name[i])) {
      snake += name[i];
      continue;
    }
    if (i > 0 && (is_lower(name[i - 1]) || (i + 1 < name.size() && is_lower(name[i + 1])))) snake += '_';
    snake += static_cast<char>(name[i] - 'A' + 'a');
  }
  return snake;
}

void mark_variable_state(Source& source, const VariableGroups& structure) {
  for (const Group& group : structure.groups) {
    const Role role = role_of(source, group);
    if (role == Role::weight) continue;
    for (const std::size_t tensor : group.tensors) source.tensors[tensor].role = role;
  }
}

std::vector<std::string> guess_variable_names(const Source& source, const Group& group) {
  const std::size_t count = group.tensors.size();
  // What a wrapper holds is stored without its class, of which only a default name tells.
  const std::string_view step = last_step(group.path);
  const std::string_view stem = without_number(step == "layer" ? group.layer_name : without_underscore(step));
  for (const auto& [classes, weights] : kWeightsByClass) {
    if (count == 0 || !is_one_of(stem, classes)) continue;
    std::vector<std::string_view> names = split(weights, ' ');
    if (names.back() == "bias" && count + 1 == names.size()) names.pop_back();
    const auto rank = [&](std::size_t i) { return source.tensors[group.tensors[i]].shape.size(); };
    const bool quantised = source.tensors[group.tensors.front()].dtype == DType::i8;
    const bool kernel_fits = !names.front().ends_with("kernel") || (rank(0) >= 2 && !quantised);
    const bool bias_fits =
        names.back() != "bias" || stem.ends_with("cell") || stem.ends_with("_dense") || rank(count - 1) == 1;
    if (names.size() == count && kernel_fits && bias_fits) return {names.begin(), names.end()};
  }
  std::vector<std::string> numbers;
  for (std::size_t i = 0; i < count; ++i) numbers.push_back(std::to_string(i));
  return numbers;
}

bool path_precedes(std::string_view left, std::string_view right) {
  return std::ranges::lexicographical_compare(split(left, '/'), split(right, '/'), {}, sort_key, sort_key);
}

TensorHints name_variable_groups(const Source& source, const VariableGroups& structure) {
  std::unordered_map<std::string_view, std::string_view> layer_names;
  std::vector<const Group*> groups;
  for (const Group& group : structure.groups) {
    layer_names[group.path] = group.layer_name;
    if (!group.tensors.empty()) groups.push_back(&group);
  }
  std::ranges::sort(groups, path_precedes, &Group::path);

  constexpr std::size_t kMostSteps = 256;  // Each step costs a look-up of the path so far.
  TensorHints hints;
  for (const Group* group : groups) {
    hints.order.insert(hints.order.end(), group->tensors.begin(), group->tensors.end());
    const std::vector<std::string_view> steps = split(group->path, '/');
    if (group->layer_name.empty() || steps.size() > kMostSteps) continue;
    std::string prefix;
    for (const std::string_view step : steps) {
      const auto owner = layer_names.find(std::string_view(group->path.data(), step.data() + step.size()));
      if (step.empty() || owner == layer_names.end() || owner->second.empty()) continue;
      if (step != "cell" || without_number(owner->second).ends_with("_cells")) prefix += concat(owner->second, "/");
    }
    const std::vector<std::string> names = guess_variable_names(source, *group);
    for (std::size_t i = 0; i < names.size(); ++i) {
      const std::size_t tensor = group->tensors[i];
      if (source.tensors[tensor].role == Role::weight) hints.names[tensor] = prefix + names[i];
    }
  }
  return hints;
}

}  // namespace weightmap::converter::keras
