// weightmap._native: thin bindings of the runtime. The public classes wrap them in Python.
#include <nanobind/stl/optional.h>
#include <weightmap/pool.h>
#include <weightmap/weightmap.h>

#include <array>

#include "runtime/src/base/sizes.h"
#include "tools/python/native/arrays.h"
#include "tools/python/native/runner.h"

namespace weightmap::python {
namespace {

// Exposes the container's bytes as a read-only buffer, so that a NumPy view keeps the mapping alive.
struct OpenModel {
  Model model;
  RunLimits limits;
  std::string absolute_path;
  std::shared_ptr<RunnerPool> runners = std::make_shared<RunnerPool>();
  std::optional<PooledModel> pooled{};  // If set, its pool keeps the predictors.
};

int get_buffer(PyObject* self, Py_buffer* buffer, int flags) {
  if (!nb::inst_ready(self)) return PyBuffer_FillInfo(buffer, self, nullptr, 0, /*readonly=*/1, flags);
  const std::span<const std::byte> bytes = nb::inst_ptr<OpenModel>(self)->model.bytes();
  return PyBuffer_FillInfo(buffer, self, const_cast<std::byte*>(bytes.data()), static_cast<Py_ssize_t>(bytes.size()),
                           /*readonly=*/1, flags);
}

std::filesystem::path to_path(nb::handle path) {
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(path.ptr(), &encoded) == 0) throw nb::python_error();
  return to_view(nb::steal<nb::bytes>(encoded));
}

RunLimits limits_of(unsigned threads, std::optional<std::size_t> scratch_bytes) {
  return {threads, scratch_bytes.value_or(PredictOptions().max_scratch_bytes)};
}

OpenModel open_model(nb::handle path, const char* paging, unsigned threads, std::optional<std::size_t> scratch_bytes) {
  const std::filesystem::path file = to_path(path);
  const ReleasedGil released;
  Model model = Model::open(file, {.paging = parse_paging(paging)});
  return {std::move(model), limits_of(threads, scratch_bytes),
          file.is_absolute() ? file : std::filesystem::absolute(file)};
}

nb::object locate(const OpenModel& self, const Tensor& tensor) {
  return nb::make_tuple(to_str(dtype_name(tensor.dtype())), shape_tuple(tensor.shape()),
                        tensor.bytes().data() - self.model.bytes().data());
}

nb::list port_list(const std::vector<Port>& ports) {
  nb::list list;
  for (const Port& port : ports) {
    list.append(
        nb::make_tuple(to_str(port.name), to_str(dtype_name(port.dtype)), shape_tuple(port.shape), to_str(port.alias)));
  }
  return list;
}

// Calls `action` without the GIL, on the tensor of that name or, for None, on the whole model.
template <typename Action>
auto on_model_or_tensor(Action action) {
  return [action](const OpenModel& self, const std::optional<nb::bytes>& name) {
    const std::optional<Tensor> tensor = name ? std::optional(self.model.tensor(to_view(*name))) : std::nullopt;
    const ReleasedGil released;
    return tensor ? action(*tensor) : action(self.model);
  };
}

void bind_contents(nb::class_<OpenModel>& type) {
  type.def("__len__", [](const OpenModel& self) { return self.model.tensors().size(); });
  type.def("names", [](const OpenModel& self) {
    nb::list names;
    for (const Tensor tensor : self.model.tensors()) names.append(to_str(tensor.name()));
    return names;
  });
  type.def("locate", [](const OpenModel& self, const nb::bytes& name) -> nb::object {
    const std::optional<Tensor> tensor = self.model.find(to_view(name));
    return tensor ? locate(self, *tensor) : nb::none();
  });
  type.def("read_floats", [](const OpenModel& self, const nb::bytes& name) {
    const Tensor tensor = self.model.tensor(to_view(name));
    const std::uint64_t size = byte_size(tensor.shape(), sizeof(float)).value_or(0);
    nb::object bytes = nb::steal(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
    if (!bytes.is_valid()) throw nb::python_error();
    const std::span floats(reinterpret_cast<float*>(PyBytes_AsString(bytes.ptr())), size / sizeof(float));
    {
      const ReleasedGil released;
      tensor.read_floats(floats);
    }
    return bytes;
  });
  type.def("metadata", [](const OpenModel& self) {
    nb::dict entries;
    for (const auto& [key, value] : self.model.metadata()) entries[to_str(key)] = to_str(value);
    return entries;
  });
  type.def("attachments", [](const OpenModel& self) {
    nb::list ranges;
    for (const auto& [name, bytes] : self.model.attachments()) {
      ranges.append(nb::make_tuple(to_str(name), bytes.data() - self.model.bytes().data(), bytes.size()));
    }
    return ranges;
  });
  type.def("path",
           [](const OpenModel& self) { return nb::bytes(self.absolute_path.data(), self.absolute_path.size()); });
  type.def("content_hash", [](const OpenModel& self) { return self.model.content_hash(); });
  type.def("operations", [](const OpenModel& self) {
    nb::list operations;
    const GraphInfo graph = describe_graph(self.model);
    for (const auto& [layer, kind] : graph.operations) operations.append(nb::make_tuple(to_str(layer), to_str(kind)));
    return operations;
  });
  type.def("ports", [](const OpenModel& self) {
    const GraphInfo graph = describe_graph(self.model);
    return nb::make_tuple(port_list(graph.inputs), port_list(graph.outputs));
  });
}

void bind_model(nb::module_& module) {
  static std::array<PyType_Slot, 2> slots = {{{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)}, {0, nullptr}}};
  nb::class_<OpenModel> type(module, "Model", nb::type_slots(slots.data()));
  module.def("open", open_model, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  bind_contents(type);
  const auto name = nb::arg("name").none();
  type.def("verify", on_model_or_tensor([](const auto& target) { target.verify(); }), name);
  type.def("prefetch", on_model_or_tensor([](const auto& target) { target.prefetch(); }), name);
  type.def("evict", on_model_or_tensor([](const auto& target) { target.evict(); }), name);
  type.def("resident_bytes", on_model_or_tensor([](const auto& target) { return target.resident_bytes(); }), name);
  type.def(
      "run",
      [](const OpenModel& self, nb::handle inputs, std::size_t batch_size, bool prepared, std::optional<double> timeout,
         nb::handle progress) {
        const RunCall call{inputs, prepared, timeout, progress};
        return self.pooled ? run_pooled(*self.pooled, self.limits, batch_size, call)
                           : self.runners->run(self.model, self.limits, batch_size, call);
      },
      nb::arg().none(), nb::arg(), nb::arg(), nb::arg("timeout") = nb::none(), nb::arg("progress") = nb::none());
  type.def("observe",
           [](const OpenModel& self, nb::handle inputs) { return observe_run(self.model, self.limits, inputs); });

  nb::class_<Runner>(module, "Runner")
      .def("__init__", [](Runner* place, const OpenModel& source,
                          bool streaming) { new (place) Runner(source.model, source.limits, 0, streaming); })
      .def(
          "run",
          [](Runner& self, nb::handle inputs, bool prepared, std::optional<double> timeout) {
            return self.run({inputs, prepared, timeout});
          },
          nb::arg().none(), nb::arg(), nb::arg("timeout") = nb::none())
      .def("reset", &Runner::reset)
      .def("take_state", &Runner::take_state)
      .def("put_state", &Runner::put_state);

  nb::class_<PredictorState>(module, "State")
      .def(nb::init<>())
      .def("size_bytes", &PredictorState::size_bytes)
      .def("to_bytes",
           [](const PredictorState& self) {
             const std::vector<std::byte> bytes = self.to_bytes();
             return nb::bytes(reinterpret_cast<const char*>(bytes.data()), bytes.size());
           })
      .def_static("from_bytes", [](const nb::bytes& bytes) {
        return PredictorState::from_bytes(std::as_bytes(std::span(to_view(bytes))));
      });
}

void construct_pool(ModelPool* place, nb::handle folder, std::optional<std::uint64_t> budget_bytes, const char* paging,
                    bool verify_replacements, bool verify_first_use) {
  PoolOptions options = {
      .paging = parse_paging(paging), .verify_replacements = verify_replacements, .verify_first_use = verify_first_use};
  if (budget_bytes) options.budget_bytes = *budget_bytes;
  new (place) ModelPool(to_path(folder), options);
}

nb::tuple pool_stats(const ModelPool& pool) {
  const PoolStats stats = pool.stats();
  return nb::make_tuple(stats.hits, stats.misses, stats.evictions, stats.replacements, stats.rejected_replacements,
                        stats.charged_bytes, stats.open_models, to_str(stats.last_rejection));
}

template <typename Action>
auto on_pool_entry(Action action) {
  return [action](ModelPool& pool, const nb::bytes& name) {
    const std::string_view text = to_view(name);
    const ReleasedGil released;
    std::invoke(action, pool, text);
  };
}

void bind_pool(nb::module_& module) {
  nb::class_<ModelPool>(module, "Pool")
      .def("__init__", construct_pool, nb::arg("folder"), nb::arg("budget_bytes").none(), nb::arg("paging"),
           nb::arg("verify_replacements"), nb::arg("verify_first_use"))
      .def(
          "acquire",
          [](ModelPool& pool, const nb::bytes& name, unsigned threads, std::optional<std::size_t> scratch_bytes) {
            const std::string_view text = to_view(name);
            const ReleasedGil released;
            const PooledModel pooled = pool.use(text);
            return OpenModel{pooled.model(), limits_of(threads, scratch_bytes), pooled.model().path(), nullptr, pooled};
          },
          nb::arg(), nb::arg(), nb::arg().none())
      .def("pin", on_pool_entry(&ModelPool::pin))
      .def("unpin", on_pool_entry(&ModelPool::unpin))
      .def("stats", pool_stats)
      .def("scratch_bytes", [](const ModelPool& pool) { return pool.stats().scratch_bytes; })
      .def("names", [](const ModelPool& pool) {
        nb::list names;
        for (const std::string& name : pool.names()) names.append(to_str(name));
        return names;
      });
}

}  // namespace
}  // namespace weightmap::python

NB_MODULE(_native, module) {
  using namespace weightmap::python;
  nb::set_leak_warnings(false);  // Daemon threads and other libraries' caches keep models until the process ends.
  bind_arrays(module);
  translate_errors();
  module.attr("version") = to_str(weightmap::version());
  bind_model(module);
  bind_pool(module);
}
