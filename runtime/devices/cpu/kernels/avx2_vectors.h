// What all AVX2 kernels share.
#pragma once

#include <immintrin.h>

#include <cstdint>
#include <cstring>

#include "runtime/format/numbers.h"

#define NPU_AVX2 [[gnu::target("avx2")]]
#define NPU_AVX2_INLINE [[gnu::target("avx2"), gnu::always_inline]] inline

namespace npu::cpu::avx2 {

NPU_AVX2_INLINE __m256i load(const void* address) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(address));
}

NPU_AVX2_INLINE __m128i load_half(const void* address) {
  return _mm_loadu_si128(static_cast<const __m128i*>(address));
}

/// Sixteen elements of the type T, as the words that are multiplied.
template <typename T>
NPU_AVX2_INLINE __m256i load_inputs(const std::uint8_t* address) {
  return sizeof(T) == 1 ? _mm256_cvtepu8_epi16(load_half(address))
                        : _mm256_srli_epi16(load(address), kDroppedBits);
}

NPU_AVX2_INLINE void store(void* address, __m256i values) {
  _mm256_storeu_si256(static_cast<__m256i*>(address), values);
}

NPU_AVX2_INLINE void store_half(void* address, __m128i values) {
  _mm_storeu_si128(static_cast<__m128i*>(address), values);
}

NPU_AVX2_INLINE __m256i repeat16(int value) {
  return _mm256_set1_epi16(static_cast<std::int16_t>(value));
}

NPU_AVX2_INLINE __m256i repeat32(const void* address) {
  std::int32_t value = 0;
  std::memcpy(&value, address, sizeof value);
  return _mm256_set1_epi32(value);
}

/// How VNNI's instructions are encoded. AVX-512's encoding lets tests run the AVX-VNNI kernels on a
/// processor that has only that one.
enum class Dots : std::uint8_t { kNone, kVex, kEvex };

/// Adds to two vectors of sums the products of the same words with their own weights. This is in
/// assembly, because compilers reorder the intrinsics and then run out of registers.
template <Dots kDots>
NPU_AVX2_INLINE void add_words(__m256i& first_sums, __m256i& second_sums, __m256i words,
                               __m256i first, __m256i second) {
  if constexpr (kDots == Dots::kVex) {
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(first_sums) : "x"(words), "x"(first));
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(second_sums) : "x"(words), "x"(second));
  } else if constexpr (kDots == Dots::kEvex) {
    asm("%{evex%} vpdpwssd %2, %1, %0" : "+x"(first_sums) : "x"(words), "x"(first));
    asm("%{evex%} vpdpwssd %2, %1, %0" : "+x"(second_sums) : "x"(words), "x"(second));
  } else {
    __m256i products;
    asm("vpmaddwd %[first], %[words], %[products]\n\t"
        "vpmaddwd %[second], %[words], %[words]\n\t"
        "vpaddd %[products], %[first_sums], %[first_sums]\n\t"
        "vpaddd %[words], %[second_sums], %[second_sums]"
        : [first_sums] "+x"(first_sums), [second_sums] "+x"(second_sums), [words] "+&x"(words),
          [products] "=&x"(products)
        : [first] "x"(first), [second] "x"(second));
  }
}

}  // namespace npu::cpu::avx2
