#include "converter/src/frontends/keras/config/normalise.h"

#include <algorithm>

#include "converter/src/frontends/keras/binding/names.h"
#include "converter/src/frontends/keras/binding/variable_names.h"
#include "converter/src/frontends/keras/layers/layer_classes.h"
#include "converter/src/readers/detect.h"
#include "runtime/src/base/message.h"
#include "tests/support/bound_source.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"

namespace weightmap::converter::keras {
namespace {

using test::mentions;

/// A tensor as the expression that computes it, such as "dense(lstm(x)[1])".
std::string expression(const Architecture& architecture, const Graph& graph, const Argument& argument);

std::string expression(const Architecture& architecture, const Graph& graph, TensorRef tensor) {
  const Call& call = graph.calls.at(tensor.call);
  const Layer& layer = architecture.layers[call.layer];
  std::string arguments;
  for (const Argument& argument : call.args) arguments += "," + expression(architecture, graph, argument);
  for (const Keyword& keyword : call.kwargs) {
    if (tensors_in(keyword.value).empty()) continue;
    arguments += concat(",", keyword.name, "=", expression(architecture, graph, keyword.value));
  }
  const std::string name = layer.kind == Layer::Kind::operation ? "op" : layer.name;
  return concat(name, arguments.empty() ? "" : concat("(", arguments.substr(1), ")"),
                tensor.output == 0 ? "" : concat("[", tensor.output, "]"));
}

std::string expression(const Architecture& architecture, const Graph& graph, const Argument& argument) {
  if (argument.kind == Argument::Kind::tensor) return expression(architecture, graph, argument.tensor);
  if (argument.kind == Argument::Kind::constant) return json::write(argument.value);
  std::string items;
  for (const Argument& item : argument.items)
    items += (items.empty() ? "" : " ") + expression(architecture, graph, item);
  return "{" + items + "}";
}

std::string outputs_of(const Architecture& architecture) {
  if (!architecture.root().problem.empty()) return architecture.root().problem;
  const Graph& graph = architecture.root().graph.value();
  std::string text;
  for (const ModelPort& port : graph.outputs)
    text += (text.empty() ? "" : "; ") + expression(architecture, graph, port.tensor);
  return text;
}

Architecture saved(const std::string& file) {
  return normalise(open_source(test::fixture("binding/" + file)).config.value(), lowering::find_layer_class);
}

Architecture written(const std::string& text, const std::string& version) {
  return normalise({text, version, ""}, lowering::find_layer_class);
}

std::string sequential(const std::string& layers) {
  return R"({"class_name": "Sequential", "config": [)" + layers + "]}";
}

std::string functional(const std::string& layers, const std::string& outputs) {
  return concat(R"({"class_name": "Functional", "config": {"input_layers": [["x", 0, 0]], "output_layers": )", outputs,
                R"(, "layers": [{"class_name": "InputLayer", "name": "x", "config": {}},)", layers, "]}}");
}

std::string relu(const std::string& name, const std::string& nodes) {
  return concat(R"({"class_name": "ReLU", "config": {"trainable": true}, "name": ")", name, R"(", "inbound_nodes": [)",
                nodes, "]}");
}

std::string keras3_node(const std::string& layer, int node) {
  return concat(R"({"kwargs": {}, "args": [{"class_name": "__keras_tensor__", "config": {"keras_history": [")", layer,
                "\",", node, ",0]}}]}");
}

TEST_CASE("Every generation's numbering of a nested model's calls gives the same graph") {
  const std::string file =
      GENERATE("keras1/nested.h5", "keras2/nested.h5", "tf1/nested.h5", "tf2.4/nested.h5", "tf2.13/nested.keras",
               "tf_keras/nested.h5", "tf_keras/nested.keras", "keras3/nested.h5", "keras3/nested.keras");
  CAPTURE(file);
  const Architecture architecture = saved(file);
  CHECK(outputs_of(architecture) == "dense(dense_1(middle(a))); middle(b)");
  for (const Layer& layer : architecture.layers) CHECK(layer.problem.empty());
}

TEST_CASE("A shared layer's calls are scheduled by what they use") {
  CHECK(outputs_of(saved(GENERATE("keras2/shared.h5", "tf_keras/shared.keras", "keras3/shared.h5"))) ==
        "after(twice(twice(inner(a))))");
}

TEST_CASE("An initial state is a keyword, and a Bidirectional has both directions") {
  const Architecture architecture =
      saved(GENERATE("keras2/recurrent.h5", "tf_keras/recurrent.h5", "keras3/recurrent.keras"));
  CHECK(outputs_of(architecture) ==
        "stack(decoder(each(both(x)),initial_state={encoder(each(both(x)))[1] encoder(each(both(x)))[2]}))");
  const Layer& both = architecture.layers[architecture.root().graph.value().layers[1]];
  CHECK(architecture.layers[both.part("forward_layer").value()].options["go_backwards"] == false);
  CHECK(architecture.layers[both.part("backward_layer").value()].options["go_backwards"] == true);
}

TEST_CASE("Dicts are flattened by key, and operators keep their constants") {
  const std::string file =
      GENERATE("tf2.4/operations.h5", "tf2.13/operations.keras", "keras3/operations.h5", "keras3/operations.keras");
  CAPTURE(file);
  const Architecture architecture = saved(file);
  const Graph& graph = architecture.root().graph.value();
  REQUIRE(graph.outputs.size() == 2);
  CHECK(graph.inputs.at(0).name + graph.inputs.at(1).name == "az");
  CHECK(graph.outputs[0].name + graph.outputs[1].name == "alltail");
  CHECK(expression(architecture, graph, graph.outputs[0].tensor) ==
        (file.starts_with("keras3") ? "norm(sum({op(2.0,attention(z,a)) op(z,a)}))"
                                    : "norm(sum({op(2.0,y=attention(z,value=a)) op(z,y=a)}))"));
  const Call& slicing = graph.calls[graph.calls[graph.outputs[1].tensor.call].args.at(0).tensor.call];
  const Argument& key = slicing.args.size() > 1 ? slicing.args[1] : slicing.kwargs.at(0).value;
  REQUIRE(key.items.size() == 3);
  CHECK(key.items[1].kind == Argument::Kind::slice);
  CHECK(key.items[1].items.at(0).value == 1);
  CHECK(key.items[2].kind == (file.starts_with("tf2.13") ? Argument::Kind::slice : Argument::Kind::ellipsis));
}

TEST_CASE("A Keras 1 Sequential may start with a Merge of Sequentials") {
  CHECK(outputs_of(saved("keras1/branches.h5")) == "head(merge({lstm(lstm_input) bn(gru(gru_input))}))");
}

TEST_CASE("A TensorFlowOpLayer gets its constants as operands") {
  const std::string layer = R"({"class_name": "TensorFlowOpLayer", "name": "sub", "inbound_nodes": [[["x", 0, 0, {}]]],
                                "config": {"node_def": {"op": "Sub"}, "constants": {"0": [1.5]}}})";
  CHECK(outputs_of(written(functional(layer, R"([["sub", 0, 0]])"), "2.2.4-tf")) == "op([1.5],x)");
}

