#include "converter/src/frontends/keras/layers/layer_classes.h"

#include <map>
#include <stdexcept>

namespace weightmap::converter::lowering {
namespace {

struct IndexedClass {
  keras::ClassDescription description;
  KerasTensors (*lower)(LayerCall&);
  keras::Quirk keeps_mask;
};
using ClassIndex = std::map<std::string_view, IndexedClass>;

ClassIndex index_classes() {
  ClassIndex index;
  const auto add = [&](std::string_view key, std::string_view name, const LayerClass& row) {
    const IndexedClass entry{
        {name, row.weights, row.holds, row.telltale_option, row.upgrade, row.recover}, row.lower, row.keeps_mask};
    if (!index.emplace(key, entry).second) throw std::logic_error(concat("the Keras class ", key, " is listed twice"));
  };
  for (const auto family : {activation_classes,
                            application_classes,
                            attention_classes,
                            category_classes,
                            cell_classes,
                            convolution_classes,
                            core_classes,
                            group_normalization_classes,
                            hashing_classes,
                            image_classes,
                            locally_connected_classes,
                            merging_classes,
                            normalization_classes,
                            pooling_classes,
                            recurrent_classes,
                            reshaping_classes,
                            spectrogram_classes,
                            text_classes,
                            transposed_convolution_classes,
                            unsupported_classes}) {
    for (const LayerClass& row : family()) {
      for (const std::string_view name : row.names) add(name, name, row);
      for (const auto& [saved, current] : row.former_names) add(saved, current, row);
    }
  }
  return index;
}

const IndexedClass* find_indexed(std::string_view name) {
  static const ClassIndex index = index_classes();
  const auto found = index.find(name);
  return found == index.end() ? nullptr : &found->second;
}

}  // namespace

const keras::ClassDescription* find_layer_class(std::string_view name) {
  const IndexedClass* found = find_indexed(name);
  return found == nullptr ? nullptr : &found->description;
}

KerasTensors lower_layer(LayerCall& call) {
  const IndexedClass* found = find_indexed(call.layer.class_name);
  if (found == nullptr || found->lower == nullptr) refuse("this class is not supported");
  KerasTensors results = found->lower(call);
  if (call.has(found->keeps_mask)) results.front().mask = call.finish_options().mask_to_pass_on();
  call.refuse_unread();
  return results;
}

}  // namespace weightmap::converter::lowering
