// Clusters points that the caller owns, then labels new ones.
#include <covey/covey.hpp>
#include <exception>
#include <iostream>
#include <random>
#include <vector>

int main() try {
  // Three round groups, around (0, 0), (10, 10) and (20, 20).
  const std::size_t rows = 300000;
  std::mt19937 engine(1);
  std::normal_distribution<float> noise;
  std::vector<float> values(rows * 2);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = 10.0F * static_cast<float>(i / 2 % 3) + noise(engine);
  const covey::MatrixView<float> points{values.data(), rows, 2};

  covey::KMeansOptions options;
  options.n_clusters = 3;
  options.random_state = 42;
  const covey::KMeansResult result = covey::kmeans(points, options);

  std::cout << result.n_iter << " rounds with " << covey::simd_level() << ", inertia " << result.inertia
            << '\n';
  for (std::size_t c = 0; c < result.centers.rows; ++c) {
    std::cout << "centre " << c << ": " << result.centers(c, 0) << ", " << result.centers(c, 1) << '\n';
  }

  const double query[] = {9.5, 10.5};
  const auto label = covey::nearest_centers(covey::MatrixView<double>{query, 1, 2}, result.centers)[0];
  std::cout << "(9.5, 10.5) belongs to centre " << label << '\n';
  return label == result.labels[1] ? 0 : 1;  // Row 1 is from the group around (10, 10).
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
