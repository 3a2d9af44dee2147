// Keeps long f32 sums accurate. The error of a chain of additions grows with its length, so a sum of more than
// LONGEST_CHAIN terms is carried into a total after every SUM_BLOCK of them. A kernel uses it like this:
//
//   DECLARE_TOTALS(totals, IF_LONG(terms, COUNT));
//   for (step ...) { add to sums; carry_if_due(totals, sums, IF_LONG(terms, COUNT), step, terms_per_step); }
//   add_totals(totals, sums, IF_LONG(terms, COUNT));
//
// Where the number of terms is a launch argument, the host compares it, and the count is LONG_SUMS * COUNT.
// With a count of 0 all three do nothing. The totals are volatile, so that they live in memory and cost no registers.
#pragma once

#define LONGEST_CHAIN 4096
#define SUM_BLOCK 1024
#define IF_LONG(terms, count) ((terms) > LONGEST_CHAIN ? (count) : 0)

#define DECLARE_TOTALS(name, count) \
  volatile float name[(count) + 1]; \
  for (int total_index = 0; total_index < (count); ++total_index) name[total_index] = 0

// Adds `sum` to the total, and gives the digits that the total had no room for. The next block starts from those.
FUNC float carry(float* total, float sum) {
  const float before = *total;
  const float after = before + sum;
  *total = after;
  const float rest = (before - after) + sum;
  return fabs(rest) < INFINITY ? rest : 0;
}

FUNC void carry_if_due(volatile float* totals, float* sums, const int count, uindex_t step, const int terms_per_step) {
  if (count == 0 || (step + 1) % ((SUM_BLOCK + terms_per_step - 1) / terms_per_step) != 0) return;
  // Volatile loads stay in order, so eight are issued together to hide their latency.
  UNROLL
  for (int first = 0; first < count; first += 8) {
    float batch[8];
    UNROLL
    for (int i = 0; i < min(8, count - first); ++i) batch[i] = totals[first + i];
    UNROLL
    for (int i = 0; i < min(8, count - first); ++i) {
      sums[first + i] = carry(batch + i, sums[first + i]);
      totals[first + i] = batch[i];
    }
  }
}

FUNC void add_totals(volatile float* totals, float* sums, const int count) {
  UNROLL
  for (int i = 0; i < count; ++i) sums[i] += totals[i];
}
