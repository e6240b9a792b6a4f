#pragma once

namespace shardboost::cpu {

#ifdef __x86_64__
#ifdef __clang__
#define SHARDBOOST_WHOLE_VECTORS ""
#else
#define SHARDBOOST_WHOLE_VECTORS ",prefer-vector-width=512"
#endif

// They call a copy, so that what it holds by value can stay in registers.
template <class Work>
[[gnu::target("avx512f,avx512dq,avx512bw,avx512vl,bmi2" SHARDBOOST_WHOLE_VECTORS), gnu::flatten]] void
with_avx512(const Work& work) {
  Work own = work;
  own();
}

template <class Work>
[[gnu::target("avx2,bmi2"), gnu::flatten]] void with_avx2(const Work& work) {
  Work own = work;
  own();
}

// In bits. SHARDBOOST_VECTOR_BITS lowers it, so that one processor can test the code for all.
int vector_bits();
#endif

// Runs `work`, and all that it calls inline, with this processor's widest vectors. Results do not depend on
// them.
template <class Work>
void vectorized(const Work& work) {
#ifdef __x86_64__
  const int bits = vector_bits();
  if (bits >= 512) return with_avx512(work);
  if (bits >= 256) return with_avx2(work);
#endif
  work();
}

}  // namespace shardboost::cpu
