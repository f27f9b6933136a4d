#include <doctest/doctest.h>

#include <stdexcept>

#include "core/checks.hpp"
#include "core/floats.hpp"
#include "core/machine.hpp"
#include "core/rows.hpp"
#include "core/weights.hpp"
#include "covey/errors.hpp"
#include "hard_points.hpp"

using namespace hard_points;
using covey::kInfinity;

namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

void check(const covey::DataView& points) {
  covey::Team team({3, {}});
  covey::check_points(points, team);
}

}  // namespace

TEST_CASE("the first bad value is named, in any type and layout") {
  for (const Layout layout : {Layout::c_order, Layout::fortran_order, Layout::gaps, Layout::reversed}) {
    for (const bool single : {false, true}) {
      Matrix<double> points(20000, 30);
      CHECK_NOTHROW(check(Stored(points, single, layout).view()));
      points(19999, 29) = -kInfinity;
      CHECK_THROWS_WITH_AS(check(Stored(points, single, layout).view()),
                           "Input X contains infinity at row 19999, column 29", covey::BadValue);
      points(9001, 0) = points(9000, 4) = kNan;
      CHECK_THROWS_WITH_AS(check(Stored(points, single, layout).view()),
                           "Input X contains NaN at row 9000, column 4", covey::BadValue);
    }
  }
}

TEST_CASE("values are accepted up to the limit and no further") {
  Matrix<double> points(1, 1);
  points(0, 0) = -covey::kLargestValue;
  CHECK_NOTHROW(check(points));
  points(0, 0) = std::nextafter(points(0, 0), -kInfinity);
  CHECK_THROWS_AS(check(points), covey::BadValue);
  const float largest = std::numeric_limits<float>::max();
  CHECK_NOTHROW(check(covey::MatrixView<float>{&largest, 1, 1}));
}

TEST_CASE("empty and null views are refused") {
  CHECK_THROWS_AS(check(Matrix<double>(0, 3)), std::invalid_argument);
  CHECK_THROWS_AS(check(Matrix<double>(3, 0)), std::invalid_argument);
  CHECK_THROWS_AS(check(covey::MatrixView<float>{nullptr, 3, 3}), std::invalid_argument);
  CHECK_THROWS_AS(covey::check_matrix(covey::MatrixView<float>{nullptr, 3, 3}, "init"),
                  std::invalid_argument);
}

TEST_CASE("a sparse matrix is checked, and its rows come out dense") {
  std::vector<float> values = {1, 2, 3};
  std::vector<std::int32_t> columns = {0, 2, 1};
  std::vector<std::int32_t> starts = {0, 2, 2, 3};
  const covey::CsrView<float, std::int32_t> view{values.data(), columns.data(), starts.data(), 3, 3};
  CHECK_NOTHROW(check(view));
  CHECK(covey::take_rows(view, {2, 1, 0}).values == std::vector<double>{0, 3, 0, 0, 0, 0, 1, 0, 2});
  SUBCASE("a bad value") { values[2] = std::numeric_limits<float>::infinity(); }
  SUBCASE("a repeated column") { columns[1] = 0; }
  SUBCASE("a column out of range") { columns[2] = 3; }
  SUBCASE("falling offsets") { starts[2] = 1; }
  CHECK_THROWS_AS(check(view), std::invalid_argument);
}

TEST_CASE_TEMPLATE("a sparse matrix is refused for one bad column, wherever it is", Index, std::int32_t,
                   std::int64_t) {
  constexpr Index kCols = 37;
  const std::vector<double> values(2 * kCols, 1.0);
  const std::vector<Index> starts = {0, kCols, kCols, 2 * kCols};
  std::vector<Index> columns(values.size());
  for (std::size_t at = 0; at < columns.size(); ++at) columns[at] = static_cast<Index>(at % kCols);
  const covey::CsrView<double, Index> view{values.data(), columns.data(), starts.data(), 3, kCols};
  CHECK_NOTHROW(check(view));
  for (Index& column : columns) {
    const Index kept = column;
    for (const Index bad : {Index(kept - 1), Index(kept + 1), std::numeric_limits<Index>::min(),
                            std::numeric_limits<Index>::max()}) {
      column = bad;
      CHECK_THROWS_AS(check(view), std::invalid_argument);
    }
    column = kept;
  }
}

TEST_CASE("weights are one a row, finite, not negative and not all zero") {
  const std::vector<double> good = {2, 0, 0.5};
  const covey::Weights weights(good, 3);
  CHECK(weights.total() == 2.5);
  CHECK(weights.largest() == 2);
  CHECK(weights.positive_rows() == 2);
  CHECK(covey::Weights({}, 3).total() == 3);
  const std::vector<std::vector<double>> bad = {{1, 1},    {1, -1, 1},        {1, kNan, 1},
                                                {0, 0, 0}, {1, kInfinity, 1}, {1e30, 1e30, 1}};
  for (const auto& values : bad) CHECK_THROWS_AS(covey::Weights(values, 3), std::invalid_argument);
}

TEST_CASE("a job that cannot fit is refused with its size and the advice") {
  CHECK_NOTHROW(covey::require_memory(1e8, "A job", ""));
  for (const char* part : {"A job needs 1000000000.0 GB", "Try less."}) {
    CHECK_THROWS_WITH_AS(covey::require_memory(1e18, "A job", "Try less."), doctest::Contains(part),
                         covey::TooLarge);
  }
}
