// The checks of a cut, for callers that want them made before the tree is built.
#pragma once

#include <cstddef>

namespace covey {

void check_n_clusters(std::size_t n_clusters, std::size_t rows);
void check_height(const char* name, double height);

}  // namespace covey
