// The models of one `predict`, run together.
#pragma once

#include <weightmap/predictor.h>

#include "tools/cli/predict/feed.h"
#include "tools/cli/predict/prediction_report.h"

namespace weightmap::cli {

class Members {
 public:
  Members(const PredictArguments& arguments, NoteSink note)
      : arguments_(arguments), note_(std::move(note)), opened_(arguments.files.size()) {}

  struct Member {
    GraphInfo graph;
    Predictor predictor;
  };
  /// Opens it unless it is open. `input_values` helps to choose the paging mode.
  Member& member(std::size_t position, std::size_t input_values);

  /// The models' results, stacked or averaged. Each example starts from the initial state.
  std::vector<NamedArray> run(const Feed::Part& part);

  [[nodiscard]] const std::vector<Profile>& profiles() const { return profiles_; }

 private:
  Outputs run_member(Member& member, const Inputs& inputs);
  [[noreturn]] void blame_example(Member& member, const Batch& batch, const Error& error);

  const PredictArguments& arguments_;
  NoteSink note_;
  std::vector<std::optional<Member>> opened_;
  std::vector<Profile> profiles_;
};

}  // namespace weightmap::cli
