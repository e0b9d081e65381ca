#include "converter/src/frontends/keras/lower.h"

#include "converter/src/frontends/keras/model_walker.h"
#include "converter/src/frontends/keras/observed_input.h"
#include "converter/src/frontends/keras/unsaved_input.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter::lowering {
namespace {

/// The graph has to be the same whichever of the candidate releases wrote the config. The model is lowered again only
/// where a release differs from its successor in a quirk that the model depends on.
Lowered lower_for_any_candidate(const keras::Architecture& architecture, std::span<const SourceTensor> tensors,
                                const keras::Selection& selection) {
  keras::Release release = architecture.release;
  release.version_is_assumed = true;
  release.version = {3, release.candidates.last};
  keras::Quirks quirks(release);
  Lowered lowered = walk_model(architecture, quirks, tensors, selection);
  for (int minor = release.candidates.last - 1; minor >= release.candidates.first && lowered.reasons.empty(); --minor) {
    release.version = {3, minor};
    if (quirks.agree_with(release)) continue;
    quirks = keras::Quirks(release);
    if (walk_model(architecture, quirks, tensors, selection).graph == lowered.graph) continue;
    lowered = {};
    lowered.reasons.push_back(
        concat("the model changes its meaning in Keras 3.", minor + 1,
               ", and the config does not say which release wrote it: add 'keras_version' to its JSON"));
  }
  return lowered;
}

Lowered lower_for_release(const keras::Architecture& architecture, std::span<const SourceTensor> tensors,
                          const keras::Selection& selection) {
  if (architecture.release.has_candidates()) return lower_for_any_candidate(architecture, tensors, selection);
  keras::Quirks quirks(architecture.release);
  return walk_model(architecture, quirks, tensors, selection);
}

}  // namespace

Lowered lower(const keras::Architecture& architecture, std::span<const SourceTensor> tensors,
              const keras::Selection& selection) {
  const auto lower_as_is = [&](const keras::Architecture& each) { return lower_for_release(each, tensors, selection); };
  return lower_with_free_axes(architecture, [&](const keras::Architecture& each) {
    return lower_with_inferred_input(each, tensors, lower_as_is);
  });
}

}  // namespace weightmap::converter::lowering
