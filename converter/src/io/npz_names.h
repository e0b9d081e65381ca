// Tensor names as the names of zip members.
#pragma once

#include <string>
#include <string_view>

namespace weightmap::converter {

/// NAME.npy, with %XX for each byte that a terminal would act on, that is not UTF-8, or that would lead an
/// unpacked member out of its folder.
std::string member_name_of(std::string_view tensor_name);

/// The inverse. The name of a member that `member_name_of` could not have made only loses its ".npy".
std::string tensor_name_of(std::string_view member_name);

}  // namespace weightmap::converter
