#include "runtime/src/c/arrays.h"

using namespace weightmap;
using namespace weightmap::c;

struct weightmap_pool {
  weightmap_options options;
  ModelPool pool;
};

weightmap_error* weightmap_pool_open(const char* folder, const weightmap_options* options, weightmap_pool** result) {
  return produce(result, [&] {
    weightmap_options chosen = or_defaults(options);
    chosen.pool.paging = chosen.paging.value_or(chosen.pool.paging);
    return new weightmap_pool{chosen, ModelPool(given(folder, "folder"), chosen.pool)};
  });
}

weightmap_error* weightmap_pool_acquire(weightmap_pool* pool, const char* name, weightmap_model** result) {
  return produce(result, [&] { return new weightmap_model(given(pool, "pool")->pool.acquire(given(name, "name"))); });
}

weightmap_error* weightmap_pool_run(weightmap_pool* pool, const char* name, weightmap_state* state,
                                    const weightmap_array* inputs, size_t count, weightmap_outputs** result) {
  return produce(result, [&] {
    const RunOptions limits = given(pool, "pool")->options.limits();
    const GivenArrays arrays(inputs, count);
    const PooledModel model = pool->pool.use(given(name, "name"));
    const auto arranged =
        arrays.are_named() ? in_order(model.graph().inputs, arrays.named()) : std::vector<ArrayView>();
    const std::span<const ArrayView> views = arrays.are_named() ? arranged : arrays.unnamed();
    const PredictOptions& options = pool->options.predict;
    return new weightmap_outputs(state != nullptr ? model.run(state->state, views, options, limits)
                                                  : model.run(views, options, limits));
  });
}

weightmap_error* weightmap_pool_pin(weightmap_pool* pool, const char* name) {
  return guarded([&] { given(pool, "pool")->pool.pin(given(name, "name")); });
}

weightmap_error* weightmap_pool_unpin(weightmap_pool* pool, const char* name) {
  return guarded([&] { given(pool, "pool")->pool.unpin(given(name, "name")); });
}

weightmap_error* weightmap_pool_names(const weightmap_pool* pool, void (*visit)(const char*, void*), void* context) {
  return guarded([&] {
    given(visit, "visit");
    for (const std::string& name : given(pool, "pool")->pool.names()) visit(name.c_str(), context);
  });
}

weightmap_error* weightmap_pool_statistic(const weightmap_pool* pool, int32_t statistic, uint64_t* result) {
  return produce(result, [&] {
    const PoolStats stats = given(pool, "pool")->pool.stats();
    const std::uint64_t values[] = {
        stats.hits,          stats.misses,     stats.evictions, stats.replacements, stats.rejected_replacements,
        stats.charged_bytes, stats.open_models};
    if (statistic < 0 || statistic >= std::ssize(values)) {
      fail(ErrorCode::unsupported, "release ", version(), " has no statistic ", statistic);
    }
    return values[statistic];
  });
}

void weightmap_pool_free(weightmap_pool* pool) { delete pool; }
