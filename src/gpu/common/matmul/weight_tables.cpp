#include "gpu/common/matmul/weight_tables.hpp"

namespace anydnn::impl::gpu {

WeightTables::WeightTables(const MatmulProblem& p) : weights_(p.weights) {
  std::copy(p.dst.axes.begin(), p.dst.axes.end() - 2, weights_.axes.begin());
  for (const int matrix : {0, 1}) {
    const StoredWeights stored = matrix < p.sums() ? p.stored_weights(matrix) : StoredWeights();
    tables_.push_back({fmt::format("zero_points{}", matrix), stored.zero_points, 0});
    tables_.push_back({fmt::format("scales{}", matrix), stored.scales, 1});
  }
}

bool WeightTables::are_shared_by(int64_t count) const {
  return std::ranges::all_of(tables_, [&](const Table& table) {
    return !table.operand || table.operand.tensor.size(weights_.rank() - 2) == 1 ||
           table.operand.groups[0] % count == 0;
  });
}

void WeightTables::define(Source& source) const {
  std::string fields;
  std::string parameters;
  std::string values;
  std::string functions;
  for (const auto& [name, operand, otherwise] : tables_) {
    std::string body = fmt::format("return {};", otherwise);
    if (operand) {
      const Tensor table = operand.unexpanded();
      define_type(source, table.type);
      fields += fmt::format(" GLOBAL const {}* {};", table.type, name);
      parameters += fmt::format(", BUFFER({})", name);
      values += fmt::format("ADDRESS({}, {}), ", table.type, name);
      Tensor whole = weights_;  // The table broadcasts along the axes on which this is larger.
      for (int d = table.rank() - 2; d < table.rank(); ++d) whole.axes[d].size = std::max<int64_t>(table.size(d), 2);
      // A group's size is part of the weights' format, unless it is the whole axis. Then the table ignores that axis.
      const auto group = [&, groups = operand.groups](int d) {
        return table.size(table.rank() - 2 + d) > 1 ? groups.at(d) : 1;
      };
      body = fmt::format(
          "const Sizes sizes = tables->sizes; at.d[ROW_AXIS] /= {}; at.d[COLUMN_AXIS] /= {}; return "
          "read_{}(tables->{}, {});",
          group(0), group(1), table.type, name, offset_expression(source, table, whole));
    }
    functions += fmt::format("FUNC float {}_at(const Tables* tables, Position at) {{ {} }}\n", name, body);
  }
  source.define("TABLES", !fields.empty()).generate(fmt::format("#define TABLE_PARAMETERS {}\n", parameters));
  if (fields.empty()) return;
  source.generate(
      fmt::format("typedef struct {{{} Sizes sizes; }} Tables;\n#define TABLES_FROM_PARAMETERS {{{}sizes}}\n{}", fields,
                  values, functions));
}

void WeightTables::add_args(KernelArgs& values, const Args& args) const {
  for (const Table& table : tables_) {
    if (table.operand) values.add(args[table.operand.arg]);
  }
}

}  // namespace anydnn::impl::gpu
