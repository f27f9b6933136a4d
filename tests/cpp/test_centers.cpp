#include <doctest/doctest.h>

#include <stdexcept>

#include "covey/centers.hpp"
#include "covey/errors.hpp"
#include "hard_points.hpp"
#include "search/cells.hpp"
#include "search/landmarks.hpp"
#include "search/sketched_search.hpp"

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

using namespace hard_points;

TEST_CASE("nearest_centers and inertia agree with brute force") {
  // A few rows skip the screen; many centres, or wide ones, make several groups.
  const std::vector<Shape> shapes = {{1, 3, 1},       {16, 5, 9},    {17, 1, 4},   {700, 2, 17},
                                     {3000, 3, 64},   {333, 16, 49}, {301, 33, 7}, {1100, 4, 1000},
                                     {130, 700, 110}, {150, 5, 37},  {77, 65, 4},  {90, 130, 6},
                                     {50, 301, 2},    {45, 260, 11}};
  for_each_case(shapes, kKinds, [](const Case& data) {
    const Matrix<double> centers = spaced_rows(data.points, data.shape.centers);
    const Nearest wanted = brute_force(data, centers);
    const Stored stored(centers, data.single, data.weights.empty() ? Layout::c_order : Layout::fortran_order);
    CHECK(covey::nearest_centers(data.view, stored.view()) == wanted.labels);
    CHECK(is_close(covey::inertia(data.view, stored.view(), data.weights), wanted.inertia));
  });
}

TEST_CASE("nearest_centers is exact for centres of another type, scale or place than the rows") {
  for_each_case({{90, 3, 40}, {90, 20, 40}}, kKinds, [](const Case& data) {
    for (const std::string& kind : kKinds) {
      INFO(kind);
      const Matrix<double> centers = make(kind, data.shape.centers, data.shape.cols, !data.single, 1);
      const Stored stored(centers, !data.single);
      CHECK(covey::nearest_centers(data.view, stored.view()) == brute_force(data, centers).labels);
    }
  });
}

#ifdef __SSE2__
TEST_CASE("rows that lie on their centres find them, even if the caller flushes subnormal numbers") {
  constexpr unsigned kFlushing = 0x8040;
  for (const auto [rows, cols, count] : {Shape{9000, 2, 5}, Shape{3000, 100, 4}, Shape{3000, 30, 30}}) {
    Matrix<double> centers(count, cols);
    for (size_t c = 0; c + 1 < count; ++c) centers(c, c % cols) = static_cast<double>(1 + c);
    Matrix<double> points(rows, cols);
    std::vector<std::int32_t> wanted(rows);
    for (size_t i = 0; i < rows; ++i) {
      wanted[i] = static_cast<std::int32_t>(i % count);
      std::copy_n(centers.row(i % count), cols, points.row(i));
    }
    const unsigned usual = _mm_getcsr();
    _mm_setcsr(usual | kFlushing);
    const auto labels = covey::nearest_centers(points, centers, {3, {}});
    const unsigned after = _mm_getcsr();
    _mm_setcsr(usual);
    CHECK(labels == wanted);
    CHECK((after & kFlushing) == kFlushing);
  }
}
#endif

TEST_CASE("landmarks' bounds hold, wherever the centres lie") {
  covey::Team team({});
  size_t useful = 0;
  for_each_case({{70, 2, 300}, {70, 75, 60}}, kKinds, [&](const Case& data) {
    for (const std::string& kind : {data.kind, std::string("islands"), std::string("outliers")}) {
      const Matrix<double> centers = make(kind, data.shape.centers, data.shape.cols, false, 1);
      const covey::Landmarks landmarks(centers, false, team);
      const covey::Frame frame(centers, false);
      const size_t rows = data.points.rows;
      Matrix<float> lower(covey::ceil_div(centers.rows, landmarks.group_size()), rows);
      std::vector<std::int32_t> nearby(rows + covey::simd::kMaxLanes);
      covey::Landmarks::Scratch scratch;
      landmarks.bound(covey::simd::pick_all(data.points.view()), frame, {nullptr, lower.row(0), rows},
                      nearby.data(), scratch, team);
      size_t wrong = 0;
      for (size_t i = 0; i < rows * centers.rows; ++i) {
        const double bound = lower(i / rows / landmarks.group_size(), i % rows) / frame.scale();
        const double* center = centers.row(landmarks.order()[i / rows]);
        wrong += bound <= std::sqrt(squared(data.points.row(i % rows), center, centers.cols)) ? 0 : 1;
        useful += bound > 0 ? 1 : 0;
      }
      CHECK(wrong == 0);
    }
  });
  CHECK(useful > 10000);
}

