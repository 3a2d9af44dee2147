// A stage of a recurrent cell. A thread takes one channel of one sequence. The host generates Cell and its ports.
#include "common/formulas/activations.h"

FUNC real if_positive(real condition, real a, real b) { return condition > 0 ? a : b; }
FUNC int activation_of(const Cell* cell) { return ACTIVATION; }
FUNC real alpha_of(const Cell* cell) { return cell->alpha; }
FUNC real row_of(const Cell* cell) { return (real)cell->at.d[0]; }

#include "common/formulas/rnn_cells.h"

KERNEL(THREADS) rnn_cell(const Sizes sizes, float alpha PORT_PARAMETERS) {
  await_previous_kernel();
  if (global_id() >= sizes.count) return;
  const Cell cell = {sizes, position_of(global_id()), alpha PORTS_FROM_PARAMETERS};
  run_stage(&cell, STAGE);
}
