#include <weightmap/weightmap.h>

#include <algorithm>
#include <chrono>

#include "runtime/src/base/message.h"
#include "tools/cli/common/signals.h"
#include "tools/cli/common/sizes.h"
#include "tools/cli/weightmap/commands/commands.h"
#include "tools/cli/weightmap/predict/ensemble.h"
#include "tools/cli/weightmap/predict/inputs.h"
#include "tools/cli/weightmap/predict/prediction_report.h"

namespace weightmap::cli {
namespace {

struct PredictArguments {
  std::vector<std::string> files;
  std::vector<std::string> inputs;
  std::string output;
  std::string paging;
  unsigned threads = 0;
  unsigned batch_size = 0;
  std::size_t max_scratch_bytes = PredictOptions().max_scratch_bytes;
  bool mean = false;
  bool profile = false;
};

void check_output(const PredictArguments& arguments, const Inputs& inputs) {
  for (const auto* paths : {&arguments.files, &inputs.paths()}) {
    for (const std::string& path : *paths) {
      std::error_code missing;
      if (std::filesystem::equivalent(path, arguments.output, missing)) {
        fail(ErrorCode::invalid_argument, printable(arguments.output), ": is an input; choose another output");
      }
    }
  }
}

// The first run pays for page faults and for starting threads, so the profile is of a second one.
Profile take_profile(Predictor& predictor, std::span<const ArrayView> inputs, double first_run_seconds) {
  predictor.reset();
  predictor.run(inputs);
  return {predictor.model().path(), first_run_seconds, predictor.profile()};
}

void run_member(const std::string& file, const PredictArguments& arguments, const Inputs& inputs, Ensemble& ensemble,
                std::vector<Profile>& profiles, std::vector<std::string>& notes) {
  const Paging paging =
      arguments.paging.empty() ? choose_paging(file, inputs.value_count()) : parse_paging(arguments.paging);
  const Model model = Model::open(file, {.paging = paging});
  const GraphInfo graph = describe_graph(model);
  if (arguments.output.ends_with(".npy") && graph.outputs.size() != 1) {
    fail(ErrorCode::invalid_argument, printable(file), ": has ", graph.outputs.size(),
         " outputs, and a .npy holds one; name the output OUT.npz");
  }
  const std::vector<ArrayView> bound = inputs.bind(file, graph.inputs, [&](const std::string& note) {
    if (std::find(notes.begin(), notes.end(), note) == notes.end()) print_note(notes.emplace_back(note));
  });
  Predictor predictor(model, {.threads = arguments.threads,
                              .batch_size = arguments.batch_size,
                              .max_scratch_bytes = arguments.max_scratch_bytes,
                              .profile = arguments.profile});
  const auto start = std::chrono::steady_clock::now();
  const Outputs outputs = predictor.run(bound);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  ensemble.add(file, graph.outputs, outputs);
  if (arguments.profile) profiles.push_back(take_profile(predictor, bound, elapsed.count()));
}

int predict(const PredictArguments& arguments, bool json) {
  const std::string& output = arguments.output;
  if (!output.empty() && !output.ends_with(".npy") && !output.ends_with(".npz")) {
    throw UsageError(concat("the output's name must end in .npz or .npy; found ", quote(output)));
  }
  const Inputs inputs(arguments.inputs);
  check_output(arguments, inputs);
  Ensemble ensemble(arguments.files.size(), arguments.mean ? Combine::mean : Combine::stack);
  std::vector<Profile> profiles;
  std::vector<std::string> notes;
  for (const std::string& file : arguments.files) {
    blame_bus_errors_on(file + " (or an input)");
    run_member(file, arguments, inputs, ensemble, profiles, notes);
  }
  const Prediction prediction = {
      .files = arguments.files,
      .stacked = arguments.files.size() > 1 && !arguments.mean,
      .outputs = ensemble.finish(),
      .written_to = output,
      .profiles = std::move(profiles),
      .notes = std::move(notes),
  };
  if (output.ends_with(".npy")) write_npy(output, prediction.outputs[0].view);
  if (output.ends_with(".npz")) write_npz(output, prediction.outputs);
  (json ? write_prediction : print_prediction)(prediction);
  return 0;
}

}  // namespace

Command predict_command() {
  const auto arguments = std::make_shared<PredictArguments>();
  return {
      "predict",
      "Run a model, or several as an ensemble",
      {{.names = "FILE", .help = "Containers", .target = &arguments->files, .required = true},
       {.names = "-i,--input",
        .help = "A .npy for each input, named or in the model's order; or a .npz with all",
        .target = &arguments->inputs,
        .value_name = "[NAME=]IN.npy",
        .required = true},
       {.names = "-o,--output",
        .help = "Write OUT.npz, or OUT.npy for one output, instead of printing",
        .target = &arguments->output,
        .value_name = "OUT"},
       {.names = "--mean", .help = "Average the models' results instead of stacking them", .target = &arguments->mean},
       {.names = "--threads",
        .help = "The most threads to use (default: one per CPU)",
        .target = &arguments->threads,
        .value_name = "N",
        .minimum = 1},
       {.names = "--batch-size",
        .help = "Examples computed at a time (default: chosen by their size)",
        .target = &arguments->batch_size,
        .value_name = "N",
        .minimum = 1},
       max_scratch_option(&arguments->max_scratch_bytes),
       {.names = "--paging",
        .help = "When the weights come into memory (default: whichever answers soonest)",
        .target = &arguments->paging,
        .choices = {"lazy", "background", "prefault", "lock", "read"}},
       {.names = "--profile", .help = "Show the time of each operation", .target = &arguments->profile}},
      [arguments](bool json) { return predict(*arguments, json); }};
}

}  // namespace weightmap::cli
