#include "tools/cli/predict/feed.h"

#include <algorithm>
#include <utility>

#include "runtime/src/base/message.h"
#include "tools/cli/common/text.h"
#include "tools/cli/predict/rows.h"

namespace weightmap::cli {
namespace {

/// Files that one reader takes, and the ports that it fills.
struct Source {
  FileKind kind = FileKind::table;
  std::vector<std::string> paths{};
  std::vector<Port> ports{};
};

// Enough to keep the threads busy, and few enough that a batch with its results takes some megabytes.
std::size_t examples_per_batch(const GraphInfo& graph) {
  constexpr double kValues = 1 << 22;
  constexpr double kMostExamples = 8192;
  double values = 0;
  for (const auto* ports : {&graph.inputs, &graph.outputs}) {
    for (const Port& port : *ports) {
      double own = 1;
      for (std::size_t axis = 1; axis < port.shape.size(); ++axis)
        own *= port.shape[axis] < 0 ? 64 : static_cast<double>(port.shape[axis]);
      values += own;
    }
  }
  for (const Port& port : graph.inputs) {
    if (!port.shape.empty() && port.shape[0] > 0) return static_cast<std::size_t>(port.shape[0]);
  }
  return static_cast<std::size_t>(std::clamp(kValues / values, 1.0, kMostExamples));
}

// Named files go to their ports. A lone table takes all others, and so do the files for a lone port; otherwise each
// argument takes the next.
class SourceSorter {
 public:
  SourceSorter(const GraphInfo& graph, const ReaderContext& context) : graph_(graph), context_(context) {}

  std::vector<Source> sort(const std::vector<InputArgument>& given, Inputs& arrays) {
    std::vector<InputArgument> unnamed;
    for (const InputArgument& input : given) {
      if (input.kind == FileKind::arrays) {
        arrays.read(input.name, input.path);
      } else if (input.name.empty()) {
        unnamed.push_back(input);
      } else {
        add(input, {port_named(input.name)});
      }
    }
    std::vector<Port> free = graph_.inputs;
    const auto remove = [&](const std::string& name) {
      std::erase_if(free, [&](const Port& port) { return !name.empty() && (port.name == name || port.alias == name); });
    };
    for (const InputArgument& input : given) remove(input.name);
    for (const NamedArray& array : arrays.arrays()) remove(array.name);
    if (!unnamed.empty() && std::ranges::count(arrays.arrays(), "", &NamedArray::name) > 0) {
      refuse("beside arrays without names, give each other file its input, as in -i NAME=FILE");
    }
    const bool takes_all = unnamed.size() == 1 && unnamed[0].kind == FileKind::table && !free.empty();
    if (!unnamed.empty() && !takes_all && free.size() != 1 && free.size() != unnamed.size()) {
      refuse(concat(count_text(unnamed.size(), "file"), " cannot fill ", count_text(free.size(), "input"),
                    "; name each, as in -i NAME=FILE"));
    }
    for (std::size_t i = 0; i < unnamed.size(); ++i)
      add(unnamed[i], takes_all ? free : std::vector{free[i % free.size()]});
    return std::move(sources_);
  }

 private:
  [[noreturn]] void refuse(const std::string& problem) const {
    fail(ErrorCode::invalid_argument, printable(context_.model.path()), ": ", problem, "; ", describe(graph_.inputs));
  }

  [[nodiscard]] const Port& port_named(const std::string& name) const {
    auto port = std::ranges::find(graph_.inputs, name, &Port::name);
    if (port == graph_.inputs.end()) port = std::ranges::find(graph_.inputs, name, &Port::alias);
    if (port == graph_.inputs.end()) refuse(concat("has no input named ", quote(name)));
    return *port;
  }

  void add(const InputArgument& input, const std::vector<Port>& ports) {
    auto source =
        std::ranges::find_if(sources_, [&](const Source& each) { return each.ports[0].name == ports[0].name; });
    for (const InputArgument& file :
         input.kind == FileKind::folder ? list_folder(input, context_.note) : std::vector{input}) {
      if (source == sources_.end()) {
        source = sources_.insert(source, {.kind = file.kind, .ports = ports});
      } else if (file.kind != source->kind || file.kind == FileKind::table) {
        refuse(concat("the input ", quote(ports[0].name), " gets both ", quote(source->paths[0]), " and ",
                      quote(file.path), ", but takes one table, or images, or sounds"));
      }
      source->paths.push_back(file.path);
    }
  }

  const GraphInfo& graph_;
  const ReaderContext& context_;
  std::vector<Source> sources_;
};

std::unique_ptr<ExampleReader> open_reader(const Source& source, const ReaderContext& context,
                                           const Decoders& decoders) {
  if (source.kind == FileKind::table)
    return decoders.table(source.paths[0], source.ports, context.arguments.table, context.note);
  return (source.kind == FileKind::image ? decoders.images : decoders.audio)(source.paths, source.ports[0], context);
}

}  // namespace

std::vector<NamedArray> read_whole(ExampleReader& reader, const std::string& path) {
  constexpr std::size_t kAtATime = 1024;
  std::vector<std::vector<NamedArray>> parts;
  while (std::optional<Batch> batch = reader.next(kAtATime)) parts.push_back(std::move(batch->arrays));
  if (parts.empty()) fail(ErrorCode::invalid_argument, printable(path), ": holds no example");
  return join_batches(parts, 0);
}

Feed::Feed(const std::vector<InputArgument>& given) : whole_(std::in_place) {
  for (const InputArgument& input : given) whole_->read(input.name, input.path);
}

Feed::Feed(const std::vector<InputArgument>& given, const GraphInfo& graph, const ReaderContext& context,
           const Decoders& decoders)
    : batch_size_(examples_per_batch(graph)) {
  Inputs arrays;
  const std::vector<Source> sources = SourceSorter(graph, context).sort(given, arrays);
  const auto has = [&](FileKind kind) { return std::ranges::count(sources, kind, &Source::kind) > 0; };
  check_options_apply(context.arguments, has(FileKind::table), has(FileKind::image), has(FileKind::audio));
  if (sources.size() == 1 && arrays.arrays().empty()) {
    is_table_ = sources[0].kind == FileKind::table;
    has_several_ = is_table_ || sources[0].paths.size() > 1;
    reader_ = open_reader(sources[0], context, decoders);
    return;
  }
  // Without one of its files, an input's examples would no longer line up with the others'.
  ReaderContext strict = context;
  strict.skip = [](const std::string&, const Error& error) { throw error; };
  for (const Source& source : sources) {
    for (NamedArray& array : read_whole(*open_reader(source, strict, decoders), source.paths[0]))
      arrays.add(std::move(array));
  }
  whole_ = std::move(arrays);
}

std::optional<Feed::Part> Feed::next() {
  if (whole_) return Part{*std::exchange(whole_, std::nullopt), {}};
  std::optional<Batch> batch = reader_ ? reader_->next(batch_size_) : std::nullopt;
  if (!batch) return std::nullopt;
  Inputs inputs(batch->arrays);
  return Part{std::move(inputs), *std::move(batch)};
}

}  // namespace weightmap::cli
