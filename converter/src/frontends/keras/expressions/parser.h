// The small part of Python in which a definition is written, as a tree.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/io/json/json.h"

namespace weightmap::converter::lowering::expression {

inline constexpr std::size_t kMaxLength = 16'384;  ///< In bytes.
inline constexpr std::size_t kMaxNesting = 200;    ///< Each operator of a chain counts as a level.

struct Node {
  enum class Kind {
    literal,  ///< `value`
    ellipsis,
    name,         ///< `text`
    attribute,    ///< `text`, of the child.
    call,         ///< The callee, and then the arguments.
    keyword,      ///< The argument named `text`.
    subscript,    ///< The value, and then an entry for each axis.
    slice,        ///< Start, stop and step.
    list,         ///< Or a tuple.
    unary,        ///< The operator `text`.
    binary,       ///< Likewise.
    conditional,  ///< The value if the condition holds, the condition, and the other value.
  };
  Kind kind = Kind::literal;
  std::size_t place = 0;  ///< Where an error is to point, in bytes.
  std::string text{};
  json::Value value{};
  std::vector<Node> children{};
  std::size_t height = 0;
};

struct Statement {
  std::optional<Node> target;  ///< A name or a list of targets. The one statement without any gives the result.
  Node value;
};

struct Parameter {
  std::string name;
  std::optional<Node> fallback;
};

struct Program {
  std::string text;
  std::vector<Parameter> parameters;  ///< Of a leading `lambda` or `def`, without `self`.
  std::vector<Statement> statements;
};

/// Throws `DefinitionError`.
Program parse(std::string_view text);

/// "tf.nn.relu" for a name with any attributes, and "" for any other node.
std::string dotted_name(const Node& node);

/// The `dotted_name` of a program that is nothing more.
std::string lone_name(const Program& program);

}  // namespace weightmap::converter::lowering::expression
