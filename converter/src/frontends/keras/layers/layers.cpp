#include "converter/src/frontends/keras/layers/layers.h"

#include <map>

#include "converter/src/frontends/keras/config/words.h"

namespace weightmap::converter::lowering {
namespace {

const LayerRule& rule_for(std::string_view class_name) {
  static const auto rules = [] {
    std::map<std::string_view, const LayerRule*> by_class;
    for (const auto family :
         {activation_layers(), attention_layers(), convolution_layers(), core_layers(), image_layers(),
          merging_layers(), normalization_layers(), recurrent_layers(), reshaping_layers()}) {
      for (const LayerRule& rule : family) {
        for (const std::string_view name : keras::split(rule.classes, ' ')) by_class.emplace(name, &rule);
      }
    }
    return by_class;
  }();
  const auto found = rules.find(class_name);
  if (found == rules.end()) refuse(class_name == "Lambda" ? "it holds Python code" : "this class is not supported");
  return *found->second;
}

}  // namespace

Results lower_layer(LayerCall& call) {
  const LayerRule& rule = rule_for(call.layer.class_name);
  Results results = rule.lower(call);
  if (rule.mask == Mask::kept || (rule.mask == Mask::kept_by_keras3 && call.generation() == Generation::keras3)) {
    results.front().mask = call.mask_to_pass_on();
  }
  call.refuse_unread();
  return results;
}

}  // namespace weightmap::converter::lowering
