// What every module starts with. Shapes: K machines, R rows, N visible and M hidden units.
// Axis y of a grid is the machine, except in sparse.cu. Threads cooperate only through shared
// memory and __syncthreads, which lets the tests run this very code on a CPU.

#define INLINE __device__ __forceinline__
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#ifndef EXPECT
#define EXPECT(condition)  // checked only by the tests
#endif

using uint8 = unsigned char;
using int32 = int;
using uint32 = unsigned int;
using int64 = long long;
using uint64 = unsigned long long;

// A view of a CuPy array. Missing leading axes have length 1, and the last is contiguous.
template <class T>
struct Array {
  T* data;
  int64 machine_stride;
  int row_stride, machines, rows, columns;

  INLINE T& operator()(int k, int r, int64 j) const {
    EXPECT(0 <= k && k < machines && 0 <= r && r < rows && 0 <= j && j < columns);
    return data[k * machine_stride + int64(r) * row_stride + j];
  }
  INLINE T& operator()(int r, int64 j) const { return (*this)(0, r, j); }
  INLINE T& operator()(int64 j) const { return (*this)(0, 0, j); }
};
template <class T> using In = Array<const T>;
template <class T> using Out = Array<T>;
static_assert(sizeof(Array<float>) == 32, "launch.py packs this layout");

// What the translated functions of one number call. Mixed precisions do not compile.
namespace scalar {

INLINE float abs(float x) { return ::fabsf(x); }
INLINE double abs(double x) { return ::fabs(x); }
INLINE float sqrt(float x) { return ::sqrtf(x); }
INLINE double sqrt(double x) { return ::sqrt(x); }
INLINE float copysign(float x, float y) { return ::copysignf(x, y); }
INLINE double copysign(double x, double y) { return ::copysign(x, y); }
INLINE float min(float x, float y) { return ::fminf(x, y); }
INLINE double min(double x, double y) { return ::fmin(x, y); }
INLINE float max(float x, float y) { return ::fmaxf(x, y); }
INLINE double max(double x, double y) { return ::fmax(x, y); }

template <class T, int n>
INLINE T _horner(const T (&coefficients)[n], T x) {
  T total = coefficients[0];
#pragma unroll
  for (int i = 1; i < n; ++i) total = total * x + coefficients[i];
  return total;
}

INLINE float _power_of_two(float k) { return __int_as_float((int(k) + 127) << 23); }
INLINE double _power_of_two(double k) { return __longlong_as_double(int64(int(k) + 1023) << 52); }

// The mantissa lies between sqrt(1/2) and sqrt(2).
template <class T> struct Split { T mantissa, exponent; };

INLINE Split<float> _frexp(float x) {
  const int bits = __float_as_int(x), exponent = (bits - 0x3f3504f3) >> 23;
  return {__int_as_float(bits - exponent * (1 << 23)), float(exponent)};
}

INLINE Split<double> _frexp(double x) {
  const int64 bits = __double_as_longlong(x), exponent = (bits - 0x3fe6a09e667f3bcdll) >> 52;
  return {__longlong_as_double(bits - exponent * (1ll << 52)), double(int(exponent))};
}

}  // namespace scalar
