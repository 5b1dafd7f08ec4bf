// Moves of whole rows: into a mini-batch, and between replicas.

KERNEL(BLOCK) select_rows(In<uint8> data, In<int64> order, In<int64> clock, Out<uint8> out) {
  const int k = blockIdx.y, r = blockIdx.x, source = order(k, phase(clock, order.rows), r);
  for (int i = threadIdx.x; i < out.columns; i += BLOCK) out(k, r, i) = data(source, i);
}

template <class T>
INLINE void exchange(T& a, T& b) {
  const T old = a;
  a = b;
  b = old;
}

// The first blocks, one a gap, add up the chances. In the others a row of lanes has one chain's
// couple of replicas, (2c - parity, 2c - parity + 1); at the ends of the ladder one may not exist.
KERNEL(BLOCK) swap_replicas(In<double> gains, Out<uint8> visible, Out<float> inputs,
                            In<uint64> seeds, In<int64> clock, Out<double> acceptance,
                            Out<uint8> headings, Out<int64> round_trips) {
  __shared__ double parts[BLOCK];
  const int k = blockIdx.y, n_gaps = acceptance.columns, n_chains = round_trips.columns;
  const int parity = clock(0) & 1;
  const auto chance = [&](int cold) {
    return exp(fmin(gains(k, cold) + gains(k, cold + n_chains), 0.0));
  };

  if (int(blockIdx.x) < n_gaps) {
    const int gap = blockIdx.x;
    if (gap % 2 != parity) return;
    double share = 0;
    for (int chain = thread_in_block(); chain < n_chains; chain += BLOCK)
      share += chance(gap * n_chains + chain);
    const double total = total_over(BLOCK, share, parts);
    if (thread_in_block() == 0) acceptance(k, gap) += total / n_chains;
    return;
  }

  const int place = own_row(n_gaps), chain = place % n_chains;
  const int gap = 2 * (place / n_chains) - parity;
  if (0 <= gap && gap < n_gaps) {
    const int cold = gap * n_chains + chain, hot = cold + n_chains;
    const uint64 key = scalar::random_key(seeds(k), clock(0), SWAP_STREAM);
    if (scalar::uniform(uint32(scalar::random_word(key, cold))) < chance(cold)) {
      for (int i = threadIdx.x; i < visible.columns; i += blockDim.x)
        exchange(visible(k, cold, i), visible(k, hot, i));
      for (int j = threadIdx.x; j < inputs.columns; j += blockDim.x)
        exchange(inputs(k, cold, j), inputs(k, hot, j));
      if (threadIdx.x == 0) exchange(headings(k, cold), headings(k, hot));
    }
  }
  if (threadIdx.x > 0) return;
  // A state's heading is 1 once it has been coldest, and 2 once it has then been hottest.
  if (gap <= 0) {
    round_trips(k, chain) += headings(k, chain) == 2;
    headings(k, chain) = 1;
  }
  const int hottest = n_gaps * n_chains + chain;
  if ((gap == n_gaps || gap + 1 == n_gaps) && headings(k, hottest) == 1) headings(k, hottest) = 2;
}
