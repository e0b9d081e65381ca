#include "converter/src/frontends/tensorflow/advice.h"

#include <algorithm>

#include "converter/src/frontends/tensorflow/nodes/wav.h"
#include "converter/src/frontends/tensorflow/ports/outputs.h"
#include "converter/src/frontends/tensorflow/rules.h"
#include "converter/src/frontends/tensorflow/walks.h"
#include "converter/src/graph/option_text.h"
#include "runtime/src/base/ascii.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::lowering::tf {
namespace {

// With no value yet: inputs without axes, and those whose rank the file does not give.
std::vector<const Feed*> open_scalars(const Ports& ports) {
  std::vector<const Feed*> scalars;
  for (const Feed& feed : ports.feeds) {
    const bool reached = std::ranges::any_of(ports.reached, [&](const GraphNode* node) { return node == feed.node; });
    const bool may_be_scalar = feed.shape ? feed.shape->empty() : feed.lacks_rank;
    if (feed.fixed || feed.dtype == DType::string) continue;
    if (may_be_scalar && (reached || ports.signature != nullptr)) scalars.push_back(&feed);
  }
  return scalars;
}

// False for a flag, 0 for a rate of dropping, and 1 for a rate of keeping.
double likeliest_value(const Feed& feed) {
  std::string name = feed.name;
  for (char& letter : name) letter = ascii_lower(letter);
  const auto has = [&](std::string_view part) { return name.find(part) != name.npos; };
  if (feed.dtype == DType::boolean || has("phase") || has("train")) return 0;
  return has("rate") && !has("keep") ? 0 : 1;
}

// What "depends on the input" often depends on its open lengths alone, and is a constant once they are given.
std::string shape_advice(const Ports& ports, const Attempt& refused) {
  const auto blames_input = [](const std::string& reason) {
    const auto has = [&](std::string_view part) { return reason.find(part) != reason.npos; };
    return !has("--input-node") &&
           (has("depends on the input") || has("depends on the model's inputs") || has("from the input's values"));
  };
  const auto open = std::ranges::find_if(ports.feeds, [](const Feed& feed) {
    return !feed.fixed && feed.shape && std::ranges::count(*feed.shape, kUnknown) > 0;
  });
  if (open == ports.feeds.end() || std::ranges::none_of(refused.reasons(), blames_input)) return "";
  std::string lengths;
  for (const std::int64_t length : *open->shape) {
    lengths += concat(lengths.empty() ? "" : ",", length == kUnknown ? "N" : std::to_string(length));
  }
  return concat("if only its shape matters, give the lengths N in --input-node ",
                quote(concat(open->name, '[', lengths, ']')));
}

// Feeds the data where it leaves a dataset, a queue, or a WAV file that is no input.
GraphOptions with_pipelines_cut(const Program& program, const GraphOptions& options, const Ports& ports) {
  GraphOptions cut = options;
  const auto is_end = [&](const Edge& edge) {
    const GraphNode* node = program.main().find(edge.node);
    if (node == nullptr || !is_pipeline_end(*node) || edge.control) return false;
    const std::string name = port_name(edge.node, edge.index);
    if (std::ranges::count(ports.feeds, name, &Feed::name) != 0) return true;
    if (node->op == "DecodeWav" && edge.index == 1) {
      cut.fix.emplace(name, kUsualSampleRate);
    } else if (std::ranges::count(cut.input_nodes, name) == 0) {
      cut.input_nodes.push_back(name);
    }
    return true;
  };
  std::vector<Edge> outputs;
  for (const Fetch& output : ports.outputs) outputs.push_back(output.edge);
  if (std::ranges::any_of(ports.reached, [](const GraphNode* node) { return is_pipeline_end(*node); })) {
    ancestors(program.main(), outputs, is_end);
  }
  return cut;
}

class OptionSearch {
 public:
  enum class Outputs { all, those_that_work };

  OptionSearch(Program& program, Outputs outputs) : program_(program), outputs_(outputs) {}

  std::optional<GraphOptions> after(const GraphOptions& options, const Attempt& refused) {
    work_ += refused.work();
    for (const GraphOptions& next : variations(options, refused)) {
      if (tried_.size() == kMostAttempts || work_ >= kMaxWork) break;
      if (std::ranges::count(tried_, next) != 0) continue;
      tried_.push_back(next);
      try {
        const Attempt attempt(program_, next);
        if (attempt.reasons().empty()) return next;
        if (auto found = after(next, attempt)) return found;
      } catch (const Error& error) {
        if (error.code() != ErrorCode::invalid_argument) throw;
      }
    }
    return std::nullopt;
  }

 private:
  using Variations = std::vector<GraphOptions>;

