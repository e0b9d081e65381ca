#include "tools/cli/predict/members.h"

#include <algorithm>
#include <chrono>

#include "runtime/src/base/message.h"
#include "tools/cli/common/signals.h"
#include "tools/cli/predict/ensemble.h"
#include "tools/cli/predict/rows.h"

namespace weightmap::cli {

Members::Member& Members::member(std::size_t position, std::size_t input_values) {
  const std::string& file = arguments_.files[position];
  blame_bus_errors_on(file + " (or an input)");
  if (opened_[position]) return *opened_[position];
  const Paging paging = arguments_.paging.empty() ? choose_paging(file, input_values) : parse_paging(arguments_.paging);
  const Model model = Model::open(file, {.paging = paging});
  GraphInfo graph = describe_graph(model);
  if (arguments_.output.ends_with(".npy") && graph.outputs.size() != 1) {
    fail(ErrorCode::invalid_argument, printable(file), ": has ", graph.outputs.size(),
         " outputs, and a .npy holds one; name the output OUT.npz");
  }
  return opened_[position].emplace(
      Member{std::move(graph), Predictor(model, {.threads = arguments_.threads,
                                                 .batch_size = arguments_.batch_size,
                                                 .max_scratch_bytes = arguments_.max_scratch_bytes,
                                                 .profile = arguments_.profile})});
}

Outputs Members::run_member(Member& member, const Inputs& inputs) {
  Predictor& predictor = member.predictor;
  const std::vector<ArrayView> bound = inputs.bind(predictor.model().path(), member.graph.inputs, note_);
  if (std::ranges::count(inputs.arrays(), "", &NamedArray::name) > 1 && predictor.model().metadata("signature")) {
    note_(concat("a signature's inputs are sorted by name, which need not be the order of the Keras model: ",
                 describe(member.graph.inputs), ". Name the arrays to be sure"));
  }
  predictor.reset();
  const auto start = std::chrono::steady_clock::now();
  Outputs outputs = predictor.run(bound);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  // The first run pays for page faults and for starting threads, so the profile is of a second one.
  if (arguments_.profile && profiles_.size() < opened_.size()) {
    predictor.reset();
    predictor.run(bound);
    profiles_.push_back({predictor.model().path(), elapsed.count(), predictor.profile()});
  }
  return outputs;
}

// The model's message knows nothing of lines, so this looks for the first example that fails by itself.
void Members::blame_example(Member& member, const Batch& batch, const Error& error) {
  const std::vector<Port>& ports = member.graph.inputs;
  const bool may_cut =
      std::ranges::all_of(ports, [](const Port& port) { return !port.shape.empty() && port.shape[0] < 0; });
  for (std::size_t example = 0; may_cut && batch.count > 1 && example < batch.count; ++example) {
    Inputs inputs;
    for (const NamedArray& array : batch.arrays) inputs.add(one_example(array, example));
    try {
      run_member(member, inputs);
    } catch (const Error& own) {
      fail(own.code(), batch.origin(example), ": ", own.what());
    }
  }
  fail(error.code(), batch.origin(0), batch.count > 1 ? " and on: " : ": ", error.what());
}

std::vector<NamedArray> Members::run(const Feed::Part& part) {
  Ensemble ensemble(opened_.size(), arguments_.mean ? Combine::mean : Combine::stack);
  for (std::size_t i = 0; i < opened_.size(); ++i) {
    Member& current = member(i, part.inputs.value_count());
    std::optional<Outputs> outputs;
    try {
      outputs = run_member(current, part.inputs);
    } catch (const Error& error) {
      if (part.batch.count == 0 || error.fault() != Fault::input) throw;
      blame_example(current, part.batch, error);
    }
    ensemble.add(arguments_.files[i], current.graph.outputs, *outputs);
    if (part.batch.count == 0) opened_[i].reset();  // There is no other batch, and the models may be large.
  }
  return ensemble.finish();
}

}  // namespace weightmap::cli
