#include "converter/src/frontends/tensorflow/loops/gate.h"

#include <algorithm>

#include "converter/src/operators/formulas.h"
#include "converter/src/operators/shaping.h"

namespace weightmap::converter::lowering::tf {
namespace {

constexpr std::size_t kMostTerms = 32;

// What lies side by side in a matrix.
std::vector<Columns> joined_parts(const Value& matrix) {
  const MutableGraph::Operation* concat = made_by(matrix, schema::Kind::Concat);
  if (concat == nullptr || concat->kind.AsConcat()->axis != 1 || concat->inputs.size() != 2) return {Columns(matrix)};
  const std::vector<std::int32_t> ids = concat->inputs;
  return {Columns(matrix.graph->value_of(ids[0])), Columns(matrix.graph->value_of(ids[1]))};
}

// False if `term` is no product with a constant kernel.
bool add_products(GateSum& sum, const Columns& term) {
  const MutableGraph::Operation* dense = made_by(term.value, schema::Kind::Dense);
  if (dense == nullptr || dense->inputs.size() != 2 || term.value.rank() != 2) return false;
  const Value input = term.value.graph->value_of(dense->inputs[0]);
  const Value kernel = term.value.graph->value_of(dense->inputs[1]);
  if (!kernel.constant || input.length(1) != kernel.length(0)) return false;
  std::int64_t row = 0;
  for (const Columns& part : joined_parts(input)) {
    sum.products.push_back({part, Columns(kernel, term.first, term.count), row});
    row += part.count;
  }
  return true;
}

// Whether the ranges are the consecutive blocks of one whole value.
bool tile_one_value(const std::vector<Columns>& blocks, std::int64_t units) {
  const Value& whole = blocks.front().value;
  for (std::int64_t i = 0; i < std::ssize(blocks); ++i) {
    if (blocks[i].value.id != whole.id || blocks[i].first != i * units || blocks[i].count != units) return false;
  }
  return whole.length(-1) == std::ssize(blocks) * units;
}

}  // namespace

GateSum::GateSum(const Columns& sum) {
  std::vector<Columns> terms{sum};
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Columns term = terms[i];
    if (const std::optional<double> number = scalar_in(term)) {
      offset += *number;
    } else if (term.count != sum.count) {  // NOLINT(bugprone-branch-clone): the cases between need equal counts.
      others.push_back(term);
    } else if (is_constant_row(term)) {
      biases.push_back(term);
    } else if (const auto both = operands_of(term, BinaryFunction::add); both && terms.size() < kMostTerms) {
      terms.insert(terms.end(), both->begin(), both->end());
    } else if (!add_products(*this, term)) {
      others.push_back(term);
    }
  }
}

std::optional<KernelProduct> GateSum::take_product_of(const Columns& input) {
  const auto found = std::ranges::find_if(products, [&](const KernelProduct& each) { return each.input == input; });
  if (found == products.end()) return std::nullopt;
  KernelProduct product = *found;
  products.erase(found);
  return product;
}

std::optional<Value> joined_kernel(const std::vector<KernelProduct>& blocks, std::int64_t units) {
  const KernelProduct& first = blocks.front();
  std::vector<Columns> ranges;
  for (const KernelProduct& block : blocks) {
    if (block.first_row != first.first_row || block.input.count != first.input.count) return std::nullopt;
    ranges.push_back(block.kernel);
  }
  if (!tile_one_value(ranges, units)) return std::nullopt;
  return slice_axis(first.kernel.value, 0, {first.first_row, first.first_row + first.input.count});
}

Value joined_bias(GraphBuilder& graph, const std::vector<std::vector<Columns>>& gates, std::int64_t units) {
  std::vector<Columns> single;
  for (const std::vector<Columns>& biases : gates) {
    if (biases.size() == 1) single.push_back(biases.front());
  }
  if (single.size() == gates.size() && tile_one_value(single, units)) {
    return reshape(single.front().value, {std::ssize(gates) * units});
  }
  std::vector<Value> blocks;
  for (const std::vector<Columns>& biases : gates) {
    std::vector<Value> terms;
    terms.reserve(biases.size());
    for (const Columns& bias : biases) terms.push_back(reshape(bias.sliced(), {units}));
    blocks.push_back(terms.empty() ? full({units}, graph.scalar(0)) : sum_of(terms));
  }
  return concatenate(blocks, 0);
}

}  // namespace weightmap::converter::lowering::tf
