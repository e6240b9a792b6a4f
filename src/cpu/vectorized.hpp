#pragma once

namespace shardboost::cpu {

#ifdef __x86_64__
template <class Work>
[[gnu::target("avx2,bmi2"), gnu::flatten]] void with_avx2(const Work& work) {
  work();
}
#endif

// Runs `work`, and all that it calls inline, with AVX2 if this processor has it. Results do not depend on
// that.
template <class Work>
void vectorized(const Work& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) return with_avx2(work);
#endif
  work();
}

}  // namespace shardboost::cpu
