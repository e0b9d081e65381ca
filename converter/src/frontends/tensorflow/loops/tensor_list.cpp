#include "converter/src/frontends/tensorflow/loops/tensor_list.h"

#include <algorithm>
#include <map>

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/shape_arithmetic.h"
#include "converter/src/operators/shaping.h"
#include "converter/src/operators/slicing.h"

namespace weightmap::converter::lowering::tf {

struct TensorList::Writes {
  /// By index, and then by the number of writes before it. Nothing marks an item that was removed.
  std::map<std::pair<std::int64_t, std::size_t>, std::optional<Value>> items;
};

TensorList::TensorList(GraphBuilder& graph, DType dtype, Length size, std::optional<Lengths> item_lengths)
    : graph_(&graph), dtype_(dtype), size_(std::move(size)), item_lengths_(std::move(item_lengths)) {
  if (size_.known().value_or(0) < 0) refuse("a list cannot have ", size_.fixed(), " items");
}

TensorList::TensorList(const Value& rows)
    : graph_(rows.graph),
      dtype_(rows.dtype),
      size_(rows, 0),
      item_lengths_(lengths_of(rows, 1, rows.rank())),
      rows_(rows) {}

std::int64_t TensorList::fixed_size() const {
  if (!size_.known()) refuse("the length of its list depends on the model's inputs");
  return size_.fixed();
}

Value TensorList::zeros() const {
  if (!item_lengths_) refuse("it reads an item of a list that was never written, and whose shape is not known");
  return full(*item_lengths_, graph_->scalar(0, dtype_));
}

Value TensorList::item(std::int64_t index) const {
  if (index < 0 || index >= size_.known().value_or(INT32_MAX)) refuse("its list has no item ", index);
  if (write_count_ > 0) {
    auto latest = writes_->items.lower_bound({index, write_count_});
    if (latest != writes_->items.begin() && (--latest)->first.first == index) {
      const std::optional<Value>& written = latest->second;
      return written ? *written : zeros();
    }
  }
  if (!rows_ || index >= Length(*rows_, 0).known().value_or(INT32_MAX)) return zeros();
  return subscript(*rows_, {Subscript::at(index)});
}

Value TensorList::item_at(const Value& index) const {
  index.expect_rank(0);
  const Length position = lengths_in(index).front();
  const bool only_rows = rows_ && write_count_ == 0;
  // Counted from the end, it stays the last when a stream feeds other lengths.
  if (only_rows && size_ == Length(*rows_, 0) && size_.known() != 0 && position == size_ - 1) {
    return subscript(*rows_, {Subscript::at(-1)});
  }
  if (graph_->can_read(index)) return item(position.fixed());
  return gather(only_rows ? *rows_ : stacked(), index, 0, false);
}

Value TensorList::stacked() const {
  if (rows_ && write_count_ == 0 && declared_equal(size_, Length(*rows_, 0))) return *rows_;
  if (is_blank()) return full(joined({size_}, lengths_of(zeros())), graph_->scalar(0, dtype_));
  graph_->count_work(fixed_size());
  std::vector<Value> items;
  for (std::int64_t index = 0; index < fixed_size(); ++index) items.push_back(item(index));
  return stack(items, 0);
}

void TensorList::record(std::int64_t index, std::optional<Value> item) {
  if (!writes_ || writes_->items.size() != write_count_) {
    // Another list has gone on from this one.
    const Writes shared = writes_ ? *writes_ : Writes();
    graph_->count_work(shared.items.size());
    writes_ = std::make_shared<Writes>();
    std::ranges::copy_if(shared.items, std::inserter(writes_->items, writes_->items.end()),
                         [&](const auto& write) { return write.first.second < write_count_; });
  }
  writes_->items[{index, write_count_++}] = std::move(item);
}

TensorList TensorList::with_item(std::int64_t index, const Value& item) const {
  if (index < 0 || (index >= fixed_size() && !grows)) refuse("its list has no item ", index);
  TensorList changed = resized(std::max<std::int64_t>(fixed_size(), std::int64_t{narrow(index)} + 1));
  changed.record(index, item);
  changed.item_lengths_ = lengths_of(item);
  return changed;
}

TensorList TensorList::with_rows(const Value& rows) const {
  TensorList filled(rows);
  filled.grows = grows;
  if (!declared_equal(size_, filled.size_)) filled.size_ = grows ? maximum(size_, filled.size_) : size_;
  return filled;
}

TensorList TensorList::resized(std::int64_t size) const {
  if (narrow(size) < 0) refuse("a list cannot have ", size, " items");
  TensorList changed = *this;
  changed.size_ = size;
  graph_->count_work(std::max<std::int64_t>(fixed_size() - size, 0));
  for (std::int64_t index = size; index < fixed_size(); ++index) changed.record(index, std::nullopt);
  return changed;
}

TensorList TensorList::with_item_lengths(std::optional<Lengths> lengths) const {
  TensorList changed = *this;
  if (!item_lengths_) changed.item_lengths_ = std::move(lengths);
  return changed;
}

}  // namespace weightmap::converter::lowering::tf