TEST_CASE("a search by landmarks agrees with brute force") {
  covey::Team team({});
  for_each_case({{4200, 33, 350}, {4100, 40, 280}}, {"islands"}, [&](const Case& data) {
    Matrix<double> centers = spaced_rows(data.points, data.shape.centers);
    std::copy_n(centers.row(200), centers.cols, centers.row(3));  // a tie
    REQUIRE(covey::Landmarks::may_pay(data.shape.rows, centers.rows, centers.cols));
    REQUIRE(covey::Landmarks(centers, data.single, team).pay());
    const Nearest wanted = brute_force(data, centers);
    CHECK(covey::nearest_centers(data.view, centers, {3, {}}) == wanted.labels);
    CHECK(is_close(covey::inertia(data.view, centers, data.weights), wanted.inertia));
    Matrix<double> spoilt = data.points;
    spoilt(4000, 5) = std::numeric_limits<double>::quiet_NaN();
    CHECK_THROWS_AS(covey::nearest_centers(spoilt, centers), covey::BadValue);
  });
}

TEST_CASE("a search by sketches agrees with brute force, and is refused for rows without main axes") {
  covey::Team team({});
  constexpr Shape kShape{1000, 193, 2600};  // enough centres to share bounds
  for_each_case({kShape}, {"blobs", "uniform", "offset", "outliers", "duplicates", "islands"},
                [&](const Case& data) {
                  Matrix<double> centers = make(data.kind, kShape.centers, kShape.cols, data.single);
                  std::copy_n(data.points.row(7), kShape.cols, centers.row(2500));  // a tie
                  std::copy_n(data.points.row(7), kShape.cols, centers.row(3));
                  const covey::Points points{data.view};
                  const covey::SketchedSearch search(centers, points, team);
                  REQUIRE(search.pay() == (data.kind != "uniform"));
                  if (!search.pay()) return;
                  Case head = data;
                  head.points.rows = head.shape.rows = 111;
                  const Nearest wanted = brute_force(head, centers);
                  covey::SketchedSearch::Scratch scratch;
                  size_t wrong = 0;
                  covey::with_value_type(data.view, [&](auto zero) {
                    covey::Buffer<decltype(zero)> copied;
                    for (const auto& [begin, end] : {std::pair<size_t, size_t>{0, 48}, {48, 96}, {96, 111}}) {
                      covey::LazyBlock<decltype(zero)> rows(points, begin, end, copied);
                      const std::int32_t* labels = search.label(rows, scratch, team);
                      for (size_t row = begin; row < end; ++row)
                        wrong += labels[row - begin] != wanted.labels[row];
                    }
                  });
                  CHECK(wrong == 0);
                });
}

TEST_CASE("cells label rows as brute force does, wherever the centres lie") {
  covey::Team team({});
  for_each_case({{2600, 1, 70}, {2600, 2, 130}, {2600, 3, 90}}, kKinds, [&](const Case& data) {
    for (const std::string& kind : {data.kind, std::string("lattice")}) {
      INFO(kind);
      const Matrix<double> centers = make(kind, data.shape.centers, data.shape.cols, false, 1);
      const covey::Cells cells(data.view, centers, team);
      std::vector<std::int32_t> labels(data.shape.rows);
      for (size_t first = 0; first < labels.size(); first += 200)
        CHECK(cells.label(data.points.row(first), 200, &labels[first], team));
      CHECK(labels == brute_force(data, centers).labels);
    }
  });
}

TEST_CASE("a search by cells agrees with brute force, and finds bad values") {
  covey::Team team({});
  for_each_case({{8200, 2, 900}}, {"blobs", "offset", "islands", "uniform"}, [&](const Case& data) {
    Matrix<double> centers = spaced_rows(data.points, data.shape.centers);
    std::copy_n(centers.row(200), centers.cols, centers.row(3));  // a tie
    REQUIRE(covey::Cells::may_pay(data.shape.rows, centers.rows, centers.cols));
    REQUIRE(covey::Cells(data.view, centers, team).pay());
    const Nearest wanted = brute_force(data, centers);
    CHECK(covey::nearest_centers(data.view, centers, {3, {}}) == wanted.labels);
    CHECK(is_close(covey::inertia(data.view, centers, data.weights), wanted.inertia));
    for (size_t row = 4000; row < 4008; ++row) {  // Some are in the sample, and some are not.
      Matrix<double> spoilt = data.points;
      spoilt(row, 1) = row % 2 == 0 ? std::numeric_limits<double>::quiet_NaN() : 1e200;
      CHECK_THROWS_AS(covey::nearest_centers(spoilt, centers), covey::BadValue);
    }
  });
}

