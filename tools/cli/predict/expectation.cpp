#include "tools/cli/predict/expectation.h"

#include <algorithm>
#include <cmath>

#include "runtime/src/base/message.h"
#include "tools/cli/common/text.h"
#include "tools/cli/predict/feed.h"
#include "tools/cli/predict/output_elements.h"

namespace weightmap::cli {
namespace {

// Another order of the sums stays well within this, and a wrong weight or layer does not.
constexpr double kRelativeTolerance = 1e-4;

std::vector<NamedArray> read_saved(const std::vector<NamedArray>& outputs, const PredictArguments& arguments,
                                   const Decoders* decoders, const NoteSink& note) {
  const std::string& path = arguments.expect;
  if (kind_of(path) != FileKind::table) return read_arrays(path);
  if (arguments.stacks()) throw UsageError("for several models without --mean, --expect takes a .npy or .npz");
  std::vector<Port> ports;
  for (const NamedArray& output : outputs) {
    std::vector<std::int64_t> shape(output.view.shape().begin(), output.view.shape().end());
    shape.resize(std::max<std::size_t>(shape.size(), 1));
    shape[0] = -1;
    ports.push_back({output.name, output.view.dtype(), shape});
  }
  try {
    return read_whole(*decoders->table(path, ports, {.missing = NAN}, note), path);
  } catch (const Error& error) {
    fail(error.code(), error.what(), " (those options concern -i alone; for --expect, save it as -o OUT.csv does)");
  }
}

// Axes of length 1 change no position.
std::vector<std::int64_t> long_axes(const ArrayView& array) {
  std::vector<std::int64_t> shape(array.shape().begin(), array.shape().end());
  std::erase(shape, 1);
  return shape;
}

double difference(const ArrayView& found, const ArrayView& saved, std::size_t i) {
  if (found.dtype() == DType::string) {
    return found.values<std::string_view>()[i] == saved.values<std::string_view>()[i] ? 0 : HUGE_VAL;
  }
  const double a = element(found, i);
  const double b = element(saved, i);
  if (found.dtype() == DType::i64 && saved.dtype() == DType::i64 && a == b) {  // A double has too few digits.
    return static_cast<double>(std::abs(found.values<std::int64_t>()[i] - saved.values<std::int64_t>()[i]));
  }
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isnan(a - b) ? HUGE_VAL : std::abs(a - b);
}

double usual_tolerance(const ArrayView& found, const ArrayView& saved) {
  double largest = 0;
  for (std::size_t i = 0; found.dtype() == DType::f32 && i < element_count(saved); ++i) {
    if (const double value = element(saved, i); std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return kRelativeTolerance * largest;
}

Agreement compare(const NamedArray& output, const ArrayView& saved, const PredictArguments& arguments) {
  const ArrayView& found = output.view;
  if (long_axes(found) != long_axes(saved) || (found.dtype() == DType::string) != (saved.dtype() == DType::string)) {
    fail(ErrorCode::invalid_argument, printable(arguments.expect), ": holds ", saved.dtype(), ' ',
         shape_text(saved.shape()), " for the output ", quote(output.name), ", which is ", found.dtype(), ' ',
         shape_text(found.shape()), "; save the outputs for these same inputs");
  }
  Agreement agreement{.output = output.name,
                      .tolerance = arguments.tolerance ? *arguments.tolerance : usual_tolerance(found, saved),
                      .count = element_count(found)};
  std::size_t worst = 0;
  for (std::size_t i = 0; i < agreement.count; ++i) {
    const double error = difference(found, saved, i);
    if (error > agreement.tolerance) ++agreement.differing;
    if (error > agreement.largest_error) worst = i;
    agreement.largest_error = std::max(agreement.largest_error, error);
  }
  for (std::size_t axis = found.shape().size(); axis-- > 0 && agreement.count > 0; worst /= found.shape()[axis]) {
    agreement.at.insert(agreement.at.begin(), static_cast<std::int64_t>(worst % found.shape()[axis]));
  }
  return agreement;
}

}  // namespace

std::vector<Agreement> compare_with_saved(const std::vector<NamedArray>& outputs, const PredictArguments& arguments,
                                          const Decoders* decoders, const NoteSink& note) {
  const std::vector<NamedArray> saved = read_saved(outputs, arguments, decoders, note);
  const auto output_for = [&](const NamedArray& array) {
    return std::ranges::find(outputs, array.name, &NamedArray::name);
  };
  const auto named =
      std::ranges::count_if(saved, [&](const NamedArray& array) { return output_for(array) != outputs.end(); });
  const bool by_name = named > 0 && named == std::ssize(saved);
  if (!by_name && (named > 0 || saved.size() != outputs.size())) {
    std::vector<std::string> names;
    names.reserve(outputs.size());
    for (const NamedArray& output : outputs) names.push_back(quote(output.name));
    fail(ErrorCode::invalid_argument, printable(arguments.expect), ": its ", count_text(saved.size(), "array"),
         " cannot be paired with the outputs ", join(names, ", "),
         "; save them in a .npz, under those names or in that order");
  }
  if (saved.size() < outputs.size()) {
    note(concat(printable(arguments.expect), ": has only ", saved.size(), " of the ", outputs.size(), " outputs"));
  }
  std::vector<Agreement> agreements;
  for (std::size_t i = 0; i < saved.size(); ++i) {
    agreements.push_back(compare(by_name ? *output_for(saved[i]) : outputs[i], saved[i].view, arguments));
  }
  return agreements;
}

}  // namespace weightmap::cli
