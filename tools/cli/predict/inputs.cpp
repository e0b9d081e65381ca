#include "tools/cli/predict/inputs.h"

#include <algorithm>

#include "runtime/src/base/message.h"
#include "runtime/src/base/sizes.h"
#include "tools/cli/common/text.h"

namespace weightmap::cli {
namespace {

bool fits(const std::vector<std::int64_t>& shape, const Port& port) {
  // Past the batch axis, whose length a model's own may leave to the run.
  return std::equal(shape.begin() + 1, shape.end(), port.shape.begin() + 1, port.shape.end(),
                    [](std::int64_t length, std::int64_t wanted) { return wanted < 0 || length == wanted; });
}

// An array that is one axis short is a single example or else, as Keras allows, lacks a last axis of length 1.
ArrayView with_missing_axis(const ArrayView& array, const Port& port, const NoteSink& note) {
  if (array.dtype() == DType::string && array.shape().empty()) {
    return {array.dtype(), std::vector<std::int64_t>(port.shape.size(), 1), array.bytes()};
  }
  if (array.shape().size() + 1 != port.shape.size()) return array;
  std::vector<std::int64_t> batch(array.shape().begin(), array.shape().end());
  std::vector<std::int64_t> single = batch;
  single.insert(single.begin(), 1);
  batch.push_back(1);
  const bool may_be_batch = port.shape.back() == 1 && fits(batch, port);
  if (!fits(single, port)) return may_be_batch ? ArrayView(array.dtype(), batch, array.bytes()) : array;
  if (may_be_batch && batch != single && (port.shape[0] < 0 || port.shape[0] == batch[0])) {
    note(concat("input ", quote(port.name), " has shape ", shape_text(array.shape()), " and is read as one example, ",
                shape_text(single), "; Keras would read it as ", shape_text(batch),
                ". Save it with all its axes to choose"));
  }
  return {array.dtype(), single, array.bytes()};
}

// As Keras does, drops a last axis of length 1 that the input does not have.
ArrayView without_spare_axis(const ArrayView& array, const Port& port) {
  const auto shape = array.shape();
  if (shape.size() != port.shape.size() + 1 || shape.size() < 2 || shape.back() != 1) return array;
  const std::vector<std::int64_t> shorter(shape.begin(), shape.end() - 1);
  return fits(shorter, port) ? ArrayView(array.dtype(), shorter, array.bytes()) : array;
}

}  // namespace

std::string describe(const std::vector<Port>& ports) {
  std::vector<std::string> parts;
  parts.reserve(ports.size());
  for (const Port& port : ports)
    parts.push_back(concat(quote(port.name), ' ', port.dtype, ' ', shape_text(port.shape)));
  return concat("it takes ", count_text(ports.size(), "input"), ": ", join(parts, ", "));
}

void Inputs::read(const std::string& name, const std::string& path) {
  std::vector<NamedArray> found = read_arrays(path);
  if (!name.empty() && found.size() != 1) {
    std::erase_if(found, [&](const NamedArray& array) { return array.name != name; });
    if (found.size() != 1)
      fail(ErrorCode::invalid_argument, printable(path), ": has no single array named ", quote(name));
  }
  named_by_user_ = named_by_user_ || !name.empty();
  std::size_t positional = 0;
  for (NamedArray& array : found) {
    if (!name.empty()) {
      array.name = name;
    } else if (array.name == concat("arr_", positional)) {  // What numpy.savez calls its unnamed arguments.
      array.name.clear();
      ++positional;
    }
    arrays_.push_back(std::move(array));
  }
}

std::size_t Inputs::value_count() const {
  std::size_t count = 0;
  for (const NamedArray& array : arrays_) count += byte_size(array.view.shape(), 1).value_or(0);
  return count;
}

std::vector<ArrayView> Inputs::bind(const std::string& model_path, const std::vector<Port>& ports,
                                    const NoteSink& note) const {
  const auto refuse = [&](const std::string& problem) {
    fail(ErrorCode::invalid_argument, printable(model_path), ": ", problem, "; ", describe(ports));
  };
  std::vector<const ArrayView*> chosen(ports.size());
  std::vector<const ArrayView*> unnamed;
  const bool name_is_idle = !named_by_user_ && arrays_.size() == 1 && ports.size() == 1;
  for (const NamedArray& array : arrays_) {
    if (array.name.empty() || name_is_idle) {
      unnamed.push_back(&array.view);
      continue;
    }
    auto port = std::ranges::find(ports, array.name, &Port::name);
    if (port == ports.end()) port = std::ranges::find(ports, array.name, &Port::alias);
    if (port == ports.end()) refuse(concat("has no input named ", quote(array.name)));
    const ArrayView*& slot = chosen[port - ports.begin()];
    if (slot != nullptr) refuse(concat("the input ", quote(array.name), " is given twice"));
    slot = &array.view;
  }
  if (arrays_.size() > ports.size()) refuse(concat(arrays_.size(), " arrays are given"));

  std::vector<ArrayView> bound;
  auto next = unnamed.begin();
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (chosen[i] == nullptr && next == unnamed.end())
      refuse(concat("the input ", quote(ports[i].name), " is missing"));
    const ArrayView& array = chosen[i] != nullptr ? *chosen[i] : **next++;
    bound.push_back(without_spare_axis(with_missing_axis(array, ports[i], note), ports[i]));
  }
  return bound;
}

}  // namespace weightmap::cli