  [[nodiscard]] Variations variations(const GraphOptions& options, const Attempt& refused) const {
    Variations all;
    if (const std::optional<Ports>& ports = refused.ports()) {
      if (GraphOptions cut = with_pipelines_cut(program_, options, *ports); cut != options) all = {std::move(cut)};
      if (all.empty()) all = joined(with_scalars_fixed(options, *ports), with_a_rank(options, *ports));
      if (outputs_ == Outputs::those_that_work && !refused.working_outputs().empty()) {
        all.insert(all.begin(), options)->output_nodes = refused.working_outputs();
      }
    } else if (program_.signatures().empty()) {
      constexpr std::size_t kMostOutputsTried = 3;
      for (const std::string& output : likely_outputs(program_)) {
        if (all.size() < kMostOutputsTried) all.emplace_back(options).output_nodes = {output};
      }
    }
    return options.signature.empty() ? joined(all, with_other_signatures(options)) : all;
  }

  [[nodiscard]] Variations with_other_signatures(const GraphOptions& options) const {
    Variations all;
    for (const Signature& signature : program_.signatures()) {
      const bool infers = signature.name != "train" && signature.name != "save" && signature.name != "restore";
      if (infers && &signature != default_signature(program_)) all.emplace_back(options).signature = signature.name;
    }
    return all;
  }

  static Variations with_scalars_fixed(const GraphOptions& options, const Ports& ports) {
    constexpr std::size_t kMostCombinations = 8;
    const std::vector<const Feed*> scalars = open_scalars(ports);
    Variations all;
    if (!scalars.empty()) all.push_back(options);
    for (const Feed* feed : scalars) {
      for (GraphOptions& each : all) each.fix[feed->name] = likeliest_value(*feed);
      if (feed->dtype == DType::boolean || is_integer(feed->dtype) || all.size() >= kMostCombinations) continue;
      for (GraphOptions other : Variations(all)) {
        other.fix[feed->name] = 1 - likeliest_value(*feed);
        all.push_back(std::move(other));
      }
    }
    // A model needs an input.
    const auto is_input = [](const Feed& feed) { return !feed.fixed; };
    return std::ranges::count_if(ports.feeds, is_input) > std::ssize(scalars) ? all : Variations();
  }

  static Variations with_a_rank(const GraphOptions& options, const Ports& ports) {
    const auto rankless = std::ranges::find_if(
        ports.feeds, [](const Feed& feed) { return feed.lacks_rank && feed.dtype != DType::boolean; });
    Variations all;
    if (rankless == ports.feeds.end()) return all;
    using Shapes = std::vector<std::string_view>;
    const bool is_text = rankless->dtype == DType::string;
    for (const std::string_view shape : is_text ? Shapes{"[?]", "[?,?]"} : Shapes{"[?,?]", "[?,?,?,?]", "[?,?,?]"}) {
      std::vector<std::string>& inputs = all.emplace_back(options).input_nodes;
      std::erase(inputs, rankless->name);
      inputs.push_back(concat(rankless->name, shape));
    }
    return all;
  }

  static constexpr std::size_t kMostAttempts = 24;

  Program& program_;
  Outputs outputs_;
  std::vector<GraphOptions> tried_;
  std::size_t work_ = 0;
};

}  // namespace

std::optional<GraphOptions> find_working_options(Program& program, const GraphOptions& given, const Attempt& refused) {
  if (auto found = OptionSearch(program, OptionSearch::Outputs::all).after(given, refused)) return found;
  if (!refused.ports() || refused.ports()->outputs.size() < 2) return std::nullopt;
  return OptionSearch(program, OptionSearch::Outputs::those_that_work).after(given, refused);
}

std::string choices_text(const Program& program, const GraphOptions& given, const Attempt& refused) {
  const std::optional<Ports>& ports = refused.ports();
  if (!ports) return "";
  std::vector<std::string> ends = with_pipelines_cut(program, given, *ports).input_nodes;
  ends.erase(ends.begin(), ends.begin() + std::ssize(given.input_nodes));
  std::string choices = ends.empty() ? "" : concat("--input-node can feed ", list_text(ends));
  std::vector<std::string> scalars;
  for (const Feed* feed : open_scalars(*ports)) scalars.push_back(feed->name);
  if (!scalars.empty())
    choices += concat(choices.empty() ? "" : "; ", "--fix can give a value to ", list_text(scalars));
  if (!choices.empty()) return choices;
  const auto is_random = [](const std::string& reason) { return reason.ends_with(why_unsupported("RandomUniform")); };
  if (program.stored().has_objects() && std::ranges::any_of(refused.reasons(), is_random)) {
    return "if that is dropout or augmentation, weightmap.convert(model, ...) in Python traces the live model without "
           "it";
  }
  if (std::string advice = shape_advice(*ports, refused); !advice.empty()) return advice;
  std::vector<std::string> others;
  for (const Signature& signature : program.signatures()) {
    // Keras 3 exports one function under both names.
    if (&signature != ports->signature && signature.name != "serve") others.emplace_back(signature.name);
  }
  return others.empty() || !given.signature.empty() ? "" : concat("--signature can also choose ", list_text(others));
}

}  // namespace weightmap::converter::lowering::tf
