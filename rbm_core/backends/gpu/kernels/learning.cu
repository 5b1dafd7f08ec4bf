// The update of training/rule.py, as one matrix product.
//
// With a the centre and s a row's share of the rate (negative for the chains), a row of `states`
// is (v - a, 1 - a.(v - a)) and a row of `means` is s (h, 1). The product of the first, transposed,
// with the second holds the change in the weights, and in its last column and row those in the
// fields and the biases.

#include "product.cuh"

INLINE float sign_of(float w) { return w > 0 ? 1.0f : w < 0 ? -1.0f : 0.0f; }

// Set how far the penalty pulls each weight of a strip of hidden units towards zero, and make up
// in their biases for the change in mean input.
INLINE void find_pulls(In<float> weights, float strength, float exponent, In<float> centre,
                       Out<float> biases, Out<float> pulls, float (&parts)[2][BLOCK]) {
  const int k = blockIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
  float norm = 0, overlap = 0;
  if (strength > 0 && j < weights.columns) {
#pragma unroll 8
    for (int i = threadIdx.y; i < weights.rows; i += blockDim.y) {
      norm += fabsf(weights(k, i, j));
      overlap += centre(i) * sign_of(weights(k, i, j));
    }
  }
  parts[0][thread_in_block()] = norm;
  parts[1][thread_in_block()] = overlap;
  __syncthreads();
  if (threadIdx.y > 0 || j >= weights.columns) return;
  for (int t = threadIdx.x + blockDim.x; t < BLOCK; t += blockDim.x) {
    norm += parts[0][t];
    overlap += parts[1][t];
  }
  const float pull = norm > 0 ? strength * powf(norm, exponent - 1) : 0;
  pulls(k, j) = pull;
  biases(k, 0, j) += pull * overlap;
}

// The first blocks find the pulls. Each of the others fills one row of both factors.
KERNEL(BLOCK) prepare_update(In<float> weights, Out<float> biases, In<uint8> batch,
                             In<float> batch_inputs, In<uint8> chains, In<float> chain_inputs,
                             In<float> rates, In<float> penalties, In<float> centre,
                             In<int64> clock, Out<float> states, Out<float> means,
                             Out<float> pulls) {
  __shared__ float parts[2][BLOCK];
  const int k = blockIdx.y, t = thread_in_block();
  const int row = int(blockIdx.x) - (int(gridDim.x) - states.rows);
  const float rate = rates(k, phase(clock, rates.columns));
  if (row < 0) {
    find_pulls(weights, rate * penalties(k, 0), penalties(k, 1), centre, biases, pulls, parts);
    return;
  }
  const bool is_data = row < batch.rows;
  const int r = is_data ? row : row - batch.rows;
  const float share = is_data ? rate / batch.rows : -rate / (states.rows - batch.rows);
  float overlap = 0;
#pragma unroll 4
  for (int i = t; i < weights.rows; i += BLOCK) {
    const float deviation = (is_data ? batch(k, r, i) : chains(k, r, i)) - centre(i);
    states(k, row, i) = deviation;
    overlap += centre(i) * deviation;
  }
  for (int j = t; j < weights.columns; j += BLOCK) {
    const float x = is_data ? batch_inputs(k, r, j) : chain_inputs(k, r, j);
    means(k, row, j) = share * scalar::unit_mean(x, 0, 0);
  }
  overlap = total_over(BLOCK, overlap, parts[0]);
  if (t == 0) {
    states(k, row, weights.rows) = 1 - overlap;
    means(k, row, weights.columns) = share;
  }
}

KERNEL(THREADS) apply_update(In<float> states, In<float> means, In<float> pulls,
                             Out<float> weights, Out<float> fields, Out<float> biases) {
  __shared__ Tile tile;
  const int k = blockIdx.y;
  multiply<ROWS, ROWS>(states, means, tile, [&](int i, int j, float change) {
    if (i < weights.rows && j < weights.columns)
      weights(k, i, j) += change - pulls(k, j) * sign_of(weights(k, i, j));
    else if (i < weights.rows)
      fields(k, 0, i) += change;
    else if (j < weights.columns)
      biases(k, 0, j) += change;
  });
}
