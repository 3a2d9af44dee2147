// Gives the cells' formulas a Cell whose ports are registers.
#pragma once
#include "common/formulas/rnn_ports.h"

constexpr int MOST_GATES = 4;

struct Cell {
  float inputs[kCellPorts][MOST_GATES];
  mutable float results[kCellPorts][MOST_GATES];
  float alpha;
};

FUNC bool has_port(const Cell* cell, const int port) { return port == kActive || (port == kPeephole && HAS_PEEPHOLES); }
FUNC float read_port(const Cell* cell, const int port, const int gate) { return cell->inputs[port][gate]; }
FUNC void write_port(const Cell* cell, const int port, const int gate, float x) { cell->results[port][gate] = x; }
FUNC int activation_of(const Cell* cell) { return ACTIVATION; }
FUNC float alpha_of(const Cell* cell) { return cell->alpha; }
FUNC float row_of(const Cell* cell) { return 0; }  // Only kMarkActive reads it, which is no stage of this kernel.

FUNC float if_positive(float condition, float a, float b) { return condition > 0 ? a : b; }
FUNC float sigmoid(float x) {
  constexpr float LOG2_E = 1.44269504f;
  return quick_inverse(1 + quick_exp2(-LOG2_E * x));
}

#include "common/formulas/rnn_cells.h"