TEST_CASE("cells give way when every centre is about as near as any other") {
  Matrix<double> ring(3000, 2);
  for (size_t i = 0; i < ring.rows; ++i) {
    ring(i, 0) = 1e9 * std::cos(static_cast<double>(i));
    ring(i, 1) = 1e9 * std::sin(static_cast<double>(i));
  }
  covey::Team team({});
  for_each_case({{200, 2, 0}}, {"tiny"}, [&](const Case& data) {
    const covey::Cells cells(data.view, ring, team);
    CHECK(!cells.pay());
    std::vector<std::int32_t> labels(data.shape.rows);
    CHECK(cells.label(data.points.row(0), labels.size(), labels.data(), team));
    CHECK(labels == brute_force(data, ring).labels);
  });
}

TEST_CASE("the inertia of sparse rows agrees with that of the same rows, dense") {
  const std::vector<double> values{1, 2, 2020, 3, 2021, 0.5, 2020};
  const std::vector<std::int32_t> columns{0, 1, 3, 2, 3, 0, 3};
  const std::vector<std::int32_t> starts{0, 3, 5, 5, 7};
  const covey::CsrView<double, std::int32_t> sparse{values.data(), columns.data(), starts.data(), 4, 4};
  Matrix<double> dense(4, 4);
  dense.values = {1, 2, 0, 2020, 0, 0, 3, 2021, 0, 0, 0, 0, 0.5, 0, 0, 2020};
  for (size_t count = 1; count <= 6; ++count) {
    Matrix<double> centers = make("blobs", count, 4, false);
    for (size_t i = 0; i < count; i += 2) centers(i, 3) = 2020.25;
    const std::vector<double> weights{1, 2, 0.5, 3};
    CHECK(is_close(covey::inertia(sparse, centers, weights), covey::inertia(dense, centers, weights), 1e-9));
  }
}

TEST_CASE("center_distances agrees with direct differences") {
  for_each_case(
      {{1, 1, 1}, {70, 3, 33}, {45, 37, 5}, {131, 133, 35}, {200, 25, 17}, {140, 70, 210}, {133, 1100, 50}},
      kKinds, [](const Case& data) {
        const Matrix<double> centers = spaced_rows(data.points, data.shape.centers);
        const Stored stored(centers, data.single);
        Matrix<double> wide(data.shape.rows, centers.rows);
        Matrix<float> narrow(data.shape.rows, centers.rows);
        covey::center_distances(data.view, stored.view(), wide.values.data());
        if (data.single) covey::center_distances(data.view, stored.view(), narrow.values.data());
        size_t wrong = 0;
        for (size_t i = 0; i < wide.rows; ++i) {
          for (size_t c = 0; c < wide.cols; ++c) {
            const double wanted = std::sqrt(squared(data.points.row(i), centers.row(c), centers.cols));
            if (!is_close(wide(i, c), wanted) || (data.single && !is_close(narrow(i, c), wanted, 1e-5)))
              ++wrong;
          }
        }
        CHECK(wrong == 0);
      });
}

TEST_CASE("a query names the first bad value, whichever thread meets one") {
  for (const auto [rows, cols, count] : {Shape{10, 5, 4}, Shape{20000, 5, 4}, Shape{200, 130, 30}}) {
    Matrix<double> points = make("blobs", rows, cols, false);
    const Matrix<double> centers = spaced_rows(points, count);
    points(7, 3) = std::numeric_limits<double>::quiet_NaN();
    points(rows - 1, 0) = std::numeric_limits<double>::infinity();
    const char* message = "Input X contains NaN at row 7, column 3";
    std::vector<double> out(rows * count);
    CHECK_THROWS_WITH_AS(covey::nearest_centers(points, centers, {3, {}}), message, covey::BadValue);
    CHECK_THROWS_WITH_AS(covey::inertia(points, centers), message, covey::BadValue);
    CHECK_THROWS_WITH_AS(covey::center_distances(points, centers, out.data()), message, covey::BadValue);
  }
}

TEST_CASE("a query refuses centres that do not suit it") {
  const Matrix<double> points(5, 2);
  Matrix<double> centers(2, 2);
  CHECK_THROWS_AS(covey::nearest_centers(points, Matrix<double>(2, 3)), std::invalid_argument);
  CHECK_THROWS_AS(covey::nearest_centers(points, Matrix<double>(0, 2)), std::invalid_argument);
  centers(1, 1) = std::numeric_limits<double>::infinity();
  CHECK_THROWS_AS(covey::nearest_centers(points, centers), std::invalid_argument);

  const std::vector<std::int32_t> starts{0, 0};
  const covey::CsrView<double, std::int32_t> sparse{nullptr, nullptr, starts.data(), 1, 2};
  double out[2];
  for (const double bad : {std::numeric_limits<double>::quiet_NaN(), 1.1e135}) {
    centers(1, 1) = bad;
    CHECK_THROWS_AS(covey::nearest_centers(sparse, centers), std::invalid_argument);
    CHECK_THROWS_AS(covey::inertia(sparse, centers), std::invalid_argument);
    CHECK_THROWS_AS(covey::center_distances(sparse, centers, out), std::invalid_argument);
  }
}
