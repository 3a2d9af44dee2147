// The stages of the recurrent cells, on vectors.
#pragma once

#include "cpu/simd/math.hpp"

HWY_BEFORE_NAMESPACE();
namespace anydnn::impl::cpu::ANYDNN_ISA {
namespace cells {

using real = Vector;

struct Cell {
  const CellTile& tile;
  int64_t row, column;
};

HWY_INLINE real if_positive(real condition, real a, real b) { return hn::IfThenElse(condition > zeros(), a, b); }
HWY_INLINE int activation_of(const Cell* cell) { return cell->tile.activation; }
HWY_INLINE real alpha_of(const Cell* cell) { return splat(cell->tile.alpha); }
HWY_INLINE real row_of(const Cell* cell) { return splat(static_cast<float>(cell->tile.first_row + cell->row)); }
HWY_INLINE bool has_port(const Cell* cell, int port) { return cell->tile.ports[port].is_read; }

HWY_INLINE float* address_of(const Cell* cell, int port, int gate) {
  const CellTile::Port& own = cell->tile.ports[port];
  return own.data + cell->row * own.row_stride + gate * own.gate_stride + cell->column;
}
HWY_INLINE real read_port(const Cell* cell, int port, int gate) {
  return has_port(cell, port) ? load(address_of(cell, port, gate)) : zeros();
}
HWY_INLINE void write_port(const Cell* cell, int port, int gate, real x) {
  if (cell->tile.ports[port].is_written) store(x, address_of(cell, port, gate));
}

#define FUNC HWY_INLINE
#define LITERAL(x) splat(x##F)
#include "common/formulas/rnn_cells.h"
#undef LITERAL
#undef FUNC

}  // namespace cells

inline void run_cells(const CellTile& tile) {
  for (cells::Cell cell{tile, 0, 0}; cell.row < tile.rows; ++cell.row) {
    for (cell.column = 0; cell.column < tile.columns; cell.column += kLanes) cells::run_stage(&cell, tile.stage);
  }
}

}  // namespace anydnn::impl::cpu::ANYDNN_ISA
HWY_AFTER_NAMESPACE();
