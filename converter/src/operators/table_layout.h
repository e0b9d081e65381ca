// Building the hash table that schema/hash_table.h describes.
#pragma once

#include "converter/src/operators/tables.h"

namespace weightmap::converter::lowering {

struct TableTensors {
  SourceTensor slots;
  SourceTensor entries;
};

/// The entries keep their order, so the frequent words that a vocabulary starts with share a few pages.
TableTensors lay_out_table(const Column& keys, const Column& values);

}  // namespace weightmap::converter::lowering
