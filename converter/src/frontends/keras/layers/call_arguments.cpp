#include "converter/src/frontends/keras/layers/call_arguments.h"

#include <algorithm>

#include "converter/src/frontends/keras/config/python_values.h"
#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/graph/refusal.h"

namespace weightmap::converter::lowering {

Operand Operand::of(KerasTensor& tensor) {
  Operand operand;
  operand.kind = Kind::tensor;
  operand.tensor = &tensor;
  return operand;
}

Operand Operand::of(const json::Value& constant) {
  Operand operand;
  operand.constant = &constant;
  return operand;
}

std::vector<Operand> Operand::elements() const {
  if (kind == Kind::list) return items;
  if (kind != Kind::constant || !json().is_array()) return {*this};
  std::vector<Operand> operands;
  for (const json::Value& item : constant->as_array()) operands.emplace_back(of(item)).dtype = dtype;
  return operands;
}

std::vector<Operand> Operand::leaves() const {
  const bool nested = kind == Kind::list || kind == Kind::dict || (kind == Kind::constant && json().is_array());
  if (!nested) return {*this};
  std::vector<Operand> all;
  for (const Operand& item : kind == Kind::dict ? items : elements()) {
    for (Operand& leaf : item.leaves()) all.push_back(std::move(leaf));
  }
  return all;
}

std::vector<KerasTensor*> Operand::tensors() const {
  if (kind == Kind::tensor) {
    if (tensor == nullptr) throw Blocked();
    return {tensor};
  }
  if (kind != Kind::list && kind != Kind::dict) refuse("it is called on something that is no tensor");
  std::vector<KerasTensor*> all;
  for (const Operand& item : items) {
    for (KerasTensor* each : item.tensors()) all.push_back(each);
  }
  return all;
}

KerasTensor& Operand::first_tensor() const {
  const std::vector<KerasTensor*> all = tensors();
  if (all.empty()) refuse("an argument that has to hold a tensor is empty");
  return *all.front();
}

const json::Value& Operand::json() const {
  static const json::Value none;
  if (kind != Kind::constant) refuse("an argument that has to be a constant is not");
  return constant == nullptr ? none : *constant;
}

void CallArguments::add(std::string_view keyword, Operand operand) {
  if (keyword.empty()) ++positional_count_;
  entries_.push_back({keyword, std::move(operand)});
}

const Operand& CallArguments::take(std::size_t position, std::string_view keywords) {
  static const Operand none;
  const bool by_keyword = position >= positional_count_;
  for (std::size_t i = by_keyword ? positional_count_ : position; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    if (by_keyword && (entry.operand.is_none() || !keras::is_one_of(entry.keyword, keywords))) continue;
    entry.read = true;
    return entry.operand;
  }
  return none;
}

bool CallArguments::flag(std::size_t position, std::string_view keywords, bool otherwise) {
  const json::Value& value = take(position, keywords).json();
  return value.is_null() ? otherwise : keras::is_truthy(value);
}

void CallArguments::ignore(std::string_view keywords) {
  for (Entry& entry : entries_) {
    if (!entry.keyword.empty() && keras::is_one_of(entry.keyword, keywords)) entry.read = true;
  }
}

bool CallArguments::has(std::string_view keyword) const {
  return std::ranges::find(entries_, keyword, &Entry::keyword) != entries_.end();
}

void CallArguments::drop(std::string_view keyword) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.keyword == keyword; });
}

bool CallArguments::has_further_tensors() const {
  return !entries_.empty() && std::any_of(entries_.begin() + 1, entries_.end(), [](const Entry& entry) {
    return entry.operand.kind == Operand::Kind::tensor || entry.operand.kind == Operand::Kind::list;
  });
}

void CallArguments::refuse_unread(std::string_view keywords) const {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const auto& [keyword, operand, read] = entries_[i];
    if (read || operand.is_none()) continue;
    if (keyword == "mask" && std::ranges::all_of(operand.leaves(), &Operand::is_none)) continue;
    if (keyword.empty()) {
      if (!blocked) refuse("argument ", i + 1, " of its call is not supported");
    } else if (!keras::is_one_of(keyword, keywords)) {
      const bool constant = operand.kind == Operand::Kind::constant;
      refuse("call argument ", quote(keyword), constant ? " = " + json::excerpt(operand.json()) : "",
             " is not supported");
    }
  }
}

std::optional<DType> find_dtype(std::string_view name) {
  if (name == "string") return DType::string;
  for (auto dtype = DType::f32; dtype <= DType::boolean; dtype = static_cast<DType>(static_cast<int>(dtype) + 1)) {
    if (dtype_name(dtype) == name) return dtype;
  }
  return std::nullopt;
}

DType parse_dtype(std::string_view name) {
  const std::optional<DType> dtype = find_dtype(name);
  if (!dtype) refuse("dtype ", quote(name), " is not supported");
  return *dtype;
}

}  // namespace weightmap::converter::lowering
