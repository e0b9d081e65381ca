// peak THREADS BYTES: prints the machine's peak float32 operations a second, and the bytes a second at which it
// reads a buffer of that size again and again. Compile with -O3 -march=native -ffp-contract=fast.
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

namespace {

#if defined(__AVX512F__)
constexpr std::size_t kVectorSize = 64;
#elif defined(__AVX__)
constexpr std::size_t kVectorSize = 32;
#else
constexpr std::size_t kVectorSize = 16;
#endif
using Vector = float __attribute__((vector_size(kVectorSize)));

// Enough independent sums to hide a multiply-add's latency, and few enough for 16 registers.
constexpr std::size_t kSums = 12;
constexpr std::size_t kSteps = 10'000'000;
// A core fetches from several places at once faster than from one.
constexpr std::size_t kStreams = 4;
constexpr std::size_t kBytesPerTrial = std::size_t{512} << 20;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

template <std::size_t Count>
void keep(const Vector (&sums)[Count]) {
  Vector total{};
  for (const Vector& sum : sums) total += sum;
  asm volatile("" : : "m"(total) : "memory");
}

void multiply_add() {
  const volatile float unknown = 0.5F;
  const Vector factor = Vector{} + unknown;
  Vector sums[kSums];
  for (Vector& sum : sums) sum = Vector{} + unknown;
  for (std::size_t step = 0; step < kSteps; ++step) {
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  keep(sums);
}

void read_once(const Vector* values, std::size_t count) {
  const std::size_t length = count / kStreams;
  Vector sums[kStreams]{};
  for (std::size_t at = 0; at < length; ++at) {
    for (std::size_t stream = 0; stream < kStreams; ++stream) sums[stream] += values[stream * length + at];
  }
  keep(sums);
}

template <typename Work>
double best_seconds(std::size_t thread_count, const Work& work) {
  double best = 1e9;
  for (int trial = 0; trial < 10; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::thread> threads;
    for (std::size_t thread = 0; thread < thread_count; ++thread) threads.emplace_back(work, thread);
    for (std::thread& thread : threads) thread.join();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace

int main(int count, char** arguments) {
  const std::size_t threads = count == 3 ? std::strtoull(arguments[1], nullptr, 10) : 0;
  const std::size_t bytes = count == 3 ? std::strtoull(arguments[2], nullptr, 10) : 0;
  if (threads == 0 || bytes < threads * kStreams * kVectorSize) return 2;

  const std::size_t allocated = (bytes / kHugePage + 1) * kHugePage;
  auto* values = static_cast<Vector*>(std::aligned_alloc(kHugePage, allocated));
  if (values == nullptr) return 1;
  ::madvise(values, allocated, MADV_HUGEPAGE);
  std::memset(values, 0x3F, allocated);

  const std::size_t share = bytes / kVectorSize / threads;
  const std::size_t passes = kBytesPerTrial / bytes + 1;
  const double reading = best_seconds(threads, [&](std::size_t thread) {
    for (std::size_t pass = 0; pass < passes; ++pass) read_once(values + thread * share, share);
  });
  const double computing = best_seconds(threads, [](std::size_t) { multiply_add(); });
  const std::size_t operations = threads * kSteps * kSums * 2 * (kVectorSize / sizeof(float));
  std::printf("%g %g\n", static_cast<double>(operations) / computing, static_cast<double>(passes * bytes) / reading);
  std::free(values);
}
