#include "converter/src/frontends/keras/expressions/parser.h"

#include <algorithm>
#include <utility>

#include "converter/src/frontends/keras/config/words.h"
#include "converter/src/frontends/keras/expressions/tokens.h"

namespace weightmap::converter::lowering::expression {
namespace {

using keras::is_one_of;
using Syntax = Node::Kind;

/// Python's, from the loosest.
struct Precedence {
  std::string_view operators;
  bool prefix = false;
};
constexpr std::string_view kComparisons = "== != < <= > >= is";
constexpr Precedence kPrecedences[] = {{"or"}, {"and"}, {"not", true}, {kComparisons}, {"|"},
                                       {"^"},  {"&"},   {"+ -"},       {"* / // % @"}, {"+ - ~", true}};
constexpr std::string_view kReserved = "and or not is if else elif for while with in lambda def return raise assert";

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), tokens_(tokenize(text)) {}

  Program run() {
    Program program{.text = std::string(text_), .parameters = {}, .statements = {}};
    skip_blank_statements();
    if (accept("lambda")) {
      program.parameters = parameters(":");
    } else if (accept("def")) {
      word();
      expect("(");
      program.parameters = parameters(")");
      expect(":");
    }
    bool has_result = false;
    for (skip_blank_statements(); peek().kind != Token::Kind::end; skip_blank_statements()) {
      const std::size_t place = peek().place;
      const bool is_result = !program.statements.emplace_back(statement()).target;
      if (is_result && std::exchange(has_result, true)) {
        fail_at(place, "this is a second result; to go on with a line, put it in brackets");
      }
      if (!ends_statement()) fail_expecting("an operator or the end");
    }
    if (program.statements.empty()) fail_expecting("an expression");
    if (!has_result) program.statements.push_back({{}, program.statements.back().target.value()});
    return program;
  }

 private:
  /// Holds one level of the parser's own recursion.
  class Level {
   public:
    explicit Level(Parser& parser) : depth_(parser.depth_) { parser.check_nesting(++depth_, parser.peek().place); }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --depth_; }