TEST_CASE("Early Keras 3 numbers that count other models' calls are ranked, or refused if that is a guess") {
  const std::string twice = relu("twice", keras3_node("x", 0) + "," + keras3_node("twice", 3));
  CHECK(outputs_of(written(functional(twice + "," + relu("last", keras3_node("twice", 7)), R"(["last", 0, 0])"),
                           "3.0.0")) == "last(twice(twice(x)))");
  CHECK_THAT(outputs_of(written(functional(twice, R"([["twice", 0, 0], ["twice", 1, 0]])"), "3.0.0")),
             mentions("does not tell the calls of layer 'twice' apart"));
}

TEST_CASE("References that lead nowhere or in a circle are the model's problem") {
  const auto problem = [](const std::string& node) {
    return written(functional(relu("r", node), R"([["r", 0, 0]])"), "2.4.0").root().problem;
  };
  CHECK(problem(R"([["x", 0, 0, {}]])").empty());
  CHECK_THAT(problem(R"([["r", 0, 0, {}]])"), mentions("depends on its own output"));
  CHECK_THAT(problem(R"([["ghost", 0, 0, {}]])"), mentions("no layer 'ghost'"));
  CHECK_THAT(problem(R"([["r", 5, 0, {}]])"), mentions("no call number 5"));
  CHECK_THAT(problem("7"), mentions("expected"));
}

