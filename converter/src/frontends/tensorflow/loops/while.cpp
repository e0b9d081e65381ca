// The loops of TensorFlow 2, whose condition and body are functions.
#include <algorithm>

#include "converter/src/frontends/tensorflow/loops/loop.h"
#include "converter/src/frontends/tensorflow/rules.h"

namespace weightmap::converter::lowering::tf {
namespace {

class WhileLoop : public Loop {
 public:
  explicit WhileLoop(NodeCall& call) : call_(call), condition_(call.function("cond")), body_(call.function("body")) {
    initial = call.operands;
    if (body_.arguments.size() != initial.size() || body_.results.size() != initial.size() ||
        condition_.results.size() != 1) {
      refuse("its functions do not fit its inputs");
    }
    for (std::size_t i = 0; i < initial.size(); ++i) {
      const Edge source = edge_behind(body_, body_.results[i]);
      is_invariant.push_back(source.result.empty() && !source.control && source.node == body_.arguments[i] &&
                             std::ranges::count(body_.arguments, source.node) == 1);
      call.context().count_work(initial.size() / kComparisonsPerStep);
    }
  }

  Operand begin_step(const Results& variables) override {
    variables_ = variables;
    return call_.call(condition_, variables).front();
  }

  Results finish_step() override { return call_.call(body_, variables_); }

 private:
  static constexpr std::size_t kComparisonsPerStep = 64;

  const NodeCall& call_;
  const Function& condition_;
  const Function& body_;
  Results variables_;
};

Results while_node(NodeCall& call) {
  call.attributes.ignore({"output_shapes", "parallel_iterations"});
  WhileLoop loop(call);
  return run_loop(call, loop);
}

// Keras can save an RNN as a Case on the device, with a loop for the CPU and cuDNN for the GPU. A device that is not
// listed gets the position after the last.
Results device_index_node(NodeCall& call) {
  const std::vector<std::string_view> devices = call.attributes.required("device_names").texts();
  return {call.graph().integers({std::ranges::find(devices, "CPU") - devices.begin()}, {})};
}

constexpr Rule kWhileRules[] = {
    {"While", while_node, Rule::Takes::refusals},
    {"StatelessWhile", while_node, Rule::Takes::refusals},
    {"DeviceIndex", device_index_node},
};

}  // namespace

Rules while_rules() { return kWhileRules; }

}  // namespace weightmap::converter::lowering::tf