   private:
    std::size_t& depth_;
  };

  [[noreturn]] void fail_at(std::size_t place, std::string_view cause) const {
    throw DefinitionError(text_, place, cause);
  }

  [[noreturn]] void fail_expecting(std::string_view what) const {
    if (sees("for while with elif raise assert") || (sees("if") && next_ > 0 && separates(tokens_[next_ - 1]))) {
      fail_at(peek().place, "there are no loops or blocks, only assignments and expressions such as 'a if c else b'");
    }
    fail_at(peek().place, concat("expected ", what));
  }

  void check_nesting(std::size_t depth, std::size_t place) const {
    if (depth > kMaxNesting) fail_at(place, concat("it is nested more than ", kMaxNesting, " deep"));
  }

  static bool separates(const Token& token) { return token.kind == Token::Kind::separator; }
  [[nodiscard]] const Token& peek() const { return tokens_[next_]; }
  [[nodiscard]] bool ends_statement() const { return separates(peek()) || peek().kind == Token::Kind::end; }
  [[nodiscard]] bool sees(std::string_view any) const { return !peek().text.empty() && is_one_of(peek().text, any); }

  bool accept(std::string_view text) {
    const bool found = sees(text);
    if (found) ++next_;
    return found;
  }

  void expect(std::string_view text) {
    if (!accept(text)) fail_expecting(quote(text));
  }

  std::string word() {
    if (peek().kind != Token::Kind::word || sees(kReserved)) fail_expecting("a name");
    return std::string(tokens_[next_++].text);
  }

  [[nodiscard]] bool sees_docstring() const { return has_triple_quotes(peek().text) && separates(tokens_[next_ + 1]); }

  /// The body of a Lambda often has imports, so that it can be loaded elsewhere.
  void skip_blank_statements() {
    for (; separates(peek()) || sees("import from") || sees_docstring(); ++next_) {
      while (!ends_statement()) ++next_;
      if (peek().kind == Token::Kind::end) return;
    }
  }

  void adopt(Node& parent, Node child) const {
    parent.height = std::max(parent.height, child.height + 1);
    check_nesting(parent.height, parent.place);
    parent.children.push_back(std::move(child));
  }

  [[nodiscard]] Node around(Node child, Syntax kind, std::size_t place, std::string_view text = "") const {
    Node node{kind, place, std::string(text)};
    adopt(node, std::move(child));
    return node;
  }

  /// Calls `read` for each item before `closing`, which it consumes.
  template <typename Read>
  void items_until(std::string_view closing, const Read& read) {
    while (!accept(closing)) {
      read();
      if (!sees(closing) && !accept(",")) fail_expecting(concat("',' or ", quote(closing)));
    }
  }

  std::vector<Parameter> parameters(std::string_view closing) {
    std::vector<Parameter> all;
    items_until(closing, [&] {
      const bool gathers = accept("* **");
      Parameter parameter{word(), {}};
      if (accept("=")) parameter.fallback = conditional();
      if (!gathers && parameter.name != "self") all.push_back(std::move(parameter));
    });
    return all;
  }

  void check_target(const Node& target) const {
    if (target.kind != Syntax::name && target.kind != Syntax::list)
      fail_at(target.place, "only a name can be assigned");
    for (const Node& each : target.children) check_target(each);
  }

  Statement statement() {
    if (accept("return")) return {{}, tuple()};
    Node first = tuple();
    const Token& sign = peek();
    if (!accept("= += -= *= /= //= %= **= @= &= |=")) return {{}, std::move(first)};
    check_target(first);
    if (sign.text == "=") return {std::move(first), tuple()};
    Node update = around(first, Syntax::binary, sign.place, sign.text.substr(0, sign.text.size() - 1));
    adopt(update, tuple());
    return {std::move(first), std::move(update)};
  }

  /// One value, or several between commas.
  Node tuple() {
    const std::size_t place = peek().place;
    Node first = conditional();
    if (!sees(",")) return first;
    Node all = around(std::move(first), Syntax::list, place);
    while (accept(",") && !ends_statement() && !sees(") =")) adopt(all, conditional());
    return all;
  }

  Node conditional() {
    const Level level(*this);
    Node value = operation(0);
    const std::size_t place = peek().place;
    if (!accept("if")) return value;
    Node choice = around(std::move(value), Syntax::conditional, place);
    adopt(choice, operation(0));
    expect("else");
    adopt(choice, conditional());
    return choice;
  }

  /// The first precedence from `loosest` on that has the next token as such an operator.
  [[nodiscard]] std::optional<std::size_t> next_operator(std::size_t loosest, bool prefix) const {
    for (std::size_t i = loosest; i < std::size(kPrecedences); ++i) {
      if (kPrecedences[i].prefix == prefix && sees(kPrecedences[i].operators)) return i;
    }
    return std::nullopt;
  }

  /// With no operator looser than `loosest`.
  Node operation(std::size_t loosest) {
    Node left = prefixed(loosest);
    while (const auto precedence = next_operator(loosest, false)) {
      const Token& sign = tokens_[next_++];
      left = around(std::move(left), Syntax::binary, sign.place,
                    sign.text == "is" && accept("not") ? "is not" : sign.text);
      const Level level(*this);
      adopt(left, operation(*precedence + 1));
      if (is_one_of(sign.text, kComparisons) && sees(kComparisons)) {
        fail_at(peek().place, "comparisons cannot be chained; write (a < b) & (b < c)");
      }
    }
    return left;
  }

  Node prefixed(std::size_t loosest) {
    if (const auto precedence = next_operator(loosest, true)) {
      const Level level(*this);
      const Token& sign = tokens_[next_++];
      return around(operation(*precedence), Syntax::unary, sign.place, sign.text);
    }
    Node base = postfixed();
    const std::size_t place = peek().place;
    if (!accept("**")) return base;
    const Level level(*this);
    Node power = around(std::move(base), Syntax::binary, place, "**");
    adopt(power, operation(std::size(kPrecedences) - 1));
    return power;
  }

  Node postfixed() {
    const std::size_t start = peek().place;
    for (Node node = atom();;) {
      const std::size_t place = peek().place;
      if (accept(".")) {
        node = around(std::move(node), Syntax::attribute, start, word());
      } else if (accept("(")) {
        node = around(std::move(node), Syntax::call, start);
        items_until(")", [&] { adopt(node, argument(node)); });
      } else if (accept("[")) {
        node = around(std::move(node), Syntax::subscript, place);
        if (sees("]")) fail_expecting("a subscript");
        items_until("]", [&] { adopt(node, index()); });
      } else {
        return node;
      }
    }
  }

  Node argument(const Node& call) {
    const std::size_t place = peek().place;
    if (peek().kind != Token::Kind::word || tokens_[next_ + 1].text != "=") {
      if (call.children.back().kind == Syntax::keyword) fail_expecting("a keyword, since the argument before has one");
      return conditional();
    }
    const std::string keyword = word();
    const auto repeats = [&](const Node& each) { return each.kind == Syntax::keyword && each.text == keyword; };
    if (std::ranges::any_of(call.children, repeats)) fail_at(place, "this keyword is given twice");
    expect("=");
    return around(conditional(), Syntax::keyword, place, keyword);
  }

  Node index() {
    const std::size_t place = peek().place;
    Node start = sees(":") ? Node() : conditional();
    if (!sees(":")) return start;
    Node slice = around(std::move(start), Syntax::slice, place);
    for (int bound = 0; bound < 2; ++bound) adopt(slice, accept(":") && !sees(": , ]") ? conditional() : Node());
    return slice;
  }

  Node atom() {
    const Token& token = peek();
    Node node{.place = token.place, .value = token.value};
    if (token.kind == Token::Kind::literal) {
      ++next_;
    } else if (accept("True False")) {
      node.value = token.text == "True";
    } else if (accept("...")) {
      node.kind = Syntax::ellipsis;
    } else if (accept("(")) {
      node.kind = Syntax::list;
      if (!sees(")")) node = tuple();
      expect(")");
    } else if (accept("[")) {
      node.kind = Syntax::list;
      items_until("]", [&] { adopt(node, conditional()); });
    } else if (!accept("None")) {
      if (token.kind != Token::Kind::word || sees(kReserved)) fail_expecting("a value");
      node.kind = Syntax::name;
      node.text = word();
    }
    return node;
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

Program parse(std::string_view text) {
  if (text.size() > kMaxLength) {
    throw DefinitionError(text, kMaxLength, concat("it is longer than ", kMaxLength, " bytes"));
  }
  return Parser(text).run();
}

std::string dotted_name(const Node& node) {
  if (node.kind == Syntax::name) return node.text;
  const std::string owner = node.kind == Syntax::attribute ? dotted_name(node.children.front()) : "";
  return owner.empty() ? "" : concat(owner, '.', node.text);
}

std::string lone_name(const Program& program) {
  return program.parameters.empty() && program.statements.size() == 1 ? dotted_name(program.statements[0].value) : "";
}

}  // namespace weightmap::converter::lowering::expression