TEST_CASE("Keras 1 options take today's keys, and unknown ones stay") {
  const Architecture architecture = written(sequential(R"(
      {"class_name": "Convolution2D", "config": {"name": "c", "nb_filter": 4, "nb_row": 3, "nb_col": 2, "bias": false,
       "dim_ordering": "th", "border_mode": "same", "subsample": [2, 1], "init": "uniform", "W_regularizer": null, "novel": 1}},
      {"class_name": "ZeroPadding2D", "config": {"name": "p", "padding": [1, 2, 3, 4]}})"),
                                            "");
  CHECK(architecture.release.generation == Generation::keras1);
  const auto& layers = architecture.root().graph.value().layers;
  const Layer& convolution = architecture.layers[layers[0]];
  CHECK(convolution.class_name == "Conv2D");
  CHECK(json::write(convolution.options) ==
        R"({"novel":1,"filters":4,"padding":"same","strides":[2,1],"use_bias":false,)"
        R"("kernel_size":[3,2],"data_format":"channels_first"})");
  REQUIRE(convolution.weights.size() == 1);
  CHECK(shape_text(convolution.weights[0].shape.value()) == "(4, ?, 3, 2)");
  CHECK(json::write(architecture.layers[layers[1]].options) ==
        R"({"padding":[[1,2],[3,4]],"data_format":"channels_first"})");
}

TEST_CASE("The generation is inferred where the JSON states no version") {
  using Case = std::pair<std::string, Generation>;
  const auto [file, generation] =
      GENERATE(Case{"keras1/nested.h5", Generation::keras1}, Case{"keras2/nested.h5", Generation::keras2},
               Case{"tf1/nested.h5", Generation::tf_keras}, Case{"tf2.13/nested.keras", Generation::tf_keras},
               Case{"keras3/nested.h5", Generation::keras3}, Case{"keras3/nested.keras", Generation::keras3});
  CAPTURE(file);
  CHECK(written(open_source(test::fixture("binding/" + file)).config.value().json, "").release.generation ==
        generation);
}

TEST_CASE("A user's class is custom even under a built-in name") {
  const auto kind = [](const std::string& layer) { return written(sequential(layer), "2.13.1").layers[1].kind; };
  CHECK(kind(R"({"class_name": "Attention", "config": {"use_scale": false}})") == Layer::Kind::builtin);
  CHECK(kind(R"({"class_name": "Attention", "config": {"step_dim": 10}})") == Layer::Kind::custom);
  CHECK(kind(R"({"class_name": "ReLU", "module": "keras.layers", "config": {}})") == Layer::Kind::builtin);
  CHECK(kind(R"({"class_name": "ReLU", "module": null, "config": {}})") == Layer::Kind::custom);
  CHECK(kind(R"({"class_name": "ReLU", "module": "keras_cv.layers", "config": {}})") == Layer::Kind::custom);
}

TEST_CASE("A config that cannot be understood is only a reason for having no graph") {
  std::string deep = R"({"class_name": "ReLU", "config": {}})";
  for (std::size_t i = 0; i <= kMaxModelNesting; ++i) deep = sequential(deep);
  using Case = std::pair<std::string, std::string>;
  const auto [config, reason] = GENERATE_REF(
      Case{"{\"class_name\": ", "invalid JSON"}, Case{"[]", "class_name"}, Case{deep, "nested more than 64"},
      Case{R"({"class_name": "Mine", "config": {}})", "custom class 'Mine'"},
      Case{sequential(R"({"class_name": "Mine", "config": {"name": "m"}})"), "'m' (Mine): it is a custom layer"});
  Source source = open_source(test::fixture("binding/keras2/nested.h5"));
  source.config.value().json = config;
  const Binding binding = test::bind_and_arrange(source);
  CHECK_FALSE(binding.architecture);
  CHECK_THAT(binding.reason, mentions(reason));
  CHECK(source.tensors.front().name == "middle/first/gamma");
}

