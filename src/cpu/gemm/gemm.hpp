// The product of patches and panels, which every convolution and matrix product on the CPU comes down to.
//
// A task is a block of pixels by some panels. It goes through K chunk by chunk: a chunk of a panel stays in the
// first-level cache while the pixels pass, and the sums wait in the second.
#pragma once

#include "cpu/gemm/panels.hpp"
#include "cpu/gemm/patches.hpp"
#include "cpu/tile/tile_epilogue.hpp"

namespace anydnn::impl::cpu {

class Gemm {
 public:
  // Returns the largest integer sum that stays exact. Those that s32 might not hold go on in 64 bits, unless there are
  // zero points, which could make the sum of a single chunk overflow.
  static double largest_sum(const ConvProblem& p) {
    return p.src_zero_point || p.weights_zero_point ? INT32_MAX : 0x1p62;
  }

  // Tells how often the convolution is computed, on other data each time.
  struct Repeats {
    int64_t batches = 1;    // Each batch has tasks of its own.
    int64_t products = 1;   // Each task computes this many.
    int64_t kept_sums = 0;  // A task keeps this many blocks for sum(). It is 0 if the task calls only finish().
  };
  struct Blocking {
    int64_t rows;
    int64_t columns;
    int64_t row_blocks;
    int64_t column_blocks;
    Workers workers;
    double us;
  };
  struct Plan {
    // All layouts must be settled. A product that shares its tasks with another passes that one's `blocking`.
    Plan(const ConvProblem& p, const Repeats& repeats, const DeviceInfo& device, ScratchLedger& ledger,
         const Blocking* shared = nullptr);
    KBlocking k_blocking;
    Blocking blocking;
    Patches::Plan patches;
    int64_t pitch;         // This is the distance between rows of the sums.
    bool has_wide_totals;  // The totals are 64-bit integers, and not the floats of LongSums.
    Workers::Share panels, sums, totals;
  };
  struct Task {
    int worker;
    int64_t batch, group;
    int64_t row, rows;
    int64_t column, columns;       // Columns count within the group.
    bool repeats_columns = false;  // The worker's last task had the same batch, group and columns.
  };

  // The problem must outlive it. Its dst and epilogue do not matter.
  Gemm(const ConvProblem& p, const Plan& plan, const Device& device);
  // Makes the epilogue for finish(), which leaves to the micro-kernel what that can fuse. The columns of `axes` are the
  // output channels.
  TileEpilogue make_epilogue(const Problem& problem, const MatrixAxes& axes) const;

  template <class Body>
  void for_each_task(const Body& body) const {
    const Blocking& b = plan_.blocking;
    int64_t last_columns[Workers::kMostWorkers];
    std::fill_n(last_columns, b.workers.count(), -1);
    b.workers.run([&](int64_t index, int worker) {
      Task task = task_at(index, worker);
      const int64_t columns = (task.batch * p_.groups() + task.group) * p_.group_oc() + task.column;
      task.repeats_columns = last_columns[worker] == columns;
      if (!task.repeats_columns) last_columns[worker] = columns;
      body(task);
    });
  }
  // Takes the task's results into dst, whose rows count through the batches.
  void finish(const Args& args, const Task& task, const TileEpilogue& epilogue) const;
  // Returns one of the task's kept blocks.
  Floats kept(const Args& args, const Task& task, int64_t index) const;
  // Sets such a block to the task's sums, or adds them to it.
  void sum(const Args& args, const Task& task, const Floats& block, bool adds) const;

 private:
  Task task_at(int64_t index, int worker) const;
  void finish_wide(const Args& args, const Task& task, const TileEpilogue& epilogue) const;
  template <class Multiply>
  void walk(const Args& args, const Task& task, float* sums, bool has_same_weights, const Multiply& multiply) const;

  const ConvProblem& p_;
  const Plan plan_;
  const int64_t lanes_;
  void (*const multiply_)(const MicrokernelArgs&);
  const Kernels& kernels_;
  const Patches patches_;
  const Panels panels_;
};

}  // namespace anydnn::impl::cpu
