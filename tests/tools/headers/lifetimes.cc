// Compiled by test_headers.py. A line that ends in "dangles" must draw a warning from the compilers that it names,
// and no line of right code may draw one.
#include <weightmap/weightmap.h>

using namespace weightmap;
using Floats = std::span<const float>;
using Inputs = std::span<const ArrayView>;

template <typename T>
void use(T value);

void results(Predictor& p, Inputs x) {
  const Floats values = p.run(x)[0].values<float>();  // dangles: clang
  const auto bytes = p.run(x)[0].bytes();  // dangles: clang
  const auto shape = p.run(x)[0].shape();  // dangles: clang
  const auto first = p.run(x).begin();  // dangles: clang
  const auto deduced = p.run(x)[0];  // dangles: clang
  const ArrayView copied = p.run(x)[0];  // dangles: clang
  const ArrayView& referred = p.run(x)[0];  // dangles: clang
  for (const float value : p.run(x)[0].values<float>()) use(value);  // dangles: clang
  use(std::tie(values, bytes, shape, first, deduced, copied, referred));
}

Floats returned(Predictor& p, Inputs x) { return p.run(x)[0].values<float>(); }  // dangles: clang

void listed() { const TensorList all = Model::open("m").tensors(); use(all[0].name()); }  // dangles: clang gcc
void looped() { for (const Tensor tensor : Model::open("m").tensors()) use(tensor.name()); }  // dangles: clang gcc

void contents(ModelPool& pool) {
  const Tensor tensor = Model::open("m").tensor("t");  // dangles: clang
  const auto found = pool.acquire("m").find("t");  // dangles: clang
  const auto entries = Model::open("m").metadata();  // dangles: clang
  const auto entry = Model::open("m").metadata("k");  // dangles: clang
  const auto files = Model::open("m").attachments();  // dangles: clang
  const auto reason = Model::open("m").no_graph_reason();  // dangles: clang
  const auto bytes = Model::open("m").bytes();  // dangles: clang
  const std::string& path = Model::open("m").path();  // dangles: clang
  const Model& model = Predictor(Model::open("m")).model();  // dangles: clang
  const ArrayView input(std::vector<float>(3), {3});  // dangles: clang
  use(std::tie(tensor, found, entries, entry, files, reason, bytes, path, model, input));
}

void used_at_once(Predictor& p, Predictor& next, Inputs x) {
  use(p.run(x)[0].values<float>());
  use(next.run({p.run(x)[0]}));
  use(next.run(Inputs(&static_cast<const ArrayView&>(p.run(x)[0]), 1)));
  use(p.run({{std::vector<float>(3), {3}}}));
  use(Model::open("m").tensors());
  use(Model::open("m").tensor("t").values<float>());
  const float value = p.run(x)[0].values<float>()[0];
  const std::size_t count = Model::open("m").tensors().size();
  const std::string path = Model::open("m").path();
  const Model model = Predictor(Model::open("m")).model();
  use(std::tie(value, count, path, model));
  for (const ArrayView& output : p.run(x)) use(output.values<float>());
}

void owner_lives(const Model& model, const Outputs& outputs, const std::vector<float>& data) {
  const Floats values = outputs[0].values<float>();
  const Floats kernel = model.tensor("t").values<float>();
  const Tensor first = model.tensors()[0];
  const Floats viewed = ArrayView(data, {3}).values<float>();
  const ArrayView part(Floats(data).first(1), {1});
  use(std::tie(values, kernel, first, viewed, part));
  for (const Tensor tensor : model.tensors()) use(tensor.name());
  use(Inputs(outputs.begin(), outputs.end()));
  use(&Model::tensors);
}

Floats through_a_copy(ArrayView view) { return view.values<float>(); }
ArrayView of_a_span(Floats values) { return {values, {3}}; }

std::pair<Model, TensorList> moved_together() {
  Model model = Model::open("m");
  const TensorList tensors = model.tensors();
  return {std::move(model), tensors};
}
void owner_moved() { const auto both = moved_together(); use(both.second[0].name()); }
