// Error bounds count on rounding to nearest, and the screens keep a centre's number in the lowest bits of a
// score, which may be subnormal. A host such as PyTorch can have the processor flush those to zero.
#pragma once

#include <cfenv>

namespace covey {

/// Gives this thread the default floating-point environment, for its own lifetime.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultArithmetic() { std::fesetenv(&callers_); }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;

 private:
  std::fenv_t callers_{};
};

}  // namespace covey
