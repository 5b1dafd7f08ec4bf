// Just enough CUDA to run the kernels on one CPU thread. Each CUDA thread is a fibre, which runs
// from one barrier to the next. Faults that a GPU would pass over in silence stop the launch.

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include <utility>

extern "C" {
float fabsf(float), sqrtf(float), copysignf(float, float), powf(float, float);
float fminf(float, float), fmaxf(float, float);
double fabs(double), sqrt(double), copysign(double, double), exp(double);
double fmin(double, double), fmax(double, double);
extern char __start_shared[] __attribute__((weak)), __stop_shared[] __attribute__((weak));
}

#define __device__
#define __global__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __shared__ static __attribute__((section("shared")))
#define __syncthreads() pause_at(__LINE__)
#define EXPECT(condition) if (__builtin_expect(!(condition), 0)) fail(#condition)
#define __int_as_float(x) __builtin_bit_cast(float, int(x))
#define __float_as_int(x) __builtin_bit_cast(int, float(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, double(x))
#define __ffs __builtin_ffs

static void atomicOr(unsigned* word, unsigned bits) { *word |= bits; }

static struct { unsigned x, y; } threadIdx, blockIdx, blockDim, gridDim;

constexpr int MOST_THREADS = 1024, STACK = 1 << 15, FINISHED = 0;
static jmp_buf scheduler, fibres[MOST_THREADS];
static bool started[MOST_THREADS];
static int running, paused_at;
static const char* fault;
static void (*kernel)(void**);
static void** arguments;

[[noreturn]] __attribute__((noinline, cold)) static void fail(const char* why) {
  fault = why;
  started[running] = false;
  _longjmp(scheduler, 1);
}

__attribute__((noinline)) static void pause_at(int line) {
  paused_at = line;
  if (!_setjmp(fibres[running])) _longjmp(scheduler, 1);
}

static void serve() {
  for (;;) {
    kernel(arguments);
    pause_at(FINISHED);
  }
}

// Only a fibre's start needs a context, whose switch costs a system call.
__attribute__((noinline)) static void resume() {
  if (_setjmp(scheduler)) return;
  if (started[running]) _longjmp(fibres[running], 1);
  static char* const stacks = static_cast<char*>(malloc(MOST_THREADS * STACK));
  static ucontext_t context;
  started[running] = true;
  getcontext(&context);
  context.uc_stack.ss_sp = stacks + running * STACK;
  context.uc_stack.ss_size = STACK - running % 64 * 64;  // staggered, to share the cache fairly
  makecontext(&context, serve, 0);
  setcontext(&context);
}

static bool run_block(bool backwards) {
  const int n_threads = blockDim.x * blockDim.y;
  if (__start_shared) memset(__start_shared, 0xff, __stop_shared - __start_shared);  // NaN
  for (int barrier = -1; barrier != FINISHED;) {
    for (int turn = 0; turn < n_threads; ++turn) {
      running = backwards ? n_threads - 1 - turn : turn;
      threadIdx = {running % blockDim.x, running / blockDim.x};
      resume();
      if (!fault && turn && paused_at != barrier) fault = "all threads reach the same barrier";
      if (fault) return false;
      barrier = paused_at;
    }
  }
  return true;
}

// Return the condition that failed, if any. `shape` is the grid's x and y, then the block's.
static const char* run(void (*body)(void**), const unsigned* shape, void** values, bool backwards) {
  kernel = body, arguments = values, fault = nullptr;
  gridDim = {shape[0], shape[1]}, blockDim = {shape[2], shape[3]};
  const unsigned n_blocks = gridDim.x * gridDim.y;
  for (unsigned turn = 0; turn < n_blocks; ++turn) {
    const unsigned block = backwards ? n_blocks - 1 - turn : turn;
    blockIdx = {block % gridDim.x, block / gridDim.x};
    if (!run_block(backwards)) {
      memset(started, 0, sizeof started);
      break;
    }
  }
  return fault;
}

template <class... Parameters, size_t... place>
static void unpack(void (*function)(Parameters...), void** values, std::index_sequence<place...>) {
  function(*static_cast<Parameters*>(values[place])...);
}

template <class... Parameters>
static void call(void (*function)(Parameters...), void** values) {
  unpack(function, values, std::index_sequence_for<Parameters...>());
}

template <class... Parameters>
static bool fits(void (*)(Parameters...), const int* sizes) {
  return ((*sizes++ == sizeof(Parameters)) && ...) && *sizes == 0;
}

#define LAUNCHER(name, most_threads)                                                       \
  extern "C" const char* launch_##name(const unsigned* shape, void** values, int* sizes,   \
                                       bool backwards) {                                   \
    if (!fits(name, sizes)) return "the arguments have the sizes of the parameters";       \
    if (shape[2] * shape[3] > most_threads) return "the block is within its launch bound"; \
    return run([](void** values) { call(name, values); }, shape, values, backwards);       \
  }
