// The measurements of tools/benchmarks/loading and graphs that need the C++ API. Each prints numbers; times are in
// seconds.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weightmap/weightmap.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <future>
#include <map>
#include <numeric>
#include <thread>

namespace {

using weightmap::Model;
using Arguments = std::vector<std::string>;

template <typename Work>
double seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

int open_or_throw(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY);
  if (descriptor < 0) throw std::runtime_error("cannot open " + path);
  return descriptor;
}

double time_bare_open(const std::string& path) {
  int descriptor = -1;
  struct stat status {};
  void* start = nullptr;
  const double time = seconds([&] {
    descriptor = open_or_throw(path);
    ::fstat(descriptor, &status);
    start = ::mmap(nullptr, status.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (start == MAP_FAILED) throw std::runtime_error("cannot map " + path);
    [[maybe_unused]] const char first = *static_cast<const volatile char*>(start);
  });
  ::munmap(start, status.st_size);
  ::close(descriptor);
  return time;
}

double time_open(const std::string& path) {
  std::optional<Model> model;
  return seconds([&] { model = Model::open(path); });
}

// FILE OTHER: the medians of a bare open of FILE, of opening it, and of opening OTHER.
void warm_open(const Arguments& files) {
  std::vector<double> bare;
  std::vector<double> first;
  std::vector<double> second;
  for (int run = 0; run < 2000; ++run) {
    bare.push_back(time_bare_open(files.at(0)));
    first.push_back(time_open(files.at(0)));
    second.push_back(time_open(files.at(1)));
  }
  std::printf("%g %g %g\n", median(bare), median(first), median(second));
}

// FILE NAME
void open_and_find(const Arguments& given) {
  std::optional<Model> model;
  std::printf("%g\n", seconds([&] { static_cast<void>(model.emplace(Model::open(given.at(0))).tensor(given.at(1))); }));
}

// FILE...
void open_all(const Arguments& files) {
  std::vector<Model> models;
  std::printf("%g\n", seconds([&] {
                for (const std::string& file : files) models.push_back(Model::open(file));
              }));
}

// FILE: the bytes in memory after a lazy open, once read-ahead has had time to finish.
void resident_after_open(const Arguments& files) {
  const Model model = Model::open(files.at(0));
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  std::printf("%g\n", static_cast<double>(model.resident_bytes().value()));
}

// FILE: reading it from start to end into one small buffer.
void raw_read(const Arguments& files) {
  std::vector<char> buffer(std::size_t{2} << 20);
  std::printf("%g\n", seconds([&] {
                const int descriptor = open_or_throw(files.at(0));
                while (::read(descriptor, buffer.data(), buffer.size()) > 0) {
                }
                ::close(descriptor);
              }));
}

// The values of a model's one input, from a file of bare float32.
struct Example {
  Example(const Model& model, const std::string& path) : shape(weightmap::describe_graph(model).inputs.at(0).shape) {
    shape.at(0) = 1;
    values.resize(std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies()));
    const int descriptor = open_or_throw(path);
    const auto size = static_cast<ssize_t>(values.size() * sizeof(float));
    if (::read(descriptor, values.data(), size) != size) throw std::runtime_error(path + " is too short");
    ::close(descriptor);
  }

  [[nodiscard]] weightmap::Outputs predict(const Model& model) const {
    return weightmap::Predictor(model).run({weightmap::ArrayView(values, shape)});
  }

  std::vector<std::int64_t> shape;
  std::vector<float> values;
};

// FILE INPUT: predicts, says so, and stays until standard input ends.
void hold(const Arguments& given) {
  const Model model = Model::open(given.at(0));
  static_cast<void>(Example(model, given.at(1)).predict(model));
  std::puts("ready");
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
}

// INPUT RUNS FILE...: the median time of each file's prediction once it is warm. The files take turns.
void steady_state(const Arguments& given) {
  constexpr int kWarmUpRuns = 3;
  const int runs = std::stoi(given.at(1));
  const Example example(Model::open(given.at(2)), given.at(0));
  const weightmap::ArrayView input(example.values, example.shape);
  std::vector<weightmap::Predictor> predictors;
  for (const std::string& file : std::span(given).subspan(2)) predictors.emplace_back(Model::open(file));
  std::vector<std::vector<double>> times(predictors.size());
  for (int run = -kWarmUpRuns; run < runs; ++run) {
    for (std::size_t i = 0; i < predictors.size(); ++i) {
      const double time = seconds([&] { predictors[i].run({input}); });
      if (run >= 0) times[i].push_back(time);
    }
  }
  for (const std::vector<double>& of_one_file : times) std::printf("%g\n", median(of_one_file));
}

// FOLDER INPUT BUDGET: two threads each ask every model once. Prints a line per answer, with the model's name
// first, and then the most bytes that were seen in memory at any time.
void serve_all(const Arguments& given) {
  weightmap::ModelPool pool(given.at(0), {.budget_bytes = std::stoull(given.at(2))});
  const Arguments names = pool.names();
  std::vector<Model> observers;
  for (const std::string& name : names) observers.push_back(Model::open(given[0] + "/" + name + ".wmap"));
  const Example example(observers.at(0), given.at(1));
  for (const Model& observer : observers) observer.evict();

  const auto serve = [&](std::size_t first) {
    std::string lines;
    for (std::size_t step = 0; step < names.size(); ++step) {
      const std::string& name = names[(first + step) % names.size()];
      const weightmap::Outputs outputs = example.predict(pool.acquire(name));
      lines += name;
      for (const float value : outputs[0].values<float>())
        lines.append(" ").append(std::to_string(value * 1e6)).append("e-6");
      lines += '\n';
    }
    return lines;
  };
  auto one = std::async(std::launch::async, serve, 0);
  auto other = std::async(std::launch::async, serve, names.size() / 2);
  std::uint64_t peak = 0;
  while (one.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    // A model counts with the lesser of two readings: one sweep alone could add an evicted model to its successor.
    std::vector<std::uint64_t> earlier;
    earlier.reserve(observers.size());
    for (const Model& observer : observers) earlier.push_back(observer.resident_bytes().value());
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < observers.size(); ++i)
      total += std::min(earlier[i], observers[i].resident_bytes().value());
    peak = std::max(peak, total);
  }
  std::printf("%s%s%llu\n", one.get().c_str(), other.get().c_str(), static_cast<unsigned long long>(peak));
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)(const Arguments&)> probes = {
      {"warm-open", warm_open}, {"open-and-find", open_and_find},
      {"open-all", open_all},   {"resident-after-open", resident_after_open},
      {"raw-read", raw_read},   {"hold", hold},
      {"serve-all", serve_all}, {"steady-state", steady_state}};
  try {
    if (argc < 2 || !probes.contains(argv[1]))
      throw std::runtime_error("this program is run by the scripts in tools/benchmarks");
    probes.at(argv[1])({argv + 2, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "loading-probe: %s\n", error.what());
    return 1;
  }
}
