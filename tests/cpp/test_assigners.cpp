// Each strategy for the assignment step, forced onto any shape and held to brute force while centres move.
#include <doctest/doctest.h>

#include "kmeans/assigner.hpp"
#include "sparse_points.hpp"

using namespace hard_points;

namespace {

using Strategy = decltype(&covey::bounds_assigner);

// In turn: creep a little, stay, jump onto rows (which makes ties), and coincide.
std::vector<double> move(Matrix<double>& centers, const Matrix<double>& points, size_t round) {
  const Matrix<double> before = centers;
  std::vector<double> squares(centers.rows);
  for (size_t c = 0; c < centers.rows; ++c) {
    const double* target = points.row((c * 131 + round * 17) % points.rows);
    for (size_t j = 0; j < centers.cols; ++j) {
      if (round % 5 < 2) centers(c, j) += (target[j] - centers(c, j)) * (round % 5 == 0 ? 0.03 : 1e-9);
      if (round % 5 == 3 && c % 3 == 1) centers(c, j) = target[j];
      if (round % 5 == 4 && c == 0) centers(c, j) = before(centers.rows - 1, j);
    }
    squares[c] = squared(centers.row(c), before.row(c), centers.cols);
  }
  return squares;
}

template <class Make>
void follow_moving_centers(const Case& data, const double* scales, covey::Team& team, const Make& make) {
  const covey::Weights weights(data.weights, data.shape.rows);
  Matrix<double> centers = spaced_rows(data.points, data.shape.centers);
  const auto assigner = make(covey::Points{data.view, scales}, weights, centers, team);
  const std::vector<double> origin(centers.cols);
  covey::ClusterTotals totals(centers.rows, origin);
  for (size_t round = 0; round < 7; ++round) {
    CAPTURE(round);
    totals.forget_changes();
    assigner->assign(&totals);
    const std::vector<std::int32_t> wanted = brute_force(data, centers).labels;
    CHECK(std::equal(wanted.begin(), wanted.end(), assigner->labels().begin()));
    std::vector<double> unaccounted(centers.rows);  // The weights are halves, so their sums are exact.
    for (size_t c = 0; c < centers.rows; ++c) unaccounted[c] = totals.weight(c);
    for (size_t i = 0; i < wanted.size(); ++i) unaccounted[wanted[i]] -= data.weight(i);
    CHECK(unaccounted == std::vector<double>(centers.rows));
    assigner->centers_moved(move(centers, data.points, round));
  }
}

void check_plain(const Case& data, Strategy strategy) {
  covey::Team team({3, {}});
  follow_moving_centers(data, nullptr, team, strategy);
}

// As under cosine: the strategy reads the rows as they are stored, and brute force gets them scaled.
void check_scaled(Case data, Strategy strategy) {
  covey::Team team({3, {}});
  const covey::ScaledPoints scaled(data.view, covey::CenterMetric::cosine, team);
  const double* scales = scaled.scales;
  for (size_t i = 0; i < data.points.values.size(); ++i) data.points.values[i] *= scales[i / data.shape.cols];
  follow_moving_centers(data, scales, team, strategy);
}

template <class T>
void check_boxes(const Case& data) {
  covey::Team team({3, {}});
  const covey::FlatTree<T> tree(data.view, team);
  follow_moving_centers(data, nullptr, team, [&](const covey::Points&, auto&... arguments) {
    return covey::box_assigner(tree, arguments...);
  });
}

const std::vector<std::string> kKindsWithoutZeroRows = {"blobs", "offset",     "outliers",    "tiny",
                                                        "huge",  "duplicates", "mixed scales"};

}  // namespace

// The last two shapes take the 16-bit screen, with one group of centres and with several.
TEST_CASE("bounds give the labels of brute force") {
  for_each_case({{5, 1, 1}, {300, 2, 2}, {500, 3, 300}, {300, 20, 90}, {150, 65, 40}, {140, 64, 100}}, kKinds,
                [](const Case& data) { check_plain(data, covey::bounds_assigner); });
  for_each_case({{300, 3, 7}, {140, 67, 70}}, kKindsWithoutZeroRows,
                [](const Case& data) { check_scaled(data, covey::bounds_assigner); });
}

template <size_t SketchCols>
static std::unique_ptr<covey::Assigner> elkan(const covey::Points& points, const covey::Weights& weights,
                                              const Matrix<double>& centers, covey::Team& team) {
  return covey::elkan_assigner(points, weights, centers, team, SketchCols);
}

// A bound for each centre, for every two and for every seven; with a copy of the rows (few centres) and
// without.
TEST_CASE("Elkan's bounds give the labels of brute force") {
  for_each_case({{5, 1, 1}, {300, 3, 2}, {600, 33, 9}, {150, 131, 70}, {300, 20, 90}, {300, 4, 210}}, kKinds,
                [](const Case& data) { check_plain(data, elkan<0>); });
  for_each_case({{300, 3, 7}, {140, 67, 70}}, kKindsWithoutZeroRows,
                [](const Case& data) { check_scaled(data, elkan<0>); });
}

// With 33 columns, a sketch leaves so little out that its bounds have no slack but their margins.
TEST_CASE("Elkan's bounds from sketches give the labels of brute force") {
  for_each_case({{300, 33, 20}, {260, 33, 120}, {150, 131, 70}}, kKinds,
                [](const Case& data) { check_plain(data, elkan<32>); });
  for_each_case({{140, 67, 70}}, kKindsWithoutZeroRows,
                [](const Case& data) { check_scaled(data, elkan<64>); });
}

TEST_CASE("leads give the labels of brute force for two centres") {
  const std::vector<Shape> shapes = {{2, 1, 2}, {2500, 2, 2}, {333, 5, 2}, {700, 16, 2}, {90, 131, 2}};
  for_each_case(shapes, kKinds, [](const Case& data) { check_plain(data, covey::pair_assigner); });
  for_each_case(shapes, kKindsWithoutZeroRows,
                [](const Case& data) { check_scaled(data, covey::pair_assigner); });
}

TEST_CASE("boxes give the labels of brute force") {
  for_each_case({{1, 2, 1}, {33, 3, 33}, {1000, 1, 9}, {4500, 2, 6}, {700, 2, 60}, {1500, 3, 12}}, kKinds,
                [](const Case& data) { data.single ? check_boxes<float>(data) : check_boxes<double>(data); });
}

// The first shape has too few values for the centres to be transposed.
TEST_CASE("sparse rows get the labels of brute force") {
  const std::vector<Shape> shapes = {{2, 40, 2}, {200, 1, 3}, {600, 12, 5}, {100, 30, 19}, {140, 9, 135}};
  for_each_sparse_case(shapes, kKinds, true,
                       [](const Case& data) { check_plain(data, covey::sparse_assigner); });
  for_each_sparse_case({{200, 12, 2}, {100, 30, 19}}, kKindsWithoutZeroRows, false,
                       [](const Case& data) { check_scaled(data, covey::sparse_assigner); });
}
