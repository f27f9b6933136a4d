// What the cosine metric asks of a row, for every algorithm that has it.
#pragma once

#include <cstddef>

#include "core/checks.hpp"

namespace covey {

/// `name` is that of the matrix.
[[noreturn]] inline void refuse_zero_row(const char* name, std::size_t row) {
  refuse("Row ", row, " of ", name,
         " is a zero vector, which has no direction for the cosine metric: drop or replace it.");
}

}  // namespace covey
