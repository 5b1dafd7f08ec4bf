// The inputs of either layer.

#include "product.cuh"

template <Inner weights_inner, class T>
INLINE void affine(In<T> layer, In<Real> weights, In<Real> offsets, Out<Real> out, Tile& tile) {
  const int k = blockIdx.y;
  multiply<COLUMNS, weights_inner>(layer, weights, tile, [&](int r, int j, Real sum) {
    out(k, r, j) = offsets(k, 0, j) + sum;
  });
}

KERNEL(THREADS) hidden_inputs(In<uint8> visible, In<Real> weights, In<Real> biases, Out<Real> out) {
  __shared__ Tile tile;
  affine<ROWS>(visible, weights, biases, out, tile);
}

KERNEL(THREADS) visible_inputs(In<Real> hidden, In<Real> weights, In<Real> fields, Out<Real> out) {
  __shared__ Tile tile;
  affine<COLUMNS>(hidden, weights, fields, out, tile);
}
