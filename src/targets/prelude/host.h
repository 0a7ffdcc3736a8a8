// What only the host's C has: <math.h> from the system, atomics, and the runtime's values.

/// tr_basics
#include <stdint.h>
#define bool _Bool
#define TR_INLINE static inline __attribute__((always_inline))

/// tr_abi
#include <treadle/abi.h>

/// tr_span_of
#include "overlap.h"

/// TR_UNLIKELY
#define TR_UNLIKELY(condition) __builtin_expect(condition, 0)

/// TR_ROUNDED
/* Keeps a product apart from a sum. gcc 12 fuses `a * b - c` with a neighbouring `d * e + f`, even
 * under -ffp-contract=off. */
#if __GNUC__ == 12 && !defined(__ASSOCIATIVE_MATH__)
#define TR_ROUNDED(product) __builtin_assoc_barrier(product)
#else
#define TR_ROUNDED(product) (product)
#endif

/// TR_WHOLE
/* Keeps a select a conditional move. From gcc 13, `bit ? a ^ b : a` becomes `a ^ (b & -bit)`, which
 * takes two cycles more. */
#if __GNUC__ >= 13
#define TR_WHOLE(arm) __builtin_assoc_barrier(arm)
#else
#define TR_WHOLE(arm) (arm)
#endif

/// tr_OP_T for floats with sqrt fabs floor ceil trunc rint
TR_INLINE T tr_OP_T(T x) { return __builtin_OP_F(x); }

/// tr_fma_T for floats
TR_INLINE T tr_fma_T(T a, T b, T c) { return __builtin_fma_F(a, b, c); }

// The build defines a TR_VECTOR_ macro for each function that this machine's vector library has.

/// tr_OP_T for floats with cbrt exp exp2 expm1 log log2 log10 log1p sin tan asin acos atan
/// sinh cosh tanh asinh acosh atanh erf erfc tgamma lgamma
#ifdef TR_VECTOR_OP
__attribute__((simd("notinbranch"))) T OP_F(T);
#endif
TR_INLINE T tr_OP_T(T x) { return __builtin_OP_F(x); }

/// tr_OP_T for floats with copysign pow atan2 hypot nextafter
#ifdef TR_VECTOR_OP
__attribute__((simd("notinbranch"))) T OP_F(T, T);
#endif
TR_INLINE T tr_OP_T(T a, T b) { return __builtin_OP_F(a, b); }

/// tr_fmod_T for floats
/* The library's works a bit at a time. While the quotient's last bit is known, it is right or one
 * too large, and the fused remainder is exact. */
TR_INLINE T tr_fmod_T(T a, T b) {
  const T quotient = tr_trunc_T(a / b);
  const T largest = sizeof a == 4 ? 0x1p22 : 0x1p51;
  if (!(tr_fabs_T(quotient) < largest) || !tr_isfinite_T(b)) return __builtin_fmod_F(a, b);
  const T rest = tr_fma_T(-tr_fabs_T(quotient), tr_fabs_T(b), tr_fabs_T(a));
  return tr_copysign_T(rest < 0 ? rest + tr_fabs_T(b) : rest, a);
}

/// tr_cos_T for floats
/* Under its own name gcc would merge it with a sine into sincos, which it cannot vectorise. */
#ifdef TR_VECTOR_cos
__attribute__((simd("notinbranch")))
#endif
__attribute__((const, nothrow)) T tr_cos_T(T) __asm__("cos_F");

/// tr_count_bits
TR_INLINE int tr_count_bits(uint64_t bits) { return __builtin_popcountll(bits); }

/// tr_mul_overflows_T for i64 u64
TR_INLINE bool tr_mul_overflows_T(T a, T b) { return __builtin_mul_overflow(a, b, &a); }

// float16 is converted with integer arithmetic, which vectorises everywhere.

/// tr_f32_from_f16
TR_INLINE float tr_f32_from_f16(tr_f16 x) {
  const uint32_t size = x & 0x7fffu;
  const uint32_t normal = (size << 13) + (size >= 0x7c00 ? 0x70000000u : 0x38000000u);
  const uint32_t subnormal = tr_bits_f32((float)(int32_t)size * 0x1p-24f);
  return tr_from_bits_f32((size < 0x400 ? subnormal : normal) | (x & 0x8000u) << 16);
}

/// tr_f16_from_f32
TR_INLINE tr_f16 tr_f16_from_f32(float x) {
  const uint32_t size = tr_bits_f32(x) & 0x7fffffffu;
  const uint32_t normal = (size - 0x38000000u + 0xfff + (size >> 13 & 1)) >> 13;
  /* The last place of a half is that of float16's subnormal numbers. */
  const uint32_t subnormal = tr_bits_f32(tr_from_bits_f32(size) + 0.5f) - 0x3f000000u;
  const uint32_t beyond = size > 0x7f800000u ? 0x7e00 : 0x7c00;
  const uint32_t bits = size >= 0x47800000u ? beyond : size < 0x38800000u ? subnormal : normal;
  return (tr_f16)(bits | (tr_bits_f32(x) >> 16 & 0x8000));
}

/// tr_f16_from_f64
TR_INLINE tr_f16 tr_f16_from_f64(double x) {
  /* The bits that float32 lacks are folded into its last, so that x is rounded only once. */
  const uint64_t lost = 0x1fffffff;
  const uint64_t bits = tr_bits_f64(x);
  return tr_f16_from_f32((float)tr_from_bits_f64((bits | ((bits & lost) + lost)) & ~lost));
}

/// tr_atomic_OP_T for integers with add and or xor
TR_INLINE void tr_atomic_OP_T(T* at, T value) { __atomic_fetch_OP(at, value, __ATOMIC_RELAXED); }

