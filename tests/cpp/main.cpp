#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>
#include <exception>
#include <iostream>
#include <string_view>

#include "covey/execution.hpp"

int main(int argc, char** argv) try {
  // A processor that lacks the level would only repeat the run of a lower one.
  constexpr int kSkipped = 77;
  const char* setting = std::getenv("COVEY_SIMD");
  const std::string_view wanted = setting != nullptr ? setting : "";
  std::cout << "Instruction set: " << covey::simd_level() << '\n';
  if (wanted.substr(0, 3) == "avx" && wanted != covey::simd_level()) return kSkipped;
  return doctest::Context(argc, argv).run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
