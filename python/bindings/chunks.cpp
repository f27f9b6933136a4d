// The steps that covey.dask runs on chunks of rows, and the fits that ask for them. Requests cross the
// network as tuples of arrays and numbers.
#include "convert.hpp"
#include "core/rows.hpp"
#include "dbscan/regions.hpp"
#include "kmeans/over_chunks.hpp"
#include "metric.hpp"
#include "mixture/over_chunks.hpp"
#include "mixture/queries.hpp"
#include "options.hpp"

namespace covey::python {
namespace {

using Indices = py::array_t<std::int64_t, py::array::c_style>;

std::vector<double> vector_from(py::handle array) {
  const Span<double> values = weights_view(array);
  return {values.begin(), values.end()};
}

Matrix<double> matrix_from(py::handle array) {
  const DataView view = data_view(array);
  Matrix<double> matrix(view.rows(), view.cols());
  if (!matrix.values.empty()) copy_rows(view, 0, matrix.rows, matrix.values.data());
  return matrix;
}

template <class Values>
py::array copied(Values values) {
  return to_numpy(std::move(values));
}

py::tuple to_python(const ChunkRequest& request) {
  return py::make_tuple(static_cast<int>(request.step), copied(request.origin), copied(request.centers),
                        copied(request.detail), request.count, request.seed);
}

ChunkRequest chunk_request(const py::tuple& given) {
  return {static_cast<ChunkRequest::Step>(given[0].cast<int>()),
          vector_from(given[1]),
          matrix_from(given[2]),
          matrix_from(given[3]),
          given[4].cast<std::size_t>(),
          given[5].cast<std::uint64_t>()};
}

py::tuple to_python(const MixtureRequest& request) {
  const auto& [model, anchors, weight_scale, thin_axes] = request;
  return py::make_tuple(static_cast<int>(model.covariance_type), copied(model.weights), copied(model.means),
                        copied(model.precisions_cholesky), static_cast<int>(anchors.squares),
                        copied(anchors.origins), copied(anchors.shares), weight_scale, copied(thin_axes));
}

MixtureRequest mixture_request(const py::tuple& given) {
  return {{static_cast<CovarianceType>(given[0].cast<int>()),
           vector_from(given[1]),
           matrix_from(given[2]),
           {},
           vector_from(given[3])},
          {static_cast<simd::Squares>(given[4].cast<int>()), matrix_from(given[5]), vector_from(given[6])},
          given[7].cast<double>(),
          matrix_from(given[8])};
}

void register_kmeans_chunks(py::module_& module) {
  py::class_<KMeansChunk>(module, "KMeansChunk")
      .def(py::init([](py::handle x, py::handle weights, const py::dict& given, std::size_t first_row,
                       bool is_kept) {
             const DataView rows = data_view(x);
             const Span<double> span = weights_view(weights);
             const CenterMetric metric = Parameters(given).center_metric();
             const WithoutGil released;
             return std::make_unique<KMeansChunk>(rows, span, metric, first_row, is_kept);
           }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("answer", [](KMeansChunk& chunk, const py::tuple& given) {
        const ChunkRequest request = chunk_request(given);
        return to_numpy([&] {
          const WithoutGil released;
          return chunk.answer(request);
        }());
      });

  module.def("kmeans_over_chunks", [](py::handle outline, double total_weight, std::size_t positive_rows,
                                      py::handle ask, const py::dict& given, py::handle settings) {
    const Parameters parameters(given);
    const KMeansOptions options = kmeans_options(parameters, py::none());
    const KMeansChunks chunks{
        data_view(outline), total_weight, positive_rows, [ask](const ChunkRequest& request) {
          Matrix<double> answer;
          with_gil([&] { answer = matrix_from(ask(to_python(request), request.count)); });
          return answer;
        }};
    KMeansResult result = run(
        settings, [&](const Execution& execution) { return kmeans_over_chunks(chunks, options, execution); });
    return py::make_tuple(to_numpy(std::move(result.centers)), result.inertia, result.n_occupied,
                          result.n_iter);
  });
}

void register_mixture_chunks(py::module_& module) {
  module.def("summarise_chunk",
             [](py::handle x, py::handle weights, const py::tuple& given, py::handle settings) {
               const DataView rows = data_view(x);
               const Span<double> span = weights_view(weights);
               const MixtureRequest request = mixture_request(given);
               return to_numpy(run(settings, [&](const Execution& execution) {
                 return summarise_chunk(rows, span, request, execution);
               }));
             });

  module.def("mixture_over_chunks",
             [](py::handle outline, double largest_weight, py::handle ask, py::handle draw_centers,
                const py::dict& given, const py::object& previous, py::handle settings) {
               const auto summarise = [ask](const MixtureRequest& request) {
                 std::vector<double> answer;
                 with_gil([&] { answer = vector_from(ask(to_python(request))); });
                 return answer;
               };
               const auto draw = [draw_centers] {
                 Matrix<double> centers;
                 with_gil([&] { centers = matrix_from(draw_centers()); });
                 return centers;
               };
               const MixtureChunks chunks{data_view(outline), largest_weight, summarise, draw};
               const Parameters parameters(given);
               Mixture warm;
               const auto options = mixture_options(parameters, chunks.outline.cols(), previous, warm);
               return fitted_attributes(run(settings, [&](const Execution& execution) {
                 return mixture_over_chunks(chunks, options, execution);
               }));
             });

  module.def("mixture_score_from", [](const py::dict& fitted, double log_likelihood, double weight) {
    const MixtureScore score = score_from(model_view(fitted), log_likelihood, weight);
    return py::make_tuple(score.mean_log_likelihood, score.bic, score.aic);
  });
}

void register_regions(py::module_& module) {
  module.def("cut_space",
             [](py::handle x, py::handle given, double eps, std::size_t regions, py::handle settings) {
               const DataView sample = data_view(x);
               const Metric metric = metric_from(given);
               return to_numpy(run(settings, [&](const Execution& execution) {
                 return density::cut_space(sample, metric, eps, regions, execution);
               }));
             });

  module.def("route_rows", [](py::handle x, py::handle given, double eps, py::handle tree, std::size_t layers,
                              py::handle settings) {
    const DataView points = data_view(x);
    const Metric metric = metric_from(given);
    const Matrix<double> cuts = matrix_from(tree);
    density::Copies copies = run(settings, [&](const Execution& execution) {
      return density::route_rows(points, metric, eps, cuts, layers, execution);
    });
    return py::make_tuple(to_numpy(std::move(copies.rows)), to_numpy(std::move(copies.regions)),
                          to_numpy(std::move(copies.is_own)), to_numpy(std::move(copies.is_shared)));
  });

  module.def("join_clusters", [](const Indices& cores, const Indices& leaders, py::handle settings) {
    const auto count = static_cast<std::size_t>(std::min(cores.size(), leaders.size()));
    const Span<std::int64_t> members(cores.data(), count);
    const Span<std::int64_t> firsts(leaders.data(), count);
    density::JoinedClusters joined = run(settings, [&](const Execution& execution) {
      return density::join_clusters(members, firsts, execution);
    });
    return py::make_tuple(to_numpy(std::move(joined.leaders)), to_numpy(std::move(joined.labels)));
  });
}

}  // namespace

void register_chunks(py::module_& module) {
  module.def("check_weights", [](py::handle given) {
    const Span<double> values = weights_view(given);
    const WithoutGil released;
    const Weights weights(values, values.size());
    return std::pair(weights.total(), weights.positive_rows());
  });
  register_kmeans_chunks(module);
  register_mixture_chunks(module);
  register_regions(module);
}

}  // namespace covey::python
