#include "simd/dispatch.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <xsimd/config/xsimd_cpuid.hpp>

#include "core/checks.hpp"
#include "covey/execution.hpp"

namespace covey {
namespace simd {
namespace {

Level best_level() {
#ifdef COVEY_EMULATE_AVX512
  return Level::avx512;
#else
  const auto has = xsimd::available_architectures();
  if (has.avx2 == 0 || has.fma3_avx2 == 0) return Level::baseline;
  return has.avx512bw != 0 && has.avx512dq != 0 && has.avx512cd != 0 ? Level::avx512 : Level::avx2;
#endif
}

Level highest_allowed() {
  const char* setting = std::getenv("COVEY_SIMD");
  const std::string_view name = setting != nullptr ? setting : "";
  if (name.empty() || name == "avx512") return Level::avx512;
  if (name == "avx2") return Level::avx2;
  require(name == "baseline" || name == "sse2" || name == "neon", "COVEY_SIMD is '", name,
          "': use baseline, sse2, neon, avx2 or avx512.");
  return Level::baseline;
}

}  // namespace

Level level() {
  static const Level chosen = std::min(best_level(), highest_allowed());
  return chosen;
}

}  // namespace simd

const char* simd_level() {
  if (simd::level() == simd::Level::avx512) return "avx512";
  if (simd::level() == simd::Level::avx2) return "avx2";
#ifdef COVEY_X86_64
  return "sse2";
#else
  return "neon";
#endif
}

}  // namespace covey
