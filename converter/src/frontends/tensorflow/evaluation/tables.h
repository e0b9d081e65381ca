// What each lookup table holds. Loading fills a table, and a run may only read it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "converter/src/frontends/tensorflow/evaluation/attributes.h"
#include "converter/src/frontends/tensorflow/evaluation/operand.h"
#include "converter/src/operators/tables.h"

namespace weightmap::converter::lowering::tf {

class Context;

struct Entries {
  Column keys;
  Column values;                ///< Where they are strings or integers.
  std::vector<double> numbers;  ///< The values of any other type.

  bool operator==(const Entries& other) const = default;
};

class Table {
 public:
  Table(Context& context, const GraphNode& node);

  [[nodiscard]] DType key_dtype() const { return key_dtype_; }
  [[nodiscard]] DType value_dtype() const { return value_dtype_; }
  [[nodiscard]] bool is_mutable() const { return node_.op.starts_with("Mutable"); }

  /// `read` is called only if the table is used, since a vocabulary can be large.
  void fill(std::function<Entries()> read) { fills_.push_back(std::move(read)); }
  /// The keys may be ragged.
  Value find(const Value& keys, const Value& otherwise);
  std::int64_t size();

 private:
  friend class Tables;

  void find_contents();
  const Entries& entries();

  Context& context_;
  const GraphNode& node_;
  DType key_dtype_;
  DType value_dtype_;
  std::vector<std::function<Entries()>> fills_;
  std::shared_ptr<const Refusal> refused_writer_;
  std::optional<Entries> entries_;
  std::optional<HashTable> built_;
};

struct TableHandle : Opaque {
  explicit TableHandle(Table& own) : table(own) {}
  [[nodiscard]] std::string_view description() const override { return "a lookup table"; }

  Table& table;
};

class Tables {
 public:
  explicit Tables(Context& context) : context_(context) {}

  /// For the node that makes a table.
  Operand handle(const GraphNode& node);
  /// A refused node may have filled or changed the tables that it was given.
  static void assume_written_by(const GraphNode& node, const Results& inputs, const Operand& refused);
  /// Why no output can be trusted, if the run has read a table and then may have changed it.
  [[nodiscard]] std::optional<Refusal> finish_run() const;

 private:
  Context& context_;
  std::map<std::string, Table> tables_;
};

}  // namespace weightmap::converter::lowering::tf
