// The whole of covey's C++ interface.
#pragma once

#include "covey/agnes.hpp"
#include "covey/birch.hpp"
#include "covey/bisecting_kmeans.hpp"
#include "covey/centers.hpp"
#include "covey/cf_tree.hpp"
#include "covey/dbscan.hpp"
#include "covey/errors.hpp"
#include "covey/execution.hpp"
#include "covey/kd_tree.hpp"
#include "covey/kmeans.hpp"
#include "covey/lvq.hpp"
#include "covey/metric.hpp"
#include "covey/mixture.hpp"
#include "covey/random_state.hpp"
#include "covey/silhouette.hpp"
#include "covey/views.hpp"
