// What only the device's CUDA has. NVRTC knows all that is called here without any header.

/// tr_basics
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
#define TR_INLINE static __device__ __forceinline__

/// tr_abi
#include <treadle/abi.h>

/// TR_ROUNDED
#define TR_ROUNDED(product) (product)

/// tr_OP_T for floats with sqrt fabs floor ceil trunc rint cbrt exp exp2 expm1 log log2 log10 log1p
/// sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc
TR_INLINE T tr_OP_T(T x) { return OP_F(x); }

/// tr_OP_T for floats with tgamma lgamma
/* In float64, since the float32 forms lose digits for negative numbers. */
TR_INLINE T tr_OP_T(T x) { return (T)OP((double)x); }

/// tr_OP_T for floats with copysign pow atan2 hypot fmod nextafter
TR_INLINE T tr_OP_T(T a, T b) { return OP_F(a, b); }

/// tr_fma_T for floats
TR_INLINE T tr_fma_T(T a, T b, T c) { return fma_F(a, b, c); }

/// tr_count_bits
TR_INLINE int tr_count_bits(uint64_t bits) { return __popcll(bits); }

/// tr_mul_overflows_i64
TR_INLINE bool tr_mul_overflows_i64(int64_t a, int64_t b) {
  return __mul64hi(a, b) != tr_mul_i64(a, b) >> 63;
}

/// tr_mul_overflows_u64
TR_INLINE bool tr_mul_overflows_u64(uint64_t a, uint64_t b) { return __umul64hi(a, b) != 0; }

/// tr_f32_from_f16
TR_INLINE float tr_f32_from_f16(tr_f16 x) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(x));
  return result;
}

/// tr_f16_from_f32
TR_INLINE tr_f16 tr_f16_from_f32(float x) {
  tr_f16 result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(x));
  return result;
}

/// tr_f16_from_f64
TR_INLINE tr_f16 tr_f16_from_f64(double x) {
  tr_f16 result;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(result) : "d"(x));
  return result;
}

/// tr_shuffle_T for bool integers f16 floats
TR_INLINE T tr_shuffle_T(T value, int lane) { return (T)__shfl_sync(~0u, value, lane & 31); }

/// tr_shuffle_T for complexes
TR_INLINE T tr_shuffle_T(T value, int lane) {
  const P re = tr_shuffle_P(value.re, lane);
  return tr_make_T(re, tr_shuffle_P(value.im, lane));
}

/// tr_start_transfer
/* Of 16 bytes to shared memory. From Ampere on, aligned ones bypass the registers. */
template <class Element>
TR_INLINE void tr_start_transfer(Element* to, const Element* from) {
  constexpr int count = 16 / sizeof(Element);
  const uint32_t place = (uint32_t)__cvta_generic_to_shared(to);
  if (((place | (uint32_t)(uint64_t)from) & 15) == 0) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(place), "l"(from) : "memory");
#else
    *(uint4*)to = *(const uint4*)from;
#endif
    return;
  }
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Element) == 8) {
    asm volatile(
        "cp.async.ca.shared.global [%0], [%1], 8; cp.async.ca.shared.global [%0+8], [%1+8], 8;" ::
            "r"(place),
        "l"(from)
        : "memory");
    return;
  }
#endif
  Element held[count];
  for (int k = 0; k < count; ++k) held[k] = from[k];
  for (int k = 0; k < count; ++k) to[k] = held[k];
}

/// tr_finish_transfers
TR_INLINE void tr_finish_transfers() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// tr_pair
/* Two float16s in one register, as a tensor core takes them. */
TR_INLINE uint32_t tr_pair(tr_f16 low, tr_f16 high) {
  uint32_t both;
  asm("mov.b32 %0, {%1, %2};" : "=r"(both) : "h"(low), "h"(high));
  return both;
}

/// tr_wait_for_grid
/* The blocks' arrivals add up to 2^31, so the last of them turns the count's top bit. */
TR_INLINE void tr_wait_for_grid(uint32_t* arrivals) {
  const uint32_t blocks = gridDim.x * gridDim.y * gridDim.z;
  if (blocks == 1) return __syncthreads();
#if __CUDA_ARCH__ >= 900
  uint32_t in_cluster;
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(in_cluster));
  if (in_cluster == blocks) {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    return;
  }
#endif
  __syncthreads();
  if ((threadIdx.x | threadIdx.y | threadIdx.z) == 0) {
    const uint32_t share = (blockIdx.x | blockIdx.y | blockIdx.z) == 0 ? 0x80000001u - blocks : 1;
    uint32_t before, now;
    asm volatile("atom.add.release.gpu.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(arrivals), "r"(share)
                 : "memory");
    do {
      asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(now) : "l"(arrivals) : "memory");
    } while ((int32_t)(now ^ before) >= 0);
  }
  __syncthreads();
}

/// tr_failed
TR_INLINE bool tr_failed(const volatile tr_status* status) { return status->failed != 0; }

/// tr_block_failed
TR_INLINE bool tr_block_failed(const tr_status* status) {
  return __syncthreads_or(tr_failed(status)) != 0;
}

/// tr_warp_failed
TR_INLINE bool tr_warp_failed(const tr_status* status) {
  return __any_sync(~0u, tr_failed(status));
}

