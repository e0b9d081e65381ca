#include "tools/cli/predict/arguments.h"

#include <charconv>

#include "converter/src/io/decimal.h"
#include "runtime/src/base/message.h"
#include "tools/cli/common/sizes.h"

namespace weightmap::cli {
namespace {

using ValueReader = std::function<void(const std::string&)>;

ValueReader number_into(std::optional<double>& target, std::string_view option) {
  return [&target, option](const std::string& text) {
    target = converter::parse_double(text);
    if (!target) throw UsageError(concat(option, ": expected a number such as 0.5, found ", quote(text)));
  };
}

ValueReader size_into(ImageOptions& image) {
  return [&image](const std::string& text) {
    constexpr std::int64_t kLongestSide = 16384;
    const char* const end = text.data() + text.size();
    const char* next = std::from_chars(text.data(), end, image.height).ptr;
    if (next != end && *next == 'x') next = std::from_chars(next + 1, end, image.width).ptr;
    if (next != end || std::min(image.height, image.width) < 1 || std::max(image.height, image.width) > kLongestSide) {
      throw UsageError(
          concat("--size: expected HEIGHTxWIDTH such as 224x224, each up to ", kLongestSide, ", found ", quote(text)));
    }
  };
}

std::vector<Option> run_options(PredictArguments& arguments) {
  return {{.names = "FILE", .help = "Containers", .target = &arguments.files, .required = true},
          {.names = "-i,--input",
           .help = "A .npy for each input, or a .npz; a CSV or TSV, or - for one on standard input; JPEG, PNG or WAV "
                   "files, or a folder of them",
           .target = &arguments.inputs,
           .value_name = "[NAME=]FILE",
           .required = true},
          {"-o,--output", "Write OUT.npz, OUT.npy, OUT.csv or OUT.tsv; - prints CSV", &arguments.output, "OUT"},
          {"--mean", "Average the models' results instead of stacking them", &arguments.mean},
          {"--labels", "Give the best classes by name, from a file with one on each line, or JSON", &arguments.labels,
           "FILE"},
          {.names = "--top",
           .help = "How many classes (default: 3)",
           .target = &arguments.top,
           .value_name = "N",
           .minimum = 1},
          {"--expect", "Compare with saved outputs, and exit 1 if they differ", &arguments.expect, "FILE"},
          {"--tolerance", "The largest difference that passes (default: 1e-4 of an output's largest value)",
           number_into(arguments.tolerance, "--tolerance"), "X"},
          {.names = "--threads",
           .help = "The most threads to use (default: one per CPU)",
           .target = &arguments.threads,
           .value_name = "N",
           .minimum = 1},
          {.names = "--batch-size",
           .help = "Examples computed at a time (default: chosen by their size)",
           .target = &arguments.batch_size,
           .value_name = "N",
           .minimum = 1},
          max_scratch_option(&arguments.max_scratch_bytes),
          {.names = "--paging",
           .help = "When the weights come into memory (default: whichever answers soonest)",
           .target = &arguments.paging,
           .choices = {"lazy", "background", "prefault", "lock", "read"}},
          {"--profile", "Show the time of each operation", &arguments.profile}};
}

std::vector<Option> table_options(TableOptions& table) {
  return {{.names = "--id",
           .help = "Tables: carry this column into the result, by name or by position from 1",
           .target = &table.ids,
           .value_name = "COLUMN",
           .one_value_each = true},
          {.names = "--columns",
           .help = "Tables: give the model these columns, in this order",
           .target = &table.columns,
           .value_name = "COLUMN,...",
           .comma_separated = true},
          {"--missing", "Tables: the number for an empty cell, NA or NaN (default: an error)",
           number_into(table.missing, "--missing"), "X"},
          {.names = "--header",
           .help = "Tables: whether there is a row of names",
           .target = &table.header,
           .choices = {"yes", "no"}},
          {"--delimiter", "Tables: the character between cells, or tab", &table.delimiter, "CHARACTER"},
          {.names = "--decimal", .help = "Tables: the decimal mark", .target = &table.decimal, .choices = {".", ","}},
          {"--encoding", "Tables: such as CP1252 or UTF-16 (default: UTF-8)", &table.encoding, "NAME"},
          {"--skip-lines", "Tables: pass over this many lines at the top", &table.skipped_lines, "N"},
          {"--literal-quotes", "Tables: take a double quote as any other character", &table.literal_quotes}};
}

std::vector<Option> media_options(ImageOptions& image, AudioOptions& audio) {
  return {{.names = "--scale",
           .help = "Images: keep 0 to 255 (the default), scale to 0 to 1 or to -1 to 1, or subtract ImageNet's mean",
           .target = &image.scale,
           .choices = {"none", "unit", "signed", "caffe", "torch"}},
          {"--size", "Images: resize to this, where the model leaves it open", size_into(image), "HEIGHTxWIDTH"},
          {.names = "--interpolation",
           .help = "Images: how to resize (default: nearest, as in load_img)",
           .target = &image.interpolation,
           .choices = {"nearest", "bilinear", "bicubic", "lanczos", "box", "hamming"}},
          {.names = "--sample-rate",
           .help = "Audio: refuse a file of any other rate",
           .target = &audio.sample_rate,
           .value_name = "HZ",
           .minimum = 1},
          {"--mono", "Audio: average the channels", &audio.mono},
          {"--fit-length", "Audio: cut the end, or pad it with silence, to the model's length", &audio.fit_length}};
}

}  // namespace

std::vector<Option> predict_options(PredictArguments& arguments) {
  std::vector<Option> options = run_options(arguments);
  for (const auto& more : {table_options(arguments.table), media_options(arguments.image, arguments.audio)}) {
    options.insert(options.end(), more.begin(), more.end());
  }
  return options;
}

bool names_table(std::string_view output) {
  return output == "-" || output.ends_with(".csv") || output.ends_with(".tsv");
}

void check_arguments(const PredictArguments& arguments, bool json) {
  const auto require = [](bool condition, const auto&... problem) {
    if (!condition) throw UsageError(concat(problem...));
  };
  const std::string& output = arguments.output;
  require(output.empty() || output.ends_with(".npy") || output.ends_with(".npz") || names_table(output),
          "the output's name must end in .npz or .npy, or in .csv or .tsv; found ", quote(output));
  require(output != "-" || !(json || arguments.profile), "-o - fills standard output, so write to a file beside ",
          json ? "--json" : "--profile");
  require(arguments.tolerance.value_or(0) >= 0, "--tolerance must not be negative");
  require(!arguments.tolerance || !arguments.expect.empty(), "--tolerance needs --expect");
  require(arguments.top == 0 || !arguments.labels.empty(), "--top needs --labels");
  require(arguments.labels.empty() || !arguments.stacks(), "--labels needs --mean for several models");
  const std::string& delimiter = arguments.table.delimiter;
  require(delimiter.size() <= 1 || delimiter == "tab" || delimiter == "\\t",
          "--delimiter: expected one ASCII character or the word tab, found ", quote(delimiter));
}

void check_options_apply(const PredictArguments& arguments, bool has_table, bool has_images, bool has_audio) {
  if (!has_table && arguments.table != TableOptions()) {
    throw UsageError("--id, --columns, --missing and the like are for tables, and no input is one");
  }
  if (!has_images && arguments.image != ImageOptions()) {
    throw UsageError("--scale, --size and --interpolation are for JPEG and PNG files, and no input is one");
  }
  if (!has_audio && arguments.audio != AudioOptions()) {
    throw UsageError("--sample-rate, --mono and --fit-length are for WAV files, and no input is one");
  }
}

}  // namespace weightmap::cli
