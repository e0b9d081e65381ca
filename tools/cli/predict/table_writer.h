// Results as CSV or TSV: a header, and a row for each example.
#pragma once

#include "converter/src/io/output_file.h"
#include "tools/cli/predict/examples.h"
#include "tools/cli/predict/labels.h"
#include "tools/cli/predict/rows.h"

namespace weightmap::cli {

/// Writes UTF-8 with decimal points, and no text that a spreadsheet would take for a formula.
class TableWriter {
 public:
  /// "-" is standard output. A file appears only with `finish`.
  explicit TableWriter(const std::string& path);

  void write(const std::vector<IdColumn>& ids, const std::vector<OutputRows>& outputs);
  /// The best classes in place of the outputs.
  void write(const std::vector<IdColumn>& ids, const Ranking& ranking);
  void finish();

 private:
  void start_batch(const std::vector<IdColumn>& ids, const std::vector<std::string>& columns);
  void add_text(std::string_view text);
  void add_element(const ArrayView& array, std::size_t position);
  template <typename Number>
  void add_number(Number number);
  void end_row();
  void flush();

  std::optional<converter::OutputFile> file_;
  char delimiter_;
  std::string text_;
  std::optional<std::size_t> column_count_;
};

}  // namespace weightmap::cli
