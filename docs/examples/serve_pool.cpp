// serve-pool FOLDER BUDGET_MIB NAME...
// Answers a request for each NAME, all at once, from a folder of models that need not fit in memory.
#include <weightmap/weightmap.h>

#include <future>
#include <iostream>
#include <string>
#include <vector>

namespace {

// The first output value for an input of ones; a real service would take the input from its request.
float answer(weightmap::ModelPool pool, const std::string& name) {
  // The pool cannot evict the model while this predictor lives.
  weightmap::Predictor predictor(pool.acquire(name));

  std::vector<std::int64_t> shape = weightmap::describe_graph(predictor.model()).inputs.at(0).shape;
  std::size_t count = 1;
  for (std::int64_t& length : shape) {
    if (length < 0) length = 1;
    count *= static_cast<std::size_t>(length);
  }
  const std::vector<float> input(count, 1.0F);
  return predictor.run({weightmap::ArrayView(input, shape)})[0].values<float>()[0];
}

int serve(const weightmap::ModelPool& pool, const std::vector<std::string>& names) {
  std::vector<std::future<float>> answers;
  answers.reserve(names.size());
  for (const std::string& name : names) answers.push_back(std::async(std::launch::async, answer, pool, name));

  int status = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    try {
      const float value = answers[i].get();
      std::cout << names[i] << ": " << value << '\n';
    } catch (const weightmap::Error& error) {
      std::cerr << error.what() << '\n';
      status = 1;
    }
  }
  const weightmap::PoolStats stats = pool.stats();
  std::cout << stats.hits << " hits, " << stats.misses << " misses, " << stats.evictions << " evictions\n";
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) {
    std::cerr << "usage: serve-pool FOLDER BUDGET_MIB NAME...\n";
    return 2;
  }
  try {
    return serve(weightmap::ModelPool(argv[1], {.budget_bytes = std::stoull(argv[2]) << 20}), {argv + 3, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
