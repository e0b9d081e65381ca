#include "tools/cli/predict/ensemble.h"

#include <algorithm>
#include <unordered_set>

#include "runtime/src/base/message.h"
#include "tools/cli/common/text.h"
#include "tools/cli/predict/output_elements.h"

namespace weightmap::cli {

namespace {

std::vector<std::string> names_of(const std::vector<Port>& ports) {
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &Port::name);
  return names;
}

}  // namespace

void Ensemble::add(const std::string& model_path, const std::vector<Port>& ports, const Outputs& outputs) {
  if (first_path_.empty()) {
    first_path_ = printable(model_path);
    first_names_ = names_of(ports);
    start(ports, outputs);
  }
  if (members_ == 1) return;
  check(model_path, ports, outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Gathered& gathered = outputs_[i];
    if (combine_ == Combine::stack) {
      gathered.stacked.reserve(members_ * outputs[i].bytes().size());
      gathered.stacked.insert(gathered.stacked.end(), outputs[i].bytes().begin(), outputs[i].bytes().end());
      if (outputs[i].dtype() == DType::string) gathered.texts.push_back(outputs);
    } else if (outputs[i].dtype() == DType::string) {
      fail(ErrorCode::invalid_argument, printable(model_path), ": the output ", quote(ports[i].name),
           " holds strings, which have no mean; without --mean the results are stacked");
    } else {
      gathered.sums.resize(element_count(outputs[i]));
      for (std::size_t at = 0; at < gathered.sums.size(); ++at) gathered.sums[at] += element(outputs[i], at);
    }
  }
}

void Ensemble::start(const std::vector<Port>& ports, const Outputs& outputs) {
  const auto owner = std::make_shared<Outputs>(outputs);
  std::unordered_set<std::string> taken;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    std::string name = ports[i].name;
    while (!taken.insert(name).second) name += concat('_', i);  // One layer may give several outputs.
    outputs_.push_back({.first = {name, outputs[i], owner}});
  }
}

void Ensemble::check(const std::string& model_path, const std::vector<Port>& ports, const Outputs& outputs) const {
  if (outputs.size() != outputs_.size()) {
    fail(ErrorCode::invalid_argument, printable(model_path), ": has ", count_text(outputs.size(), "output"), ", but ",
         first_path_, " has ", outputs_.size(), "; an ensemble's models must agree");
  }
  const std::vector<std::string> names = names_of(ports);
  if (names != first_names_ && std::ranges::is_permutation(names, first_names_)) {
    fail(ErrorCode::invalid_argument, printable(model_path), ": has the outputs of ", first_path_,
         " in another order; an ensemble's models must agree");
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const ArrayView& first = outputs_[i].first.view;
    if (outputs[i].dtype() != first.dtype() || !std::ranges::equal(outputs[i].shape(), first.shape())) {
      fail(ErrorCode::invalid_argument, printable(model_path), ": output ", i, " is ", outputs[i].dtype(), ' ',
           shape_text(outputs[i].shape()), ", but that of ", first_path_, " is ", first.dtype(), ' ',
           shape_text(first.shape()), "; an ensemble's models must agree");
    }
  }
}

NamedArray Ensemble::combined(Gathered& output) const {
  const ArrayView& first = output.first.view;
  if (combine_ == Combine::stack) {
    std::vector<std::int64_t> shape = {static_cast<std::int64_t>(members_)};
    shape.insert(shape.end(), first.shape().begin(), first.shape().end());
    const auto owner = std::make_shared<Gathered>(std::move(output));
    return {owner->first.name, ArrayView(owner->first.view.dtype(), shape, owner->stacked), owner};
  }
  const auto means = std::make_shared<std::vector<float>>();
  means->reserve(output.sums.size());
  for (const double sum : output.sums) means->push_back(static_cast<float>(sum / static_cast<double>(members_)));
  return {output.first.name, ArrayView(*means, first.shape()), means};
}

std::vector<NamedArray> Ensemble::finish() {
  std::vector<NamedArray> results;
  results.reserve(outputs_.size());
  for (Gathered& output : outputs_) results.push_back(members_ == 1 ? output.first : combined(output));
  return results;
}

}  // namespace weightmap::cli