TEST_CASE("Names decide a nested model's order when the config's frozen layers are not those of the weights") {
  Source as_saved = open_source(test::fixture("binding/tf_keras/nested.h5"));
  Source thawed = as_saved;
  std::string& text = thawed.config.value().json;
  text.replace(text.find("\"trainable\": false"), 18, "\"trainable\": true");
  REQUIRE(test::bind_and_arrange(as_saved).architecture);
  REQUIRE(test::bind_and_arrange(thawed).architecture);
  for (std::size_t i = 0; i < thawed.tensors.size(); ++i)
    CHECK(thawed.tensors[i].source_name == as_saved.tensors[i].source_name);
}

TEST_CASE("An archive that lacks a weight is damaged, and one with a weight too many has no graph") {
  Source source = open_source(test::fixture("binding/keras3/nested.keras"));
  auto& groups = std::get<VariableGroups>(source.structure).groups;
  auto& tensors = std::ranges::find(groups, "layers/dense", &VariableGroups::Group::path)->tensors;
  SECTION("lacking") {
    tensors.pop_back();
    CHECK_THROWS_WITH(test::bind_and_arrange(source),
                      mentions("nested.keras") && mentions("'bias' of layer 'dense_1'"));
  }
  SECTION("too many") {
    tensors.push_back(tensors.back());
    CHECK_THAT(test::bind_and_arrange(source).reason,
               mentions("'layers/dense/vars/1' of shape (3,) belongs to no weight"));
  }
}

TEST_CASE("Bidirectional layers within each other do not multiply") {
  std::string layer = R"({"class_name": "ReLU", "config": {}})";
  for (int i = 0; i < 30; ++i) {
    layer = concat(R"({"class_name": "Bidirectional", "config": {"layer": )", sequential(layer), "}}");
  }
  CHECK_THAT(written(sequential(layer), "2.4.0").layers.at(1).problem, mentions("another Bidirectional"));
}

TEST_CASE("A chain of 10,000 layers needs no deep stack") {
  std::string layers = relu("0", R"([["x", 0, 0]])");
  for (int i = 1; i < 10'000; ++i) layers += "," + relu(std::to_string(i), concat("[[\"", i - 1, "\", 0, 0]]"));
  CHECK(written(functional(layers, R"([["9999", 0, 0]])"), "2.4.0").root().graph.value().calls.size() == 10'001);
}

TEST_CASE("Variable names are cut down to the path below their layer") {
  CHECK(weight_path("lstm", "model/lstm_3/lstm_cell_7/kernel:0") == "kernel");
  CHECK(weight_path("conv1/bn", "conv1/bn/gamma:0") == "gamma");
  CHECK(weight_path("encoder", "dense/bias:0") == "dense/bias");
  CHECK(weight_path("bn_1", "bn_1_running_std") == "moving_variance");
  CHECK(weight_path("both", "forward_lstm_1_W_i:0") == "forward_lstm_1/W_i");
  CHECK(weight_paths("block", {"block_1/kernel:0", "block_2/kernel:0"}) ==
        std::vector<std::string>{"block_1/kernel", "block_2/kernel"});
  CHECK(stored_class_name("Conv2DTranspose") == "conv2d_transpose");
  CHECK(stored_class_name("PReLU") == "p_re_lu");
  CHECK(stored_class_name("TFOpLambda") == "tf_op_lambda");
  CHECK(path_precedes("layers/dense_2", "layers/dense_10"));
}

}  // namespace
}  // namespace weightmap::converter::keras
