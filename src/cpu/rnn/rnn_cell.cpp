// A stage of a recurrent cell, in tiles. A port of floats is used where it lies, and any other is converted.
#include "common/problems/rnn.hpp"
#include "cpu/runtime/cost.hpp"
#include "cpu/tile/view.hpp"

namespace anydnn::impl::cpu {
namespace {

constexpr int64_t kTileFloats = 1024;  // This counts one gate of one port.

class RnnCell {
 public:
  using Problem = CellProblem;
  struct Plan {
    int64_t height, width, across;
    Workers workers;
    Workers::Share room = {};
  };

  static Answer<Plan> plan(Problem& p, const DeviceInfo& device) {
    const int64_t across = div_up(p.columns(), kTileFloats);
    const int64_t width = round_up(div_up(p.columns(), across), kMostLanes);
    const int64_t height = std::min(p.rows(), kTileFloats / width);
    Plan plan{height, width, across, Workers(device, div_up(p.rows(), height) * across)};
    int64_t gates = 0;
    for (const Problem::Port& port : p.ports) gates += port.tensor ? port.tensor.size(1) : 0;
    ScratchLedger ledger;
    plan.room = plan.workers.book(ledger, gates * height * width);
    constexpr double kCyclesPerVector = 100;
    const double cycles = kCyclesPerVector * static_cast<double>(height * width) / lanes_of(isa_of(device));
    return Offer<Plan>{.plan = plan,
                       .us = estimate_us(device, plan.workers, cycles),
                       .scratch = ledger,
                       .variant = name_of(isa_of(device))};
  }

  RnnCell(const Problem& p, const Plan& plan, Device& device) : p_(p), plan_(plan), kernels_(kernels_for(device)) {
    for (int port = 0; port < kCellPorts; ++port) {
      if (const Tensor& tensor = p.ports.at(port).tensor)
        ports_.push_back({port, MatrixView(tensor, p.sizes_of(port), {{0}, {2}}), tensor.size(1), tensor.stride(1)});
    }
  }

  void run(const Args& args, Queue& /*queue*/) const {
    plan_.workers.run([&](int64_t task, int worker) {
      const int64_t row = task / plan_.across * plan_.height;
      const int64_t column = task % plan_.across * plan_.width;
      CellTile tile{p_.stage,
                    p_.activation,
                    p_.alpha,
                    row,
                    std::min(plan_.height, p_.rows() - row),
                    std::min(plan_.width, p_.columns() - column),
                    {}};
      // Calls move(the gate in the tensor, the gate in the tile) for each gate of a converted port.
      const auto for_each_gate = [&](const Port& port, auto move) {
        const CellTile::Port& own = tile.ports[port.number];
        for (int64_t gate = 0; gate < port.gates; ++gate) {
          move(args[Problem::id_of(port.number)] + bytes_for(port.view.type, gate * port.gate_stride),
               Floats{own.data + gate * own.gate_stride, own.row_stride, tile.rows, tile.columns});
        }
      };
      const auto lies_ready = [&](const Port& port) {
        return port.view.holds_floats() && tile.columns % kMostLanes == 0;
      };

      float* room = plan_.room.of(args, worker);
      for (const Port& port : ports_) {
        const auto& [tensor, is_read, is_written] = p_.ports[port.number];
        if (lies_ready(port)) {
          tile.ports[port.number] = {args[Problem::id_of(port.number)].as<float>() + port.view.offset(row, column),
                                     port.view.rows.stride(), port.gate_stride, is_read, is_written};
          continue;
        }
        tile.ports[port.number] = {room, plan_.width, plan_.height * plan_.width, is_read, is_written};
        room += port.gates * plan_.height * plan_.width;
        if (is_read)
          for_each_gate(port, [&](Buffer from, const Floats& to) { port.view.load(kernels_, from, row, column, to); });
      }
      kernels_.run_cells(tile);
      for (const Port& port : ports_) {
        if (lies_ready(port) || !tile.ports[port.number].is_written) continue;
        for_each_gate(port, [&](Buffer to, const Floats& from) { port.view.store(kernels_, from, to, row, column); });
      }
    });
  }

 private:
  struct Port {
    int number;
    MatrixView view;  // It shows the first gate.
    int64_t gates, gate_stride;
  };

  const Problem& p_;
  const Plan plan_;
  const Kernels& kernels_;
  std::vector<Port> ports_;
};

}  // namespace

Implementation rnn_cell() { return describe<RnnCell>("rnn_cell"); }

}  // namespace anydnn::impl::cpu
