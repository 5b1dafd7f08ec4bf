// The visible layer, drawn without storing its inputs.

#include "product.cuh"

// Left to itself, this one takes so many registers that a multiprocessor holds only two blocks.
constexpr int RESIDENT = sizeof(Real) == 4 ? 3 : 1;

KERNEL(THREADS, RESIDENT) draw_visible(In<Real> hidden, In<Real> weights, In<Real> fields,
                                       In<Real> base, In<float> betas, In<int64> clock,
                                       In<uint64> seeds, Out<uint8> out) {
  __shared__ Tile tile;
  const int k = blockIdx.y;
  const Ladder ladder(betas, clock, out.rows);
  const Uniforms uniforms(seeds, clock, VISIBLE_STREAM, out.columns);
  multiply<COLUMNS, COLUMNS>(hidden, weights, tile, [&](int r, int i, Real sum) {
    const Real x = temper(ladder(r), fields(k, 0, i) + sum, base(k, r % base.rows, i));
    out(k, r, i) = scalar::unit_draw(x, uniforms(r, i), 0, 0) > 0;
  });
}
