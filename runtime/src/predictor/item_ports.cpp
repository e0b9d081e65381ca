#include "runtime/src/predictor/item_ports.h"

#include <cmath>
#include <limits>
#include <new>
#include <utility>

#include "runtime/src/base/message.h"
#include "runtime/src/base/visit_dtype.h"

namespace weightmap::executor {
namespace {

// The whole numbers that both an integer port and a long can hold.
class LongRange {
 public:
  LongRange(std::string_view role, const schema::Port& port) : role_(role), port_(port) {
    visit_dtype(graph::dtype_of(port), [&]<typename T>(T) {
      if constexpr (std::is_integral_v<T>) {
        lowest_ = std::int64_t{std::numeric_limits<T>::min()};
        highest_ = static_cast<std::int64_t>(std::min<std::uint64_t>(std::numeric_limits<T>::max(), INT64_MAX));
      }
    });
  }

  template <typename T>
  [[nodiscard]] std::int64_t exactly(T element) const {
    if constexpr (std::is_integral_v<T>) {
      if (std::cmp_less(element, lowest_) || std::cmp_greater(element, highest_)) refuse(std::to_string(element));
      return static_cast<std::int64_t>(element);
    } else {
      const double number = to_double(element);
      if (!(number >= -0x1p63 && number < 0x1p63) || std::trunc(number) != number) refuse(concat(number));
      return exactly(static_cast<std::int64_t>(number));
    }
  }

 private:
  [[noreturn]] void refuse(const std::string& found) const {
    fail(ErrorCode::invalid_argument, role_, ' ', quote(graph::text_of(port_.name())), " is of ",
         graph::dtype_of(port_), ": expected whole numbers from ", lowest_, " to ", highest_, ", found ", found);
  }

  std::string_view role_;
  const schema::Port& port_;
  std::int64_t lowest_ = INT64_MIN;
  std::int64_t highest_ = INT64_MAX;
};

void copy_strings(std::span<const Handle> handles, const Arena& arena, BlockAllocator& text, std::byte* target) {
  std::size_t size = 0;
  for (const Handle handle : handles) arena.check_room(size += arena[handle].size(), 1);
  char* next = static_cast<char*>(text.allocate(size));
  for (const Handle handle : handles) {
    const std::string_view string = arena[handle].text();
    new (target) std::string_view(next, string.size());
    target += sizeof(std::string_view);
    next = std::ranges::copy(string, next).out;
  }
}

}  // namespace

void convert_to_items(const schema::Port& port, const ArrayView& array, Range elements, Arena& arena, void* target) {
  auto* next = static_cast<Handle*>(target);
  const auto add = [&](const Item& item) { arena.add({&item, 1}, next++); };
  if (array.dtype() == DType::string) {
    for (const std::string_view string : array.values<std::string_view>().subspan(elements.begin, elements.size())) {
      // The hash functions take no null pointer, even with no bytes.
      add(Item::of(string.empty() ? std::string_view("") : string));
    }
    return;
  }
  const LongRange range("input", port);
  visit_dtype(array.dtype(), [&]<typename T>(T) {
    const T* all = reinterpret_cast<const T*>(array.bytes().data());
    for (Index i = elements.begin; i < elements.end; ++i) add(Item::of(range.exactly(all[i])));
  });
}

void convert_from_items(const schema::Port& port, Index count, const void* source, const Arena& arena,
                        BlockAllocator& text, std::byte* target) {
  const std::span handles(static_cast<const Handle*>(source), count);
  const DType dtype = graph::dtype_of(port);
  if (dtype == DType::string) return copy_strings(handles, arena, text, target);
  const LongRange range("output", port);
  visit_dtype(dtype, [&]<typename To>(To) {
    if constexpr (std::is_integral_v<To> || std::is_same_v<To, float>) {
      std::ranges::transform(handles, reinterpret_cast<To*>(target), [&](Handle handle) {
        const std::int64_t number = arena[handle].number;
        return static_cast<To>(dtype == DType::boolean ? std::int64_t{number != 0} : range.exactly(number));
      });
    }
  });
}

}  // namespace weightmap::executor
