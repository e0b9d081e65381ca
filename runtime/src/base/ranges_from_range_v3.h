// libc++ before 16 lacks the algorithms of std::ranges. The build then puts this file in front of each of
// ours, and range-v3, from which the standard took them, stands in.
#pragma once

#include <range/v3/algorithm.hpp>

namespace std::ranges {
using ::ranges::adjacent_find, ::ranges::all_of, ::ranges::any_of, ::ranges::binary_search, ::ranges::copy,
    ::ranges::copy_if, ::ranges::count, ::ranges::count_if, ::ranges::equal, ::ranges::fill, ::ranges::find,
    ::ranges::find_if, ::ranges::for_each, ::ranges::is_permutation, ::ranges::is_sorted,
    ::ranges::lexicographical_compare, ::ranges::lower_bound, ::ranges::max, ::ranges::max_element, ::ranges::min,
    ::ranges::min_element, ::ranges::none_of, ::ranges::replace, ::ranges::replace_if, ::ranges::reverse,
    ::ranges::sort, ::ranges::stable_sort, ::ranges::transform, ::ranges::upper_bound;
}  // namespace std::ranges
