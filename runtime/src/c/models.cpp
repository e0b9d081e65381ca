// Opening a model, and reading its tensors and ports.
#include <algorithm>

#include "runtime/src/c/handles.h"

using namespace weightmap;
using namespace weightmap::c;

namespace {

const Model& model_of(const weightmap_model* model) { return given(model, "model")->model; }

weightmap_array tensor_at(const weightmap_model& handle, std::size_t position) {
  const Tensor tensor = handle.model.tensors()[position];
  const std::lock_guard lock(handle.mutex);
  handle.tensor_names.resize(handle.model.tensors().size());
  std::unique_ptr<std::string>& name = handle.tensor_names[position];
  if (!name) name = std::make_unique<std::string>(tensor.name());
  return {name->c_str(),         static_cast<std::int32_t>(tensor.dtype()),
          tensor.shape().size(), tensor.shape().data(),
          tensor.bytes().data(), tensor.bytes().size()};
}

enum class Side { inputs, outputs };

weightmap_error* list_ports(const weightmap_model* model, Side side, const weightmap_port** result, size_t* count) {
  return produce(result, [&] {
    given(count, "count");
    const std::lock_guard lock(given(model, "model")->mutex);
    if (!model->graph) model->graph = describe_graph(model->model);
    const GraphInfo& graph = *model->graph;
    if (model->ports.empty()) {
      model->ports.reserve(graph.inputs.size() + graph.outputs.size());
      for (const auto* ports : {&graph.inputs, &graph.outputs}) {
        for (const Port& port : *ports) {
          model->ports.push_back({port.name.c_str(), port.alias.c_str(), static_cast<std::int32_t>(port.dtype),
                                  port.shape.size(), port.shape.data()});
        }
      }
    }
    *count = side == Side::inputs ? graph.inputs.size() : graph.outputs.size();
    return model->ports.data() + (side == Side::inputs ? 0 : graph.inputs.size());
  });
}

}  // namespace

weightmap_error* weightmap_model_open(const char* path, const weightmap_options* options, weightmap_model** result) {
  return produce(result, [&] {
    return new weightmap_model(Model::open(given(path, "path"), {or_defaults(options).paging.value_or(Paging::lazy)}));
  });
}

weightmap_error* weightmap_model_from_bytes(const void* data, size_t size, weightmap_model** result) {
  return produce(result, [&] {
    struct alignas(64) Line {
      std::byte bytes[64];
    };
    const std::span<const std::byte> source = bytes_at(data, size);
    const auto copy = std::make_shared<std::vector<Line>>(size / sizeof(Line) + 1);
    std::ranges::copy(source, reinterpret_cast<std::byte*>(copy->data()));
    return new weightmap_model(Model::from_buffer(std::as_bytes(std::span(*copy)).first(size), copy));
  });
}

void weightmap_model_free(weightmap_model* model) { delete model; }

uint64_t weightmap_model_content_hash(const weightmap_model* model) {
  return model != nullptr ? model->model.content_hash() : 0;
}

weightmap_error* weightmap_model_metadata(const weightmap_model* model, const char* key, weightmap_string* result) {
  return produce(result, [&] {
    const std::optional<std::string_view> value = model_of(model).metadata(given(key, "key"));
    if (!value) fail(ErrorCode::not_found, printable(model->model.path()), ": has no metadata ", quote(key));
    return weightmap_string{value->data(), value->size()};
  });
}

weightmap_error* weightmap_model_verify(const weightmap_model* model) {
  return guarded([&] { model_of(model).verify(); });
}

weightmap_error* weightmap_model_prefetch(const weightmap_model* model) {
  return guarded([&] { model_of(model).prefetch(); });
}

size_t weightmap_model_tensor_count(const weightmap_model* model) {
  return model != nullptr ? model->model.tensors().size() : 0;
}

weightmap_error* weightmap_model_tensor(const weightmap_model* model, size_t position, weightmap_array* result) {
  return produce(result, [&] {
    check_position(position, model_of(model).tensors().size(), "tensor");
    return tensor_at(*model, position);
  });
}

weightmap_error* weightmap_model_find_tensor(const weightmap_model* model, const char* name, weightmap_array* result) {
  return produce(result, [&] {
    const Tensor tensor = model_of(model).tensor(given(name, "name"));
    return tensor_at(*model, tensor.position());
  });
}

weightmap_error* weightmap_model_read_floats(const weightmap_model* model, const char* name, float* target,
                                             size_t count) {
  return guarded([&] {
    model_of(model).tensor(given(name, "name")).read_floats({count == 0 ? target : given(target, "target"), count});
  });
}

weightmap_error* weightmap_model_inputs(const weightmap_model* model, const weightmap_port** result, size_t* count) {
  return list_ports(model, Side::inputs, result, count);
}

weightmap_error* weightmap_model_outputs(const weightmap_model* model, const weightmap_port** result, size_t* count) {
  return list_ports(model, Side::outputs, result, count);
}
