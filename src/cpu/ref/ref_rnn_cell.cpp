// The reference for the stages of the recurrent cells.
#include "common/problems/rnn.hpp"
#include "cpu/ref/reference.hpp"

namespace anydnn::impl::cpu {
namespace {

using real = double;
using std::tanh;

struct Cell {
  const CellProblem& p;
  const Args& args;
  Index at;

  Index at_gate(int gate) const { return {at[0], gate, at[2]}; }
};

real sigmoid(real x) { return 1 / (1 + std::exp(-x)); }
real if_positive(real condition, real a, real b) { return condition > 0 ? a : b; }
int activation_of(const Cell* cell) { return cell->p.activation; }
real alpha_of(const Cell* cell) { return cell->p.alpha; }
real row_of(const Cell* cell) { return static_cast<real>(cell->at[0]); }
bool has_port(const Cell* cell, int port) { return cell->p.ports.at(port).read; }

real read_port(const Cell* cell, int port, int gate) {
  if (!has_port(cell, port)) return 0;
  return load_broadcast(cell->p.ports.at(port).tensor, cell->args[CellProblem::id_of(port)], cell->at_gate(gate));
}

void write_port(const Cell* cell, int port, int gate, real x) {
  const CellProblem::Port& own = cell->p.ports.at(port);
  if (own.written)
    store(own.tensor.type, cell->args[CellProblem::id_of(port)].as(), offset_of(own.tensor, cell->at_gate(gate)), x);
}

#define FUNC inline
#define LITERAL(x) x
#include "common/formulas/rnn_cells.h"

class RefRnnCell : public Reference<RefRnnCell, CellProblem> {
 public:
  using Reference::Reference;
  static double cost(const Problem& /*p*/) { return 300; }

  void run(const Args& args, Queue& /*queue*/) const {
    for_each_index(p_.dst, cost(p_), [&](const Index& at) {
      const Cell cell{p_, args, at};
      run_stage(&cell, p_.stage);
    });
  }
};

}  // namespace

Implementation ref_rnn_cell() { return describe<RefRnnCell>("ref_rnn_cell").as_reference(); }

}  // namespace anydnn::impl::cpu
