#include "tools/cli/decoders/media/file_examples.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <variant>

#include "runtime/src/base/message.h"
#include "runtime/src/system/cpus.h"

namespace weightmap::cli {
namespace {

class FileReader : public ExampleReader {
 public:
  FileReader(std::vector<std::string> paths, std::string input, FileFormat format, ReaderContext context)
      : paths_(std::move(paths)), input_(std::move(input)), format_(std::move(format)), context_(std::move(context)) {}

  std::optional<Batch> next(std::size_t most) override {
    if (!format_.has_batch_axis || !format_.has_one_shape) most = 1;
    const auto values = std::make_shared<std::vector<float>>();
    std::vector<std::int64_t> shape;
    std::vector<std::string> files;
    while (files.size() < most && done_ < paths_.size()) {
      for (const Outcome& outcome : decode(std::min(most - files.size(), paths_.size() - done_))) {
        const std::string& path = paths_[done_++];
        if (const auto* error = std::get_if<Error>(&outcome)) {
          context_.skip(path, *error);
          continue;
        }
        const auto& example = std::get<Example>(outcome);
        if (!example.note.empty()) context_.note(example.note);
        values->insert(values->end(), example.values.begin(), example.values.end());
        shape = example.shape;
        files.push_back(path);
      }
    }
    if (files.empty()) return std::nullopt;
    if (format_.has_batch_axis) shape.insert(shape.begin(), std::ssize(files));
    return Batch{.arrays = {{input_, ArrayView(*values, shape), values}},
                 .count = files.size(),
                 .ids = {{"file", files}},
                 .origin = [files](std::size_t example) { return printable(files[example]); }};
  }

 private:
  using Outcome = std::variant<Example, Error>;

  [[nodiscard]] std::vector<Outcome> decode(std::size_t count) const {
    std::vector<Outcome> outcomes(count);
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t i = next++; i < count; i = next++) {
        try {
          outcomes[i] = format_.decode(paths_[done_ + i]);
        } catch (const Error& error) {
          outcomes[i] = error;
        } catch (const std::bad_alloc&) {
          outcomes[i] = Error(ErrorCode::limit_exceeded,
                              concat(printable(paths_[done_ + i]), ": there is not enough memory to read it"));
        }
      }
    };
    const unsigned allowed = context_.arguments.threads;
    const std::size_t threads = std::min<std::size_t>({count, sys::usable_cpus(), allowed > 0 ? allowed : count});
    std::vector<std::future<void>> helpers;
    while (helpers.size() + 1 < threads) helpers.push_back(std::async(work));
    work();
    for (std::future<void>& helper : helpers) helper.get();
    return outcomes;
  }

  std::vector<std::string> paths_;
  std::string input_;
  FileFormat format_;
  ReaderContext context_;
  std::size_t done_ = 0;
};

}  // namespace

std::unique_ptr<ExampleReader> read_files(std::vector<std::string> paths, const Port& port, FileFormat format,
                                          const ReaderContext& context) {
  return std::make_unique<FileReader>(std::move(paths), port.name, std::move(format), context);
}

}  // namespace weightmap::cli