/// tr_grid_failed
/* The host may set the word at any moment, so one thread reads it for all. */
TR_INLINE bool tr_grid_failed(tr_status* status, uint32_t* arrivals) {
  volatile int64_t* seen = status->details;
  const uint32_t place =
      blockIdx.x | blockIdx.y | blockIdx.z | threadIdx.x | threadIdx.y | threadIdx.z;
  if (place == 0) *seen = tr_failed(status);
  tr_wait_for_grid(arrivals);
  const bool failed = *seen != 0;
  tr_wait_for_grid(arrivals);
  return failed;
}

/// tr_claim
/* Whether this is the first check to fail, and so the one to report its details. */
TR_INLINE bool tr_claim(tr_status* status, int32_t site) {
  return atomicCAS(&status->failed, 0, site + 1) == 0;
}

/// tr_replace_T for i16 i32 i64 u16 u32 u64 f16
/* Stores `value` if `at` still holds `seen`; otherwise updates `seen`. */
TR_INLINE bool tr_replace_T(T* at, T* seen, T value) {
  const T expected = *seen;
  *seen = (T)atomicCAS((U*)at, (U)expected, (U)value);
  return *seen == expected;
}

/// tr_replace_T for i8 u8
/* No instruction works on one byte, so it swaps the word around it. */
TR_INLINE bool tr_replace_T(T* at, T* seen, T value) {
  uint32_t* word = (uint32_t*)((uint64_t)at & ~3ull);
  const uint32_t shift = 8 * ((uint64_t)at & 3);
  const uint32_t others = *(volatile uint32_t*)word & ~(0xffu << shift);
  const uint32_t expected = others | (uint32_t)(U)*seen << shift;
  const uint32_t found = atomicCAS(word, expected, others | (uint32_t)(U)value << shift);
  *seen = (T)(found >> shift);
  return found == expected;
}

/// tr_replace_T for floats
TR_INLINE bool tr_replace_T(T* at, T* seen, T value) {
  U bits = tr_bits_T(*seen);
  const bool replaced = tr_replace_U((U*)at, &bits, tr_bits_T(value));
  *seen = tr_from_bits_T(bits);
  return replaced;
}

/// tr_lock
static __device__ int tr_lock;

/// tr_replace_T for complexes
/* A complex number is aligned only as its parts are, too little for one instruction. */
TR_INLINE bool tr_replace_T(T* at, T* seen, T value) {
  if (atomicExch(&tr_lock, 1) != 0) return false;
  __threadfence();
  volatile P* parts = &at->re;
  const T found = tr_make_T(parts[0], parts[1]);
  const bool same =
      tr_bits_P(found.re) == tr_bits_P(seen->re) && tr_bits_P(found.im) == tr_bits_P(seen->im);
  if (same) parts[0] = value.re, parts[1] = value.im;
  __threadfence();
  atomicExch(&tr_lock, 0);
  *seen = found;
  return same;
}

/// tr_atomic_add_T for i32 i64 u32 u64
TR_INLINE void tr_atomic_add_T(T* at, T value) { atomicAdd((U*)at, (U)value); }

/// tr_atomic_and_T for i32 i64 u32 u64
TR_INLINE void tr_atomic_and_T(T* at, T value) { atomicAnd((U*)at, (U)value); }

/// tr_atomic_or_T for i32 i64 u32 u64
TR_INLINE void tr_atomic_or_T(T* at, T value) { atomicOr((U*)at, (U)value); }

/// tr_atomic_xor_T for i32 i64 u32 u64
TR_INLINE void tr_atomic_xor_T(T* at, T value) { atomicXor((U*)at, (U)value); }

/// tr_atomic_min_T for i32 i64 u32 u64
TR_INLINE void tr_atomic_min_T(T* at, T value) { atomicMin(at, value); }

/// tr_atomic_max_T for i32 i64 u32 u64
TR_INLINE void tr_atomic_max_T(T* at, T value) { atomicMax(at, value); }

/// tr_atomic_min_T for f32 f64
/* Most values change nothing, and need no write. A NaN wins. */
TR_INLINE void tr_atomic_min_T(T* at, T value) {
  T seen = *(volatile T*)at;
  while (seen == seen && !(seen <= value) && !tr_replace_T(at, &seen, value)) {
  }
}

/// tr_atomic_max_T for f32 f64
TR_INLINE void tr_atomic_max_T(T* at, T value) {
  T seen = *(volatile T*)at;
  while (seen == seen && !(value <= seen) && !tr_replace_T(at, &seen, value)) {
  }
}

/// tr_atomic_add_f64
TR_INLINE void tr_atomic_add_f64(double* at, double value) { atomicAdd(at, value); }

/// tr_atomic_add_f32
/* The instruction flushes subnormal numbers to zero, which shows only beside a tiny term. */
TR_INLINE void tr_atomic_add_f32(float* at, float value) {
  if (fabsf(value) > 1e-30f) {
    atomicAdd(at, value);
    return;
  }
  float seen = *(volatile float*)at;
  while (tr_bits_f32(seen + value) != tr_bits_f32(seen)) {
    if (tr_replace_f32(at, &seen, seen + value)) return;
  }
}

/// tr_atomic_add_T for complexes
TR_INLINE void tr_atomic_add_T(T* at, T value) {
  tr_atomic_add_P(&at->re, value.re);
  tr_atomic_add_P(&at->im, value.im);
}
