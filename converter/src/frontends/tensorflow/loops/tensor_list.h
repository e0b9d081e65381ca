// What a TensorList or a TensorArray holds while a graph is lowered.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "converter/src/frontends/tensorflow/evaluation/operand.h"
#include "converter/src/graph/builder.h"

namespace weightmap::converter::lowering::tf {

/// Immutable: a change gives a new list. Only the items that are read become values of the graph.
class TensorList : public Opaque {
 public:
  /// An item that was never written is zeros. `item_lengths` are for a list that has no other to take them from.
  TensorList(GraphBuilder& graph, DType dtype, Length size, std::optional<Lengths> item_lengths);
  /// An item for each position of the first axis.
  explicit TensorList(const Value& rows);

  [[nodiscard]] const Length& size() const { return size_; }
  /// Refuses a size that is left open.
  [[nodiscard]] std::int64_t fixed_size() const;
  [[nodiscard]] bool is_blank() const { return !rows_ && write_count_ == 0; }

  [[nodiscard]] Value item(std::int64_t index) const;
  /// If the inputs decide the index, one that is out of range is an error when the model runs.
  [[nodiscard]] Value item_at(const Value& index) const;
  /// All items, along a new first axis.
  [[nodiscard]] Value stacked() const;

  [[nodiscard]] TensorList with_item(std::int64_t index, const Value& item) const;
  /// For a blank list. The rows become its first items.
  [[nodiscard]] TensorList with_rows(const Value& rows) const;
  [[nodiscard]] TensorList resized(std::int64_t size) const;
  /// Gives the lengths of items that were never written, if the list lacks them.
  [[nodiscard]] TensorList with_item_lengths(std::optional<Lengths> lengths) const;

  /// A write past the end makes it longer.
  bool grows = false;

 private:
  struct Writes;

  void record(std::int64_t index, std::optional<Value> item);
  [[nodiscard]] Value zeros() const;

  GraphBuilder* graph_;
  DType dtype_;
  Length size_;
  std::optional<Lengths> item_lengths_;
  std::optional<Value> rows_;
  /// Shared with the lists that this one came from and led to, so that a loop's writes take constant time each.
  std::shared_ptr<Writes> writes_;
  std::size_t write_count_ = 0;  ///< How many of them this list has seen.
};

/// Stands for a list during a loop's trial step. It notes what is written to it, and cannot be read.
struct TrialList : Opaque {
  struct Write {
    Value index;
    Value item;
  };

  std::size_t variable = 0;  ///< The loop variable that it stands for.
  std::vector<Write> writes;
};

template <typename List>
Operand list_operand(List list) {
  return std::shared_ptr<const Opaque>(std::make_shared<const List>(std::move(list)));
}

/// Whether two lengths are equal, at least at the lengths that the model declares.
inline bool declared_equal(const Length& a, const Length& b) { return a == b || (a.known() && a.known() == b.known()); }
/// Whether only the inputs could show them to differ.
inline bool may_be_equal(const Length& a, const Length& b) {
  return !a.known() || !b.known() || a.known() == b.known();
}

}  // namespace weightmap::converter::lowering::tf
