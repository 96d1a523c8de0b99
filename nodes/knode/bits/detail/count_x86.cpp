#include <knode/bits/detail/count.hpp>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>

namespace knode::detail::bits {

#ifdef __x86_64__
namespace {

// Two products go through a carry-save adder, whose gates take the ANDs in too, and only the carry
// is counted: five instructions for two, where AND, popcount and add take six.
namespace avx512 {

#define KNODE_AVX512 __attribute__((target("avx512f,avx512vpopcntdq")))

constexpr int height = 96, width = 48, depth = 1024, side = 3;

struct Square {
  __m512i ones[side][side], twos[side][side];
};

KNODE_AVX512 __attribute__((always_inline)) inline void add_words(const std::uint64_t* const* left,
                                                                  const std::uint64_t* const* right,
                                                                  int w, __mmask16 present,
                                                                  Square& square) {
  // Truth tables of three inputs. A bit carries when it falls from 1 to 0.
  constexpr int x = 0xF0, y = 0xCC, z = 0xAA;
  constexpr int xor_with_and = x ^ (y & z), carry_from_sums = (x & ~y) | (y & ~z);
  const auto first = static_cast<__mmask8>(present), second = static_cast<__mmask8>(present >> 8);
  __m512i b[side][2];
  KNODE_UNROLL
  for (int c = 0; c < side; ++c) {
    b[c][0] = _mm512_maskz_loadu_epi64(first, right[c] + w);
    b[c][1] = _mm512_maskz_loadu_epi64(second, right[c] + w + 8);
  }
  KNODE_UNROLL
  for (int r = 0; r < side; ++r) {
    const __m512i a0 = _mm512_maskz_loadu_epi64(first, left[r] + w);
    const __m512i a1 = _mm512_maskz_loadu_epi64(second, left[r] + w + 8);
    KNODE_UNROLL
    for (int c = 0; c < side; ++c) {
      const __m512i before = square.ones[r][c];
      const __m512i between = _mm512_ternarylogic_epi64(before, a0, b[c][0], xor_with_and);
      const __m512i after = _mm512_ternarylogic_epi64(between, a1, b[c][1], xor_with_and);
      const __m512i carry = _mm512_ternarylogic_epi64(before, between, after, carry_from_sums);
      square.ones[r][c] = after;
      square.twos[r][c] += _mm512_popcnt_epi64(carry);
    }
  }
}

KNODE_AVX512 void count(const BitRows& a, const BitRows& b, int words, std::uint32_t* block) {
  for (int i = 0; i < a.count; i += side) {
    for (int j = 0; j < b.count; j += side) {
      const std::uint64_t *left[side], *right[side];
      for (int k = 0; k < side; ++k) left[k] = a[i + k], right[k] = b[j + k];
      Square square{};
      int w = 0;
      for (; w + 16 <= words; w += 16) add_words(left, right, w, 0xFFFF, square);
      if (w < words) add_words(left, right, w, (1 << (words - w)) - 1, square);
      KNODE_UNROLL
      for (int r = 0; r < side; ++r) {
        KNODE_UNROLL
        for (int c = 0; c < side; ++c) {
          const __m512i lanes = _mm512_popcnt_epi64(square.ones[r][c]) + (square.twos[r][c] << 1);
          const __m512i halves =
              lanes + __builtin_shufflevector(lanes, lanes, 4, 5, 6, 7, 0, 1, 2, 3);
          const __m512i pairs =
              halves + __builtin_shufflevector(halves, halves, 2, 3, 0, 1, 2, 3, 0, 1);
          block[(i + r) * width + j + c] += pairs[0] + pairs[1];
        }
      }
    }
  }
}

}  // namespace avx512

// AVX2 has no popcount. Four bits of a row of A choose a table, in which one byte shuffle looks up
// the counts for those bits of 32 rows of B. That takes two thirds of the instructions that
// carry-save adders need.
namespace avx2 {

#define KNODE_AVX2 __attribute__((target("avx2")))

constexpr int height = 512, width = 64, depth = 192, rows_at_once = 4;
constexpr int words_in_a_byte = 3;  // whose counts cannot pass 255

using Bytes = std::uint8_t __attribute__((vector_size(32)));
using Shorts = std::uint16_t __attribute__((vector_size(32)));
using Panel = std::uint8_t[depth][16][width];

alignas(64) constexpr auto tables = [] {
  std::array<std::uint8_t, 16 * 32> counts{};
  for (unsigned k = 0; k < counts.size(); ++k) counts[k] = std::popcount(k / 32 & k % 16);
  return counts;
}();

KNODE_AVX2 void spread_nibbles(const BitRows& b, int words, Panel& panel) {
  for (int w = 0; w < words; ++w) {
    std::uint32_t halves[2][width];
    for (int j = 0; j < width; ++j) halves[0][j] = b[j][w], halves[1][j] = b[j][w] >> 32;
    for (int n = 0; n < 16; ++n) {
      for (int j = 0; j < width; ++j) panel[w][n][j] = halves[n / 8][j] >> n % 8 * 4 & 15;
    }
  }
}

KNODE_AVX2 void count(const BitRows& a, const BitRows& b, int words, std::uint32_t* block) {
  alignas(64) Panel panel;
  spread_nibbles(b, words, panel);
  for (int i = 0; i < a.count; i += rows_at_once) {
    Shorts even[rows_at_once][2] = {}, odd[rows_at_once][2] = {};
    for (int first = 0; first < words; first += words_in_a_byte) {
      Bytes sums[rows_at_once][2] = {};
      for (int w = first; w < std::min(first + words_in_a_byte, words); ++w) {
        std::uint64_t bits[rows_at_once];
        for (int r = 0; r < rows_at_once; ++r) {
          bits[r] = std::rotl(a[i + r][w], 5);
          __builtin_prefetch(a[i + rows_at_once + r] + w);
        }
#pragma GCC unroll 1
        for (const auto& nibbles : panel[w]) {
          const auto* columns = reinterpret_cast<const __m256i*>(nibbles);
          KNODE_UNROLL
          for (int r = 0; r < rows_at_once; ++r) {
            const __m256i table = *reinterpret_cast<const __m256i*>(&tables[bits[r] & 15 << 5]);
            bits[r] = std::rotr(bits[r], 4);
            sums[r][0] += reinterpret_cast<Bytes>(_mm256_shuffle_epi8(table, columns[0]));
            sums[r][1] += reinterpret_cast<Bytes>(_mm256_shuffle_epi8(table, columns[1]));
          }
        }
      }
      KNODE_UNROLL
      for (int k = 0; k < 2 * rows_at_once; ++k) {
        const auto pairs = reinterpret_cast<Shorts>(sums[k / 2][k % 2]);
        even[k / 2][k % 2] += pairs & 255;
        odd[k / 2][k % 2] += pairs >> 8;
      }
    }
    for (int k = 0; k < 2 * rows_at_once; ++k) {
      std::uint32_t* counts = block + i * width + 32 * k;
      for (int j = 0; j < 16; ++j) {
        counts[2 * j] += even[k / 2][k % 2][j];
        counts[2 * j + 1] += odd[k / 2][k % 2][j];
      }
    }
  }
}

}  // namespace avx2
}  // namespace
#endif

std::vector<HostForm> x86_forms() {
  std::vector<HostForm> forms;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vpopcntdq"))
    forms.push_back({"avx512", avx512::height, avx512::width, avx512::depth, avx512::count});
  if (__builtin_cpu_supports("avx2"))
    forms.push_back({"avx2", avx2::height, avx2::width, avx2::depth, avx2::count});
#endif
  return forms;
}

}  // namespace knode::detail::bits
