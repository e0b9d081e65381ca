// The checks that read data, which opening leaves out.
#pragma once

#include <cstddef>

namespace weightmap {

class Container;

void verify_tensor(const Container& container, std::size_t position);

/// Accounts for every byte: each belongs to one hashed range or is zero.
void verify_container(const Container& container);

}  // namespace weightmap
