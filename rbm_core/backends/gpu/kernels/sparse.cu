// A step of descent over sparse weights. See Lines in cpu/sparse.py.
//
// Block (r, s) has strip s of a layer of state r, and keeps that strip's inputs in shared memory.
// Run 2i of the weights holds the positive ones of line i, and run 2i + 1 the negative ones.

// Set cuts(run, s) to the run's first weight that falls in strip s or later.
KERNEL(BLOCK) find_cuts(In<int32> starts, In<int32> places, Out<int32> cuts) {
  const int run = blockIdx.x * BLOCK + threadIdx.x, s = blockIdx.y;
  if (run >= cuts.rows) return;
  int low = starts(run), high = starts(run + 1);
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (places(middle) / STRIP < s) low = middle + 1;
    else high = middle;
  }
  cuts(run, s) = low;
}

struct Workspace {
  double inputs[STRIP];
  struct { double amount; int plus, n_plus, minus, n_all; } lines[STRIP_THREADS];
  uint32 nonzero[STRIP_THREADS / 32];
};

// Add amount(i) times line i to the inputs, for each i whose amount is not zero. Lines are added
// one after another, as on the CPU, so that rounding breaks ties alike in every run.
template <class Amount>
INLINE void add_lines(In<int32> cuts, In<int32> places, In<double> values, double size,
                      Workspace& space, Amount amount_of) {
  const int t = threadIdx.x, n_threads = blockDim.x, s = blockIdx.y, n_lines = cuts.rows / 2;
  EXPECT(n_threads % 32 == 0);
  for (int i = t; i - t < n_lines; i += n_threads) {
    if (t < n_threads / 32) space.nonzero[t] = 0;
    __syncthreads();
    const double amount = i < n_lines ? amount_of(i) : 0;
    if (amount != 0) {
      const int plus = cuts(2 * i, s), n_plus = cuts(2 * i, s + 1) - plus;
      const int minus = cuts(2 * i + 1, s), n_minus = cuts(2 * i + 1, s + 1) - minus;
      space.lines[t] = {amount, plus, n_plus, minus, n_plus + n_minus};
      atomicOr(&space.nonzero[t / 32], 1u << t % 32);
    }
    __syncthreads();
    for (int word = 0; word < n_threads / 32; ++word) {
      for (uint32 bits = space.nonzero[word]; bits; bits &= bits - 1) {
        const auto line = space.lines[32 * word + __ffs(bits) - 1];
        for (int n = t; n < line.n_all; n += n_threads) {
          const int at = n < line.n_plus ? line.plus + n : line.minus + (n - line.n_plus);
          const double weight = values.columns ? values(at) : n < line.n_plus ? size : -size;
          EXPECT(places(at) / STRIP == s);
          space.inputs[places(at) - s * STRIP] += line.amount * weight;
        }
        __syncthreads();
      }
    }
    __syncthreads();
  }
}

// Call visit(unit, its input) for this thread's share of the strip.
template <class Visit>
INLINE void over_strip(int width, Workspace& space, Visit visit) {
  const int first = blockIdx.y * STRIP;
  for (int n = threadIdx.x; n < STRIP && n < width - first; n += blockDim.x)
    visit(first + n, space.inputs[n]);
}

// Bring the hidden inputs `sums` from the `counted` states up to the present ones.
KERNEL(STRIP_THREADS) count_changes(In<int32> cuts, In<int32> places, In<double> values,
                                    double size, In<int64> moving, In<uint8> states,
                                    In<uint8> counted, Out<double> sums, In<double> thresholds,
                                    Out<double> net) {
  __shared__ Workspace space;
  const int r = blockIdx.x, kept = moving(r);
  over_strip(net.columns, space, [&](int j, double& input) { input = sums(kept, j); });
  add_lines(cuts, places, values, size, space,
            [&](int i) { return double(states(r, i) - counted(kept, i)); });
  over_strip(net.columns, space, [&](int j, double input) {
    sums(kept, j) = input;
    net(r, j) = input - thresholds(j);
  });
}

// Find the next states, and note that the present ones have been counted.
KERNEL(STRIP_THREADS) respond(In<int32> cuts, In<int32> places, In<double> values, double size,
                              In<int64> moving, In<uint8> states, Out<uint8> counted,
                              In<double> hidden, In<double> fields, Out<uint8> next) {
  __shared__ Workspace space;
  const int r = blockIdx.x, kept = moving(r);
  over_strip(next.columns, space, [&](int i, double& input) { input = fields(i); });
  add_lines(cuts, places, values, size, space, [&](int j) { return hidden(r, j); });
  over_strip(next.columns, space, [&](int i, double input) {
    counted(kept, i) = states(r, i);
    next(r, i) = input > 0;
  });
}