/// tr_replace_T for integers f16 floats
/* Stores `value` if `at` still holds `seen`; otherwise updates `seen`. */
TR_INLINE bool tr_replace_T(T* at, T* seen, T value) {
  return __atomic_compare_exchange(at, seen, &value, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

/// tr_atomic_add_T for complexes
TR_INLINE void tr_atomic_add_T(T* at, T value) {
  for (P seen = at->re; !tr_replace_P(&at->re, &seen, seen + value.re);) continue;
  for (P seen = at->im; !tr_replace_P(&at->im, &seen, seen + value.im);) continue;
}

/// tr_replace_T for complexes
/* A complex number is aligned only as its parts are, too little for one instruction. */
static bool tr_replace_T(T* at, T* seen, T value) {
  static char lock;
  while (__atomic_test_and_set(&lock, __ATOMIC_ACQUIRE)) continue;
  const bool same = __builtin_memcmp(at, seen, sizeof value) == 0;
  *seen = *at;
  if (same) *at = value;
  __atomic_clear(&lock, __ATOMIC_RELEASE);
  return same;
}

/// tr_stream
/* Copies past the caches. `to` and `bytes` are multiples of 4. */
TR_INLINE void tr_stream(void* to, const void* from, int64_t bytes) {
#ifdef __x86_64__
  typedef char piece __attribute__((vector_size(16), aligned(4)));
  int64_t at = 0;
  for (; at < bytes && ((uintptr_t)to + at) % 16 != 0; at += 4)
    __asm__("movnti %1, %0" : "=m"(*(int*)(to + at)) : "r"(*(const int*)(from + at)));
#pragma GCC unroll 4
  for (; at + 16 <= bytes; at += 16)
    __asm__(TR_STREAM_16 : "=m"(*(piece*)(to + at)) : "x"(*(const piece*)(from + at)));
  for (; at < bytes; at += 4)
    __asm__("movnti %1, %0" : "=m"(*(int*)(to + at)) : "r"(*(const int*)(from + at)));
#else
  __builtin_memcpy(to, from, bytes);
#endif
}

/// TR_STREAM_16
#ifdef __AVX__
#define TR_STREAM_16 "vmovntdq %1, %0"
#else
#define TR_STREAM_16 "movntdq %1, %0"
#endif

/// tr_fence
TR_INLINE void tr_fence(void) {
#ifdef __x86_64__
  __builtin_ia32_sfence();
#endif
}

/// tr_poll
/* Whether the call is to end, as after Ctrl-C. */
static __attribute__((cold, const, noinline)) int tr_ask(tr_call* call) {
  return call->api->library(call, -1, "interruption.poll", 0, 0);
}
/* `const` lets a loop keep its arrays in registers, and the `asm` still has it ask each time. */
TR_INLINE int tr_poll(tr_call* call) {
  __asm__ volatile("" : "+r"(call));
  return tr_ask(call);
}

/// tr_retain
TR_INLINE tr_block* tr_retain(tr_block* block) {
  if (block) ++block->references;
  return block;
}

/// tr_drop
static __attribute__((noinline)) void tr_drop(tr_block* block) {
  if (block && --block->references == 0) block->destroy(block);
}

/// tr_release
TR_INLINE void tr_release(tr_block** holder) {
  tr_drop(*holder);
  *holder = 0;
}

/// tr_rebind
TR_INLINE void tr_rebind(tr_block** holder, tr_block* block) {
  tr_retain(block);
  tr_drop(*holder);
  *holder = block;
}

/// TR_HOLD
/* The type of a reference that ends with its scope, however that is left. */
#define TR_HOLD __attribute__((cleanup(tr_release))) tr_block*

/// tr_scalar_T for bool integers f16 floats complexes
TR_INLINE T tr_scalar_T(const tr_value* argument) { return *(const T*)argument->scalar; }

/// tr_set_scalar
TR_INLINE void tr_set_scalar(tr_value* value, tr_dtype dtype, const void* bytes, int size) {
  value->dtype = dtype;
  value->rank = TR_SCALAR;
  value->side = TR_HOST;
  value->read_only = 0;
  value->data = value->block = 0;
  value->scalar[0] = value->scalar[1] = 0;
  __builtin_memcpy(value->scalar, bytes, size);
}

/// tr_set_array
/* `layout` is the shape, then the strides. Takes a reference to `block`. */
static __attribute__((noipa)) void tr_set_array(tr_value* value, tr_dtype dtype, tr_side side,
                                                const void* data, tr_block* block, int32_t rank,
                                                const int64_t* layout) {
  value->dtype = dtype;
  value->rank = rank;
  value->side = side;
  value->read_only = 0;
  value->data = (void*)data;
  value->block = tr_retain(block);
  for (int32_t d = 0; d < rank; ++d) {
    value->shape[d] = layout[d];
    value->strides[d] = layout[rank + d];
  }
}

/// tr_apart
/* Whether no array that is written overlaps another, outside its group. */
static __attribute__((noipa)) int tr_apart(const tr_value* arguments, int count,
                                           const int32_t* intents, const int32_t* groups) {
  tr_span spans[count];
  for (int a = 0; a < count; ++a) {
    spans[a] = arguments[a].rank == TR_SCALAR ? (tr_span){0, 0} : tr_span_of(arguments + a);
    for (int b = 0; b < a; ++b) {
      const bool matters = (intents[a] | intents[b]) & TR_WRITES;
      const bool allowed = groups[a] != 0 && groups[a] == groups[b];
      if (matters && !allowed && tr_spans_overlap(spans[a], spans[b])) return 0;
    }
  }
  return 1;
}
