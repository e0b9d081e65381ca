#include <map>
#include <memory>

#include "converter/src/io/decimal.h"
#include "runtime/src/base/message.h"
#include "tools/cli/common/print.h"
#include "tools/cli/common/text.h"
#include "tools/cli/converter/converter_commands.h"
#include "tools/cli/converter/output_path.h"
#include "tools/cli/converter/source_job.h"
#include "tools/cli/converter/summary.h"

namespace weightmap::cli {
namespace {

namespace fs = std::filesystem;

struct ConvertArguments {
  std::vector<std::string> sources;
  std::string output;
  std::string architecture;
  std::string dtype;
  bool keep_training_state = false;
  bool require_graph = false;
  std::string signature;
  std::vector<std::string> input_nodes;
  std::vector<std::string> output_nodes;
  std::vector<std::string> fix;
  std::vector<std::string> define;
};

// A signature's key may hold "=", but a value does not.
std::map<std::string, double> parse_fixed(const std::vector<std::string>& assignments) {
  static const std::map<std::string, double> kTruthValues = {{"false", 0}, {"False", 0}, {"FALSE", 0},
                                                             {"true", 1},  {"True", 1},  {"TRUE", 1}};
  std::map<std::string, double> fixed;
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.rfind('=');
    const std::string word = equals == std::string::npos ? "" : assignment.substr(equals + 1);
    const std::optional<double> value =
        kTruthValues.contains(word) ? kTruthValues.at(word) : converter::parse_double(word);
    if (!value)
      throw UsageError(concat("--fix ", quote(assignment), ": expected NODE=NUMBER, NODE=true or NODE=false"));
    if (!fixed.emplace(assignment.substr(0, equals), *value).second) {
      throw UsageError(concat("--fix gives ", quote(assignment.substr(0, equals)), " twice"));
    }
  }
  return fixed;
}

// An expression may hold "=", but a name does not.
std::map<std::string, std::string> parse_definitions(const std::vector<std::string>& assignments) {
  constexpr std::string_view kBlanks = " \t\r\n";
  std::map<std::string, std::string> definitions;
  for (const std::string& assignment : assignments) {
    const std::size_t start = assignment.find_first_not_of(kBlanks);
    const std::size_t equals = assignment.find('=');
    for (const std::string_view mark : {"\u2018", "\u2019", "\u201c", "\u201d"}) {
      if (!assignment.starts_with(mark)) continue;
      throw UsageError(
          concat("--define ", quote(assignment), ": the shell takes no typographic quotes; type plain ones"));
    }
    if (equals == std::string::npos || equals == start) {
      throw UsageError(
          concat("--define ", quote(assignment), ": expected NAME=EXPRESSION, in quotes if it has spaces"));
    }
    const std::string name = assignment.substr(start, assignment.find_last_not_of(kBlanks, equals - 1) + 1 - start);
    if (!definitions.emplace(name, assignment.substr(equals + 1)).second) {
      throw UsageError(concat("--define gives ", quote(name), " twice"));
    }
  }
  return definitions;
}

ConvertOptions options_of(const ConvertArguments& arguments) {
  ConvertOptions options{.architecture = arguments.architecture,
                         .keep_training_state = arguments.keep_training_state,
                         .require_graph = arguments.require_graph,
                         .signature = arguments.signature,
                         .input_nodes = arguments.input_nodes,
                         .output_nodes = arguments.output_nodes,
                         .fix = parse_fixed(arguments.fix),
                         .define = parse_definitions(arguments.define)};
  if (!arguments.dtype.empty()) {
    options.dtype = arguments.dtype == "f16" ? DType::f16 : arguments.dtype == "bf16" ? DType::bf16 : DType::i8;
  }
  return options;
}

// The folder for the containers, made if need be, or nothing if -o names a file.
std::optional<fs::path> output_folder(const ConvertArguments& arguments) {
  const fs::path output = arguments.output;
  std::error_code error;
  if (output.empty() || fs::is_directory(output, error)) return output;
  if (arguments.sources.size() == 1 && output.has_filename()) return std::nullopt;
  if (fs::exists(output, error) || output.extension() == ".wmap") {
    throw UsageError(concat("with several sources, -o must be a folder, and ", quote(output.native()), " is not"));
  }
  fs::create_directories(output, error);
  if (error) fail_system(error.value(), output.native(), "create the folder");
  return output;
}

void print_result(const fs::path& source, const fs::path& output, const ConvertSummary& summary,
                  const ConvertOptions& options) {
  print_line(printable(source.native()), " (", origin_text(summary), ") -> ", printable(output.native()), " (",
             size_text(summary.file_size), ")");
  print_line("  kept: ", count_text(summary.tensors.size(), "tensor"), ", ", size_text(total_size(summary.tensors)),
             summary.shared_bytes == 0
                 ? ""
                 : concat("; ", size_text(summary.shared_bytes), " of that is repeated, and is stored once"));
  if (options.dtype) {
    print_line("  rounded to ", *options.dtype, ": ", count_text(summary.rounded_tensors, "tensor"), "; largest error ",
               summary.largest_error, summary.largest_error == 0 ? "" : ", in " + quote(summary.largest_error_tensor));
  }
  print_remarks(summary);
}

std::string result_json(const fs::path& source, const fs::path& output, const ConvertSummary& summary,
                        const ConvertOptions& options) {
  JsonWriter json;
  json.begin_object().field("source", source.native()).field("ok", true).field("output", output.native());
  json.field("tensor_count", summary.tensors.size()).field("bytes", total_size(summary.tensors));
  json.field("file_size", summary.file_size).field("shared_bytes", summary.shared_bytes);
  if (options.dtype) {
    json.field("dtype", dtype_name(*options.dtype)).field("rounded_tensors", summary.rounded_tensors);
    json.field("largest_error", summary.largest_error)
        .field("largest_error_tensor",
               summary.largest_error == 0 ? std::nullopt : std::optional(summary.largest_error_tensor));
  }
  write_remarks(json, summary);
  return json.end_object().text();
}

// Prints the result, or returns it as JSON.
std::string convert_one(const fs::path& source, const fs::path& output, ConvertOptions options, bool as_json) {
  const ConvertSummary summary = with_progress(source, [&](const ConvertProgress& progress) {
    options.progress = progress;
    return convert(source, output, options);
  });
  if (as_json) return result_json(source, output, summary, options);
  print_result(source, output, summary, options);
  return "";
}

int run(const ConvertArguments& arguments, bool as_json) {
  const ConvertOptions options = options_of(arguments);
  const auto folder = output_folder(arguments);
  std::map<fs::path, fs::path> source_of;
  JsonWriter json;
  json.begin_object().key("results").begin_array();
  int status = 0;
  for (const fs::path source : arguments.sources) {
    try {
      const fs::path output = folder ? *folder / container_name(source) : fs::path(arguments.output);
      if (source_of.contains(output)) {
        fail(ErrorCode::invalid_argument, printable(source.native()), ": would overwrite ", quote(output.native()),
             ", just made from ", quote(source_of[output].native()), "; convert it on its own, with -o");
      }
      json.raw(run_isolated(source, [&] { return convert_one(source, output, options, as_json); }));
      source_of.emplace(output, source);
    } catch (...) {
      const Error error = current_error();
      print_error(error.what());
      json.begin_object().field("source", source.native()).field("ok", false);
      write_error(json, error);
      json.end_object();
      status = kExitFailure;
    }
  }
  if (as_json) json.end_array().end_object().print();
  return status;
}

}  // namespace

