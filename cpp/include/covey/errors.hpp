// Bad input throws std::invalid_argument. These two carry more than a message.
#pragma once

#include <cstddef>
#include <new>
#include <stdexcept>
#include <string>

namespace covey {

/// One value of the points is unusable. The message reads "<problem> at row <row>, column <column>".
class BadValue : public std::invalid_argument {
 public:
  /// Rows and columns count from 0.
  BadValue(const std::string& problem, std::size_t row, std::size_t column)
      : std::invalid_argument(problem + " at row " + std::to_string(row) + ", column " +
                              std::to_string(column)),
        row_(row),
        column_(column) {}

  std::size_t row() const { return row_; }  ///< where the value is
  std::size_t column() const { return column_; }

 private:
  std::size_t row_;
  std::size_t column_;
};

/// A job was refused before it started, because it needs more memory than the process can have.
class TooLarge : public std::bad_alloc {
 public:
  /// The message gives the size that the job needs, and what to do instead.
  explicit TooLarge(const std::string& message) : message_(message) {}
  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // unlike a string, it copies without throwing
};

}  // namespace covey
