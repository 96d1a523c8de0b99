#include <knode/expression/detail/gpu_trigonometry.hpp>
#include <knode/fusion/detail/source_library.hpp>

#define KNODE_QUOTE(...) #__VA_ARGS__
#define KNODE_TEXT_OF(...) KNODE_QUOTE(__VA_ARGS__)

namespace knode::detail::fusion {

// The coefficients of the sine lie in constant memory, where they take no registers.
//
// `row` hides from the compiler how an address was computed, so that the address is not computed
// again for each element.
//
// The flag `alarm` is 0 until a loop meets something unusual. If a double is not finite, its upper
// half is NaN when it is read as a float. The same holds for the very largest doubles, which only
// causes a false alarm.
//
// The quick functions have no branch. They either give the same bits as the general functions, or
// set the alarm. One correction step rounds a quotient correctly, provided that the reciprocal is
// accurate to the last place and no number is near the ends of the range. All divisions by one
// number share that reciprocal.
std::string_view source_library() {
  return KNODE_TEXT_OF(KNODE_GPU_TRIGONOMETRY(__constant__)) R"(
INLINE double sine(double a) { return sine_cosine(a).sine; }
INLINE double cosine(double a) { return sine_cosine(a).cosine; }
INLINE bool either_is_zero(double a, double b) { return (a == 0) | (b == 0); }
INLINE double multiply_add(double a, double b, double c) { return fma(a, b, c); }
INLINE double log_gamma(double a) { return lgamma(a); }

INLINE unsigned quotient(unsigned a, const Divisor& d) {
  return Word(a) * unsigned(d.factor) >> unsigned(d.shift);
}
INLINE Word quotient(Word a, const Divisor& d) { return a / d.value; }
INLINE double* row(const Array& array, unsigned entry, Integer offset) {
  double* first = (double*)(array.data + Word(entry) * Natural(array.bytes_of_entry)) + offset;
  asm("" : "+l"(first));
  __builtin_assume(__isGlobal(first));
  return first;
}

INLINE float upper_half(double a) { return __int_as_float(__double2hiint(a)); }
INLINE void expect(bool condition, float& alarm) { alarm = condition ? alarm : 1; }
INLINE void expect_finite(double a, float& alarm) { alarm = fmaf(0, upper_half(a), alarm); }

INLINE SineCosine quick_sine_cosine(double a, float& alarm) {
  expect(is_near(a), alarm);
  return near_sine_cosine(a);
}
INLINE double quick_reciprocal(double b) {
  double r;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(b));
  r = __hiloint2double(__double2hiint(r), 1);
  const double error = fma(-b, r, 1.0);
  r = fma(r, fma(error, error, error), r);
  return fma(r, fma(-b, r, 1.0), r);
}
INLINE double quick_divide(double a, double b, double reciprocal, float& alarm) {
  const double guess = a * reciprocal, q = fma(reciprocal, fma(-b, guess, a), guess);
  const bool is_zero = ((__double2hiint(a) & 0x7fffffff) | __double2loint(a)) == 0;
  expect(is_zero | (fminf(fabsf(upper_half(a)), fabsf(upper_half(q))) >= 0x1p-120f), alarm);
  expect_finite(q, alarm);
  return copysign(q, guess);
}

OUTLINE void record(const Arguments& p, unsigned entry, int check, const Word* at) {
  if (!p.status) return;
  Word element = 0;
  for (int d = 0; d < rank; ++d)
    if (p.sites[check].axes >> d & 1) element = element * p.extents[d] + at[d];
  const Word word = ~((p.tag + p.sites[check].tag) | element << message_bits);
  Word* status = p.status + entry * p.status_stride;
  if (word > *(volatile Word*)status) atomicMax(status, word);
}
)";
}

}  // namespace knode::detail::fusion
