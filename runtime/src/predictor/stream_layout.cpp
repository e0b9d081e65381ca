#include "runtime/src/predictor/stream_layout.h"

#include <algorithm>
#include <array>
#include <map>

#include "runtime/src/operations/operations.h"

namespace weightmap::executor {
namespace {

// A large prime, so that windows fit into it and no other length is mistaken for it.
constexpr Index kTrialPeriods = 1009;

// Each choice among them takes a plan. Further groups keep the role that `likely_sequences` gives them.
constexpr std::size_t kMostGroups = 6;

}  // namespace

StreamSearch::StreamSearch(const Model& model, const schema::Graph& graph)
    : model_(model), graph_(graph), reach_(reach_of_inputs(graph)) {
  recurrent_ = std::any_of(reach_.begin(), reach_.end(), [](const InputReach& reach) { return reach.recurrence; });
  for (std::size_t i = 0; i < reach_.size(); ++i) {
    const bool remembered = recurrent_ ? reach_[i].recurrence : reach_[i].causal_padding;
    const Index length = declared_length(i);
    if (remembered && main_length_ >= 0 && (length < 0 || length > main_length_)) main_length_ = length;
  }
  std::map<std::array<Index, 4>, std::size_t> group_positions;
  for (std::size_t i = 0; i < reach_.size(); ++i) {
    const Index length = declared_length(i);
    const auto [recurrence, causal] = reach_[i];
    // What has any length and goes into a causal convolution is a sequence, and is never tried as anything else. Beside
    // an RNN's input, one of a declared length is first taken to come whole.
    const bool certain = causal && !recurrence && length < 0;
    likely_.push_back(recurrence || certain || (causal && !recurrent_ && length == main_length_));
    if (length == 0 || certain) continue;
    const Index rank = graph.inputs()->Get(i)->shape()->size();
    const auto [place, is_new] = group_positions.try_emplace({length, rank, recurrence, causal}, groups_.size());
    if (is_new) groups_.emplace_back();
    groups_[place->second].push_back(i);
  }
}

Index StreamSearch::declared_length(std::size_t input) const {
  const auto shape = graph::span_of(graph_.inputs()->Get(input)->shape());
  return shape.size() < 2 ? 0 : shape[1];
}

StreamLayout StreamSearch::trial(const std::vector<bool>& sequences, std::vector<Shape> shapes, Index period) const {
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (sequences[i]) {
      shapes[i][1] = kTrialPeriods * period;
    } else if (declared_length(i) > 0) {
      shapes[i][1] = declared_length(i);
    }
  }
  StreamLayout layout{.sequences = sequences, .period = period};
  Plan plan;
  try {
    plan = make_plan(&model_, graph_, shapes, true);
  } catch (const Error& error) {
    layout.misfit = error.what();
    return layout;
  }
  layout.trace = trace_stream(graph_, plan, sequences, period);
  for (const auto& [position, history] : layout.trace.histories) {
    Shape kept = plan.value_shapes[graph_.operations()->Get(position)->inputs()->Get(0)];
    kept[history.axis] = history.cells;
    layout.history_bytes += kept.count() * sizeof(float);
  }
  if (layout.works() && !recurrent_ && layout.trace.histories.empty()) {
    layout.trace.obstacle = "its causal padding is not along axis 1 of an input";
  }
  return layout;
}

StreamLayout StreamSearch::layout_with(const std::vector<bool>& sequences, const std::vector<Shape>& shapes) const {
  StreamLayout by_steps = trial(sequences, shapes, 1);
  const Index longest = by_steps.works() ? 1 : common_stride(graph_);
  if (longest == 1) return by_steps;
  StreamLayout strided = trial(sequences, shapes, longest);
  if (!strided.works() || strided.trace.common_inner == 1) return strided;
  StreamLayout shorter = trial(sequences, shapes, longest / strided.trace.common_inner);
  if (shorter.works()) return shorter;
  return strided;
}

// The first have the most sequences of the main length or of any, and the fewest of other lengths.
std::vector<std::vector<bool>> StreamSearch::other_choices() const {
  const std::size_t count = std::min(groups_.size(), kMostGroups);
  std::vector<std::vector<bool>> choices;
  for (unsigned chosen = 0; chosen < 1U << count; ++chosen) {
    std::vector<bool> sequences = likely_;
    for (std::size_t group = 0; group < count; ++group) {
      for (const std::size_t input : groups_[group]) sequences[input] = (chosen >> group & 1) != 0;
    }
    if (sequences != likely_ && std::count(sequences.begin(), sequences.end(), true) > 0)
      choices.push_back(std::move(sequences));
  }
  const auto merit = [&](const std::vector<bool>& sequences) {
    int sum = 0;
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      if (sequences[i]) sum += declared_length(i) < 0 || declared_length(i) == main_length_ ? 1 : -1;
    }
    return sum;
  };
  std::stable_sort(choices.begin(), choices.end(), [&](const auto& a, const auto& b) { return merit(a) > merit(b); });
  return choices;
}

StreamLayout StreamSearch::best_layout(const std::vector<Shape>& shapes) const {
  StreamLayout best = layout_with(likely_, shapes);
  const bool likely_works = best.works();
  for (const std::vector<bool>& sequences : other_choices()) {
    bool adds_only_open = true;
    bool keeps_main = true;
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      if (sequences[i] != likely_[i] && (likely_[i] || declared_length(i) >= 0)) adds_only_open = false;
      if (likely_[i] && !sequences[i] && declared_length(i) == main_length_) keeps_main = false;
    }
    if (likely_works && !adds_only_open) continue;
    StreamLayout layout = layout_with(sequences, shapes);
    if (layout.works()) return layout;
    // Where the likely sequences do not even fit the other inputs, this choice can name the layer that is in the way.
    if (!best.misfit.empty() && layout.misfit.empty() && keeps_main) best = std::move(layout);
  }
  return best;
}

std::vector<std::size_t> StreamSearch::lookalikes(const StreamLayout& layout, const std::vector<Shape>& shapes) const {
  std::vector<std::size_t> found;
  for (std::size_t position = 0; position < groups_.size(); ++position) {
    const std::vector<std::size_t>& group = groups_[position];
    if (layout.sequences[group.front()]) continue;
    const Index length = declared_length(group.front());
    bool like_a_sequence = false;
    std::vector<bool> widened = layout.sequences;
    for (std::size_t i = 0; i < widened.size(); ++i) {
      like_a_sequence = like_a_sequence || (widened[i] && length > 1 && declared_length(i) == length);
    }
    for (const std::size_t input : group) widened[input] = true;
    if (like_a_sequence && position < kMostGroups) {
      // Not if weights fix its length, as they do that of features, nor if each of its steps stands alone.
      const StreamLayout other = layout_with(widened, shapes);
      like_a_sequence = other.misfit.empty() && (!other.works() || other.history_bytes > layout.history_bytes);
    }
    for (const std::size_t input : group) {
      const auto axes = graph::span_of(graph_.inputs()->Get(input)->shape()).subspan(1);
      if (like_a_sequence || std::find(axes.begin(), axes.end(), -1) != axes.end()) found.push_back(input);
    }
  }
  return found;
}

}  // namespace weightmap::executor