Command convert_command() {
  const auto arguments = std::make_shared<ConvertArguments>();
  return {
      "convert",
      "Convert models into containers",
      {
          {.names = "SOURCE",
           .help = "Keras HDF5, .keras, SavedModel, checkpoint, frozen graph, safetensors or npz",
           .target = &arguments->sources,
           .required = true},
          {"-o,--output", "The container or, for several sources, a folder (default: NAME.wmap here)",
           &arguments->output, "OUT"},
          {"--architecture", "A to_json() file, or any model with a Keras config, to join to the weights",
           &arguments->architecture, "FILE"},
          {"--keep-training-state", "Keep optimizer and metric state", &arguments->keep_training_state},
          {"--require-graph", "Fail rather than write a container that cannot predict", &arguments->require_graph},
          {"--dtype", "Store large float matrices in 16 or 8 bits", &arguments->dtype, "TYPE", {"f16", "bf16", "int8"}},
          {"--signature", "The SavedModel signature to run", &arguments->signature, "NAME"},
          {.names = "--input-node",
           .help = "Feed this node or Keras layer instead of computing it; NODE[?,28,28] also gives its shape",
           .target = &arguments->input_nodes,
           .value_name = "NODE",
           .one_value_each = true},
          {.names = "--output-node",
           .help = "An output: a node, a signature's key or a Keras layer",
           .target = &arguments->output_nodes,
           .value_name = "NODE",
           .one_value_each = true},
          {.names = "--fix",
           .help = "Give a scalar, such as a training flag or a keep rate, its value",
           .target = &arguments->fix,
           .value_name = "NODE=VALUE",
           .one_value_each = true},
          {.names = "--define",
           .help = "What a Lambda, custom layer, class or activation computes, as in 'Lambda=x / 255'",
           .target = &arguments->define,
           .value_name = "NAME=EXPRESSION",
           .one_value_each = true},
      },
      [arguments](bool as_json) { return run(*arguments, as_json); },
  };
}

}  // namespace weightmap::cli
