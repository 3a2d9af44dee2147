#include "common/core/implementation.hpp"
#include "common/problems/rnn.hpp"
#include "gpu/common/codegen/indexing.hpp"
#include "gpu/common/jit/device.hpp"

namespace anydnn::impl::gpu {
namespace {

// Generates Cell with a pointer for each port, and has_port, read_port and write_port, whose port is always a constant.
void define_ports(Source& source, const CellProblem& p) {
  std::string parameters;
  std::string values;
  std::string fields;
  std::string tests;
  std::string reads;
  std::string writes;
  for (int port = 0; port < kCellPorts; ++port) {
    const auto& [tensor, is_read, is_written] = p.ports.at(port);
    if (!tensor) continue;
    const std::string name = fmt::format("port{}", port);
    define_tensor(source, name, tensor, Tensor::undecided(p.sizes_of(port), tensor.type));
    parameters += fmt::format(", BUFFER({})", name);
    values += fmt::format(", ADDRESS({}, {})", tensor.type, name);
    fields += fmt::format(" GLOBAL {}* {};", tensor.type, name);
    const std::string element = fmt::format("cell->{0}[{0}_offset(moved(cell->at, 1, gate))]", name);
    if (is_read) tests += fmt::format(" || port == {}", port);
    if (is_read) reads += fmt::format("  if (port == {}) return widen_{}({});\n", port, tensor.type, element);
    if (is_written) writes += fmt::format("  if (port == {}) {} = narrow_{}(x);\n", port, element, tensor.type);
  }
  source.generate(
      fmt::format("#include \"common/formulas/rnn_ports.h\"\n"
                  "#define PORT_PARAMETERS {}\n"
                  "#define PORTS_FROM_PARAMETERS {}\n"
                  "typedef struct {{ Sizes sizes; Position at; float alpha;{} }} Cell;\n"
                  "FUNC bool has_port(const Cell* cell, const int port) {{ return false{}; }}\n"
                  "FUNC float read_port(const Cell* cell, const int port, const int gate) {{\n  const Sizes sizes = "
                  "cell->sizes;\n{}  return 0;\n}}\n"
                  "FUNC void write_port(const Cell* cell, const int port, const int gate, float x) {{\n  const Sizes "
                  "sizes = cell->sizes;\n{}}}\n",
                  parameters, values, fields, tests, reads, writes));
}

class RnnCell {
 public:
  using Problem = CellProblem;
  struct Plan {};

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    return Offer<Plan>{.plan = {}, .us = roofline_us(device, 0, p.argument_bytes())};
  }

  RnnCell(const Problem& p, const Plan& /*plan*/, impl::Device& device) : p_(p) {
    const Grid grid = thread_each(p.dst.elements(), device.info());
    Source source("gpu/common/rnn/rnn_cell.cl");
    source.define("THREADS", grid.threads)
        .define("STAGE", p.stage)
        .define("ACTIVATION", p.activation)
        .pass("count", p.dst.elements());
    define_index_type(source, p);
    define_walk(source, {{0, p.rows(), 1}, {2, p.columns(), 1}});
    define_ports(source, p);
    kernel_ = SizedKernel(device, source, "rnn_cell", grid);
  }

  void run(const Args& args, Queue& queue) const {
    KernelArgs values(kernel_.sizes, p_.alpha);
    for (int port = 0; port < kCellPorts; ++port) {
      if (p_.ports.at(port).tensor) values.add(args[Problem::id_of(port)]);
    }
    kernel_.launch(queue, values);
  }

 private:
  const Problem& p_;
  SizedKernel kernel_;
};

}  // namespace

Implementation rnn_cell() { return describe<RnnCell>("rnn_cell"); }

}  // namespace anydnn::impl::gpu
