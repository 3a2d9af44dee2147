// What every backward attention kernel gets beside its sizes. This one text is C++ and CUDA: its includer defines s32,
// s64 and u8.
#pragma once

// Operands come in pairs, of which one is a factor of S and the other of dP. pass.cuh says what they are.
enum { FOR_S, FOR_DP };

// Each query has two statistics: its log-sum-exp, and delta, the dot product of its dO and O.
enum { LOG_SUM_EXP, DELTA };

// A View is a tensor of {batch, head, token, channel}. The strides count bytes, and are 0 where it broadcasts.
struct View {
  u8* data;
  s64 batch_stride, head_stride, token_stride, channel_stride;
};

struct Arguments {
  View a[2], b[2], gradient[2];
  View result;  // This is O, the forward pass's dst.
  View mask;    // Its tokens are the rows of the pass, and its channels the columns.
  const s32 *query_lengths, *key_lengths;
  const float* log_sum_exp;  // It lies as batch, head, query.
  float* statistics;         // They lie as batch, head, statistic, query.
  float* partial_sums;       // They lie as batch, head, part, key, channel.
  float scale, scale_log2;   // The second is the scale times log2(e).
  float soft_cap, scale_over_cap;
};
