// Functions of the hidden units' net inputs. `a` and `b` are their further parameters, if any.

// `out` may be `inputs`.
KERNEL(BLOCK) apply(int function, In<Real> inputs, In<Real> a, In<Real> b, Out<Real> out) {
  const int k = blockIdx.y, r = own_row();
  if (r >= out.rows) return;
  for (int j = threadIdx.x; j < out.columns; j += blockDim.x) {
    const Real x = inputs(k, r, j), p = a(k, 0, j), q = b(k, 0, j);
    out(k, r, j) = function == 0 ? scalar::unit_mean(x, p, q)
                   : function == 1 ? scalar::unit_mode(x, p, q)
                                   : scalar::unit_log_partition(x, p, q);
  }
}

// A thread draws the two units that share a random word.
KERNEL(BLOCK) draw_hidden(In<float> inputs, In<float> a, In<float> b, In<float> base,
                          In<float> betas, In<int64> clock, In<uint64> seeds, Out<float> out) {
  const Uniforms uniforms(seeds, clock, HIDDEN_STREAM, out.columns);
  const int64 word = int64(blockIdx.x) * BLOCK + threadIdx.x;
  const int k = blockIdx.y, r = word / uniforms.words_a_row;
  if (r >= out.rows) return;
  const int first = 2 * int(word - int64(r) * uniforms.words_a_row);
  const int second = first + 1 < out.columns ? first + 1 : first;
  const float beta = Ladder(betas, clock, out.rows)(r);
  const float x = temper(beta, inputs(k, r, first), base(k, r % base.rows, first));
  const float y = temper(beta, inputs(k, r, second), base(k, r % base.rows, second));
  out(k, r, first) = scalar::unit_draw(x, uniforms(r, first), a(k, 0, first), b(k, 0, first));
  if (second > first)
    out(k, r, second) = scalar::unit_draw(y, uniforms(r, second), a(k, 0, second), b(k, 0, second));
}

// This lane's share of a row's tempered free energy. Terms are added in float64.
INLINE double energy_share(In<uint8> visible, In<Real> inputs, In<Real> a, In<Real> b,
                           In<Real> fields, In<Real> base_fields, In<Real> base_inputs,
                           In<float> betas, In<int64> clock) {
  const int k = blockIdx.y, r = own_row();
  if (r >= inputs.rows) return 0;
  const float beta = Ladder(betas, clock, inputs.rows)(r);
  double hidden = 0, model = 0, base = 0;
#pragma unroll 2
  for (int j = threadIdx.x; j < inputs.columns; j += blockDim.x)
    hidden += scalar::unit_log_partition(temper(beta, inputs(k, r, j), base_inputs(k, 0, j)),
                                         a(k, 0, j), b(k, 0, j));
#pragma unroll 4
  for (int i = threadIdx.x; i < visible.columns; i += blockDim.x) {
    const Real v = visible(k, r, i);
    model += v * fields(k, 0, i);
    base += v * base_fields(k, 0, i);
  }
  return -(hidden + beta * model + (1.0 - beta) * base);
}

KERNEL(BLOCK) free_energy(In<uint8> visible, In<Real> inputs, In<Real> a, In<Real> b,
                          In<Real> fields, In<Real> base_fields, In<Real> base_inputs,
                          In<float> betas, In<int64> clock, Out<double> out) {
  __shared__ double parts[BLOCK];
  const double share =
      energy_share(visible, inputs, a, b, fields, base_fields, base_inputs, betas, clock);
  const double total = total_over(blockDim.x, share, parts);
  if (threadIdx.x == 0 && own_row() < inputs.rows) out(blockIdx.y, own_row()) = total;
}

// Here a row of lanes has one site of one state.
KERNEL(BLOCK) flip_costs(In<uint8> visible, In<Real> inputs, In<Real> a, In<Real> b,
                         In<Real> weights, In<Real> fields, In<int64> sites, Out<double> out) {
  __shared__ double parts[BLOCK];
  const int k = blockIdx.y, r = own_row() / out.columns, s = own_row() % out.columns;
  double share = 0;
  if (r < out.rows) {
    const int i = sites(r, s);
    const Real sign = visible(k, r, i) ? -1 : 1;
    if (threadIdx.x == 0) share = sign * fields(k, 0, i);
    for (int j = threadIdx.x; j < inputs.columns; j += blockDim.x) {
      const Real x = inputs(k, r, j), moved = x + sign * weights(k, i, j);
      const Real p = a(k, 0, j), q = b(k, 0, j);
      share += scalar::unit_log_partition(moved, p, q) - scalar::unit_log_partition(x, p, q);
    }
  }
  const double total = total_over(blockDim.x, share, parts);
  if (threadIdx.x == 0 && r < out.rows) out(k, r, s) = -total;
}
