#include "tools/cli/predict/predict_command.h"

#include <algorithm>
#include <utility>

#include "runtime/src/base/message.h"
#include "tools/cli/predict/members.h"
#include "tools/cli/predict/table_writer.h"

namespace weightmap::cli {
namespace {

constexpr std::size_t kUsualTop = 3;

void check_output(const PredictArguments& arguments, const std::vector<InputArgument>& inputs) {
  std::vector<std::string> paths = arguments.files;
  paths.insert(paths.end(), {arguments.expect, arguments.labels});
  for (const InputArgument& input : inputs) paths.push_back(input.path);
  for (const std::string& path : paths) {
    std::error_code missing;
    if (std::filesystem::equivalent(path, arguments.output, missing)) {
      fail(ErrorCode::invalid_argument, printable(arguments.output), ": is an input; choose another output");
    }
  }
}

bool needs_decoding(const std::vector<InputArgument>& inputs) {
  return std::ranges::any_of(inputs, [](const InputArgument& input) { return input.kind != FileKind::arrays; });
}

class PredictRun {
 public:
  PredictRun(const PredictArguments& arguments, const Decoders* decoders, bool json)
      : arguments_(arguments), decoders_(decoders), json_(json) {
    if (!arguments.labels.empty()) labels_.emplace(arguments.labels);
  }

  int run(const std::vector<InputArgument>& inputs) {
    Feed feed = open_feed(inputs);
    const bool prints_table =
        arguments_.output.empty() && feed.is_table() && !json_ && !arguments_.profile && arguments_.expect.empty();
    prediction_.written_to = prints_table ? "-" : arguments_.output;
    if (names_table(prediction_.written_to)) table_.emplace(prediction_.written_to);
    while (std::optional<Feed::Part> part = feed.next()) {
      std::vector<NamedArray> outputs = members_.run(*part);
      if (part->batch.count == 1 && feed.has_several()) give_batch_axis(outputs);
      take(part->batch, std::move(outputs));
    }
    if (batches_.empty()) {
      fail(ErrorCode::invalid_argument, printable(inputs[0].path), inputs.size() > 1 ? " and the others" : "",
           prediction_.failures.empty() ? ": holds no example" : ": no file could be read");
    }
    return finish();
  }

 private:
  [[nodiscard]] std::size_t batch_axis() const { return arguments_.stacks() ? 1 : 0; }

  Feed open_feed(const std::vector<InputArgument>& inputs) {
    if (!needs_decoding(inputs)) {
      check_options_apply(arguments_, false, false, false);
      return Feed(inputs);
    }
    const bool is_alone = inputs.size() == 1 && inputs[0].kind != FileKind::folder;
    const auto skip = [this, is_alone](const std::string& path, const Error& error) {
      if (is_alone) throw error;
      print_error(error.what());
      prediction_.failures.push_back({path, error});
    };
    const Members::Member& first = members_.member(0, 0);
    return {inputs, first.graph, {arguments_, first.predictor.model(), note_, skip}, *decoders_};
  }

  // For a model that takes one example at a time, and gives it no such axis.
  void give_batch_axis(std::vector<NamedArray>& outputs) const {
    for (NamedArray& output : outputs) {
      std::vector<std::int64_t> shape(output.view.shape().begin(), output.view.shape().end());
      if (shape.size() > batch_axis() && shape[batch_axis()] == 1) continue;
      shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(batch_axis()), 1);
      output = reshaped(output, shape);
    }
  }

  void take(const Batch& batch, std::vector<NamedArray> outputs) {
    const std::span<const std::int64_t> shape = outputs[0].view.shape().subspan(batch_axis());
    const std::size_t count = batch.count > 0 ? batch.count : shape.empty() ? 1 : static_cast<std::size_t>(shape[0]);
    std::vector<OutputRows> rows;
    for (std::size_t i = 0; i < outputs.size() && (table_ || batch.count > 0); ++i) {
      rows.emplace_back(outputs[i], arguments_.stacks(), count);
    }
    Ranking ranking;
    if (labels_) ranking = labels_->rank(outputs, count, arguments_.top > 0 ? arguments_.top : kUsualTop);
    if (table_) labels_ ? table_->write(batch.ids, ranking) : table_->write(batch.ids, rows);
    prediction_.examples += count;
    // Of what went into a table, only the first batch is kept, for its names and shapes.
    const bool keeps_all = !table_ || !arguments_.expect.empty();
    if (keeps_all || batches_.empty()) batches_.push_back(std::move(outputs));
    if (table_) return;
    prediction_.ranking.insert(prediction_.ranking.end(), ranking.begin(), ranking.end());
    prediction_.ids.resize(batch.ids.size());
    for (std::size_t i = 0; i < batch.ids.size(); ++i) {
      prediction_.ids[i].name = batch.ids[i].name;
      std::ranges::copy(batch.ids[i].cells, std::back_inserter(prediction_.ids[i].cells));
    }
  }

  int finish() {
    const std::string& output = arguments_.output;
    prediction_.outputs = join_batches(std::exchange(batches_, {}), batch_axis());
    prediction_.in_table = table_.has_value();
    prediction_.profiles = members_.profiles();
    if (table_) table_->finish();
    if (output.ends_with(".npy")) write_npy(output, prediction_.outputs[0].view);
    if (output.ends_with(".npz")) write_npz(output, prediction_.outputs);
    if (!arguments_.expect.empty()) {
      prediction_.agreements = compare_with_saved(prediction_.outputs, arguments_, decoders_, note_);
    }
    (json_ ? write_prediction : print_prediction)(prediction_);
    if (!prediction_.agrees()) {
      print_error(concat(printable(arguments_.expect), ": the results differ from it by more than the tolerance"));
    }
    return prediction_.agrees() && prediction_.failures.empty() ? 0 : kExitFailure;
  }

  const PredictArguments& arguments_;
  const Decoders* decoders_;
  bool json_;
  Prediction prediction_{.files = arguments_.files, .stacked = arguments_.stacks()};
  NoteSink note_ = [this](const std::string& note) {
    if (std::ranges::count(prediction_.notes, note) == 0) print_note(prediction_.notes.emplace_back(note));
  };
  Members members_{arguments_, note_};
  std::optional<Labels> labels_;
  std::optional<TableWriter> table_;
  std::vector<std::vector<NamedArray>> batches_;
};

}  // namespace

Command predict_command(const Decoders* decoders, std::function<void()> hand_over) {
  const auto arguments = std::make_shared<PredictArguments>();
  const auto run = [arguments, decoders, hand_over = std::move(hand_over)](bool json) {
    check_arguments(*arguments, json);
    std::vector<InputArgument> inputs;
    for (const std::string& argument : arguments->inputs) inputs.push_back(parse_input(argument));
    const bool expects_table = !arguments->expect.empty() && kind_of(arguments->expect) == FileKind::table;
    if (decoders == nullptr && (needs_decoding(inputs) || expects_table)) hand_over();
    check_output(*arguments, inputs);
    return PredictRun(*arguments, decoders, json).run(inputs);
  };
  return {"predict", "Run a model, or several as an ensemble", predict_options(*arguments), run};
}

}  // namespace weightmap::cli
