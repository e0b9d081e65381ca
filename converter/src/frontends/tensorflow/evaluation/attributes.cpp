#include "converter/src/frontends/tensorflow/evaluation/attributes.h"

#include "converter/src/graph/refusal.h"
#include "converter/src/readers/tensorflow/data_type.h"

namespace weightmap::converter::lowering::tf {
namespace {

bool needs_no_rule(const Attribute& attribute) {
  const std::string_view name = attribute.name;
  if (name.starts_with('_') || name == "N" || name == "SrcT" || name == "Index") return true;
  return name.starts_with('T') && name != "Tout" && !attribute.types().empty();
}

}  // namespace

DType value_dtype(std::uint64_t data_type) {
  if (data_type > tensorflow::kReferenceOffset) data_type -= tensorflow::kReferenceOffset;
  if (data_type == tensorflow::kStringType) return DType::string;
  const std::optional<DType> dtype = tensorflow::container_dtype(data_type);
  if (!dtype || tensorflow::is_quantised(data_type)) {
    refuse("the dtype ", tensorflow::data_type_name(data_type), " is not supported");
  }
  return is_integer(*dtype) || *dtype == DType::boolean ? *dtype : DType::f32;
}

Attributes::Attributes(const GraphNode& node) : attributes_(node.attributes()), read_(attributes_.size()) {}

std::optional<Attribute> Attributes::find(std::string_view name) {
  std::optional<Attribute> last;
  for (std::size_t i = 0; i < attributes_.size(); ++i) {
    if (attributes_[i].name != name) continue;
    read_[i] = true;
    last = attributes_[i];
  }
  return last;
}

Attribute Attributes::required(std::string_view name) {
  const std::optional<Attribute> found = find(name);
  if (!found) refuse("it lacks the attribute ", quote(name));
  return *found;
}

void Attributes::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) find(name);
}

bool Attributes::flag(std::string_view name, std::optional<bool> fallback) {
  return fallback && !find(name) ? *fallback : required(name).flag();
}

std::int64_t Attributes::integer(std::string_view name, std::optional<std::int64_t> fallback) {
  return fallback && !find(name) ? *fallback : required(name).integer();
}

double Attributes::number(std::string_view name, std::optional<double> fallback) {
  return fallback && !find(name) ? *fallback : required(name).number();
}

std::string_view Attributes::text(std::string_view name, std::optional<std::string_view> fallback) {
  return fallback && !find(name) ? *fallback : required(name).text();
}

Integers Attributes::integers(std::string_view name, Integers fallback) {
  return find(name) ? integers(name) : std::move(fallback);
}

DType Attributes::dtype(std::string_view name, std::optional<DType> fallback) {
  return fallback && !find(name) ? *fallback : value_dtype(required(name).type());
}

bool Attributes::is_complex(std::string_view name, bool fallback) {
  const std::optional<Attribute> found = find(name);
  if (!found) return fallback;
  const std::optional<DType> stored = tensorflow::container_dtype(found->type());
  return stored == DType::c64 || stored == DType::c128;
}

void Attributes::refuse_unread() const {
  for (std::size_t i = 0; i < attributes_.size(); ++i) {
    if (!read_[i] && !needs_no_rule(attributes_[i])) {
      refuse("its attribute ", quote(attributes_[i].name), " is not understood");
    }
  }
}

}  // namespace weightmap::converter::lowering::tf
